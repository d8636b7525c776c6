#include "core/config/settings.hpp"
#include "launcher/config/layer_keys.hpp"
#include "launcher/config/load.hpp"
#include "tests/launcher/support.hpp"

namespace convoy::launcher {
namespace {

constexpr std::string_view full_config = R"(seed: 011
output: "runs/a: b"
x-block: &block {filters: 8, kernel: [1, 3], padding: SAME}
Data:
  format: Folder
  train: {path: [a, "../b c/*"]}
  val: {path: /v}
  shape: [3, 8, 9]
  resize: 10
  normalize: {mean: 0.5, std: [0.1, 0.2, 0.3]}
  shuffle: no
  augment: [flip, {random_crop: {padding: 2}}, random_resized_crop, {mixup: {alpha: 0.2}}]
model:
  weights: w.safetensors
  freeze: Stem
  layers:
    - conv: {<<: *block, filters: 4, name: Stem}
    - residual: {body: [{conv: {<<: *block, padding: [0, 1]}}, ReLU], shortcut: []}
    - concat: {branches: [[], [{dropout: {rate: 0.25}}]]}
    - flatten:
loss: {cross_entropy: {label_smoothing: 1e-1}}
optimizer: {type: AdamW, betas: [0.8, 0.9], clip_norm: 2}
schedule: {type: step, milestones: [1, 2]}
train: {micro_batch: 4, early_stopping: {patience: 3}, time_limit: 1e3, precision: BF16}
parallel: {devices: [1, 0], compression: bf16}
)";

config::Settings all_settings(const config::Experiment& experiment) {
  return config::settings_of(experiment, layer_catalog());
}

class ConfigTest : public ::testing::Test {
 protected:
  config::Experiment load(std::string_view text, const std::vector<std::string>& assignments = {}) {
    return ConfigFile(save(folder / "sub/a.yaml", text), assignments).experiment;
  }
  std::string refusal(std::string_view text, const std::vector<std::string>& assignments = {}) {
    return refusal_of([&] { load(text, assignments); });
  }
  std::vector<std::string> changes_since(const config::Settings& recorded,
                                         const std::vector<std::string>& assignments) {
    const config::Experiment now = load(full_config, assignments);
    std::vector<std::string> changes;
    for (const auto& change : config::find_changes({recorded}, all_settings(now), now, layer_catalog())) {
      changes.push_back(change.describe());
    }
    return changes;
  }
  std::string inside(const char* name) { return std::filesystem::canonical(folder.path()) / name; }

  testing::ScratchFolder folder;
};

TEST_F(ConfigTest, FillsInDefaults) {
  const config::Experiment read = load("data: {format: synthetic}\nmodel: {preset: resnet9}");
  EXPECT_EQ(read.output, "runs/a");
  EXPECT_EQ(read.optimizer.lr, 0.01);
  EXPECT_EQ(read.train.log_every, 50);
  EXPECT_TRUE(read.data.shuffle);
  EXPECT_FALSE(read.data.val);
}

TEST_F(ConfigTest, ReadsEveryKindOfValue) {
  const config::Experiment read = load(full_config);
  EXPECT_EQ(read.seed, 11U);
  EXPECT_THAT(read.data.train.path, ::testing::ElementsAre(inside("sub/a"), inside("b c/*")));
  EXPECT_EQ(read.data.shape, (base::ImageShape{3, 8, 9}));
  EXPECT_EQ(read.data.augment.at(3).alpha, 0.2);
  EXPECT_EQ(read.loss.label_smoothing, 0.1);
  EXPECT_EQ(read.optimizer.lr, 0.001);
  EXPECT_EQ(read.train.patience, 3);
  EXPECT_EQ(read.train.precision, config::Precision::bf16);
  EXPECT_EQ(read.parallel.devices, config::DeviceChoice::listed);
  const config::LayerSpec& conv = read.model.layers.at(0);
  EXPECT_EQ(conv.name, "Stem");
  EXPECT_EQ(std::get<int64_t>(conv.options.at("filters")), 4);
  EXPECT_EQ(std::get<std::string>(conv.options.at("padding")), "same");
  EXPECT_THAT(conv.origin, ::testing::EndsWith("a.yaml:17: model.layers[0]"));
  EXPECT_EQ(read.model.layers.at(2).lists.at(1).first, "branches.1");
}

TEST_F(ConfigTest, WhatIsWrittenReadsBackTheSame) {
  const config::Experiment read = load(full_config);
  const config::Settings settings = all_settings(read);
  EXPECT_EQ(all_settings(ConfigFile(save(folder / "elsewhere/b.yaml", experiment_yaml(read))).experiment), settings);
  EXPECT_EQ(settings.at("model.layers[0].conv.kernel"), "[1, 3]");
  EXPECT_EQ(settings.at("model.layers[2].concat.branches[1][0].dropout.rate"), "0.25");
  EXPECT_EQ(settings.at("optimizer.eps"), "1.0e-08");
}

TEST_F(ConfigTest, SpellingOutADefaultChangesNoSetting) {
  EXPECT_EQ(all_settings(load(tiny_config, {"model.layers[1].dense.bias=true", "seed=0", "schedule=constant"})),
            all_settings(load(tiny_config)));
}

TEST_F(ConfigTest, AKeyThatARecordLacksHadItsDefault) {
  // As if these keys, and all the options of one augmentation, had been added since.
  config::Settings old = all_settings(load(full_config));
  for (const char* key : {"train.kernels", "optimizer.lr", "model.layers[0].conv.groups",
                          "data.augment[2].random_resized_crop.scale", "data.augment[2].random_resized_crop.ratio"}) {
    ASSERT_EQ(old.erase(key), 1U) << key;
  }
  old["data.augment[2]"] = "random_resized_crop";
  using ::testing::ElementsAre;
  EXPECT_THAT(changes_since(old, {}), ElementsAre());
  EXPECT_THAT(changes_since(old, {"optimizer.lr=0.01"}), ElementsAre("optimizer.lr was 0.001 and is now 0.01"));
  EXPECT_THAT(
      changes_since(old, {"model.layers.0.conv.groups=2", "train.kernels=portable"}),
      ElementsAre("model.layers[0].conv.groups was 1 and is now 2", "train.kernels was auto and is now portable"));
  EXPECT_THAT(changes_since(old, {"data.augment.2={random_resized_crop: {scale: [0.5, 1]}}"}),
              ElementsAre(HasSubstr("scale was [0.08, 1] and is now [0.5, 1]")));
  EXPECT_THAT(changes_since(old, {"data.augment.2=cutmix"}), ::testing::Contains(HasSubstr("was random_resized_crop")));
}

TEST_F(ConfigTest, AnAddedItemIsAChangeEvenWithOnlyDefaults) {
  const config::Settings old = all_settings(load(full_config, {"data.augment=[flip]"}));
  EXPECT_THAT(changes_since(old, {"data.augment=[flip, mixup]"}),
              ::testing::ElementsAre("data.augment[1].mixup.alpha was unset and is now 1"));
}

TEST_F(ConfigTest, RanksMayDifferOnlyInPathsAndDevices) {
  const auto shared = [&](const std::vector<std::string>& assignments) {
    return config::shared_settings(load(full_config, assignments), layer_catalog());
  };
  EXPECT_EQ(shared({"output=x", "data.train.path=y", "model.weights=z", "parallel.devices=cpu", "parallel.split=2"}),
            shared({}));
  for (const char* change : {"train.kernels=portable", "train.epochs=9", "model.layers.0.conv.bias=false"}) {
    EXPECT_NE(shared({change}), shared({})) << change;
  }
}

TEST_F(ConfigTest, SetOverridesAnyKey) {
  const config::Experiment read =
      load(full_config, {"model.layers.0.conv.filters=6", "model.weights=x", "train.micro_batch=null",
                         "parallel={split: 2}", "schedule=cosine", "schedule.warmup_epochs=1"});
  EXPECT_EQ(std::get<int64_t>(read.model.layers.at(0).options.at("filters")), 6);
  EXPECT_EQ(read.model.weights, std::filesystem::current_path() / "x");
  EXPECT_FALSE(read.train.micro_batch);
  EXPECT_EQ(read.parallel.compression, config::Compression::none);
  EXPECT_EQ(read.schedule.type, config::ScheduleType::cosine);
}

TEST_F(ConfigTest, ALaterChoiceDisplacesWhatBelongedToTheEarlier) {
  const config::Experiment read =
      load(full_config, {"optimizer.type=sgd", "model.preset=resnet18", "data.val_split=0.1"});
  EXPECT_EQ(read.optimizer.lr, 0.01);
  EXPECT_TRUE(read.model.layers.empty());
  EXPECT_FALSE(read.data.val);
}

TEST_F(ConfigTest, ExtendsMergesMapsAndKeepsEachFilesPaths) {
  save(folder / "base.yaml", full_config);
  const config::Experiment read = load("extends: ../base.yaml\ndata: {augment: [flip], resize: null, val: {path: v}}");
  EXPECT_EQ(read.data.train.path.at(0), inside("a"));
  EXPECT_EQ(read.data.val->path.at(0), inside("sub/v"));
  EXPECT_EQ(read.data.augment.size(), 1U);
  EXPECT_FALSE(read.data.resize);
  EXPECT_THAT(refusal("extends: a.yaml"), HasSubstr("in a circle"));
  EXPECT_THAT(refusal("\nextends: b.yaml"),
              AllOf(HasSubstr("a.yaml:2: extends: "), HasSubstr("b.yaml: cannot be read")));
}

TEST_F(ConfigTest, ExtendsKeepsATypeThatWasGivenInShort) {
  save(folder / "base.yaml", "data: {format: synthetic}\nmodel: {preset: resnet9}\noptimizer: adam\nschedule: cosine");
  const config::Experiment read = load("extends: ../base.yaml\noptimizer: {lr: 0.5}\nschedule: {warmup_epochs: 1}");
  EXPECT_EQ(read.optimizer.type, config::OptimizerType::adam);
  EXPECT_EQ(read.optimizer.lr, 0.5);
  EXPECT_EQ(read.schedule.type, config::ScheduleType::cosine);
}

TEST_F(ConfigTest, AGroupTakesWhatItsOptimizerHasAndRefusesWhatItsTypeLacks) {
  const config::OptimizerSpec read = load(full_config, {"optimizer.groups=[{match: a, type: muon}]"}).optimizer;
  const config::OptimizerSpec muon = options_of(read.groups.at(0), read);
  EXPECT_EQ(muon.betas[0], 0.8);
  EXPECT_EQ(muon.momentum, 0.95);
  EXPECT_THAT(refusal(full_config, {"optimizer.groups=[{match: a, momentum: 0.5}]"}),
              HasSubstr("optimizer.groups[0].momentum: is for type sgd or lars or muon, and this is adamw"));
  EXPECT_THAT(refusal(full_config, {"optimizer.groups=[{lr: 1}]"}), HasSubstr("needs 'match'"));
}

TEST_F(ConfigTest, AValSplitOfZeroGoesWithVal) { EXPECT_TRUE(load(full_config, {"data.val_split=0.0"}).data.val); }

TEST_F(ConfigTest, ErrorsGiveLineKeyCauseAndCure) {
  const std::pair<const char*, const char*> cases[] = {
      {"shedule: cosine", "a.yaml:8: shedule: unknown key; did you mean 'schedule'?"},
      {"epochs: 3", "a.yaml:8: epochs: unknown key; it belongs under 'train'"},
      {"schedule:\n  type: cosin", "a.yaml:9: schedule.type: 'cosin' is unknown; did you mean 'cosine'?"},
      {"schedule:\n  warmup_epochs: .nan", "a.yaml:9: schedule.warmup_epochs: needs a finite number"},
      {"schedule:\n  warmup_epochs: 0,5", "a decimal point"},
      {"schedule: {warmup_epochs: 0,5}", "a decimal point"},
      {"schedule: {type: cosine, gamma: 0.5}", "schedule.gamma: is for type step, and this is cosine"},
      {"schedule: {type: cosine, min_lr: 9}", "schedule.min_lr: it is above optimizer.lr"},
      {"schedule: {type: piecewise, points: [[2, 1], [1, 0]]}", "a.yaml:8: schedule.points: each is [epochs, factor]"},
      {"parallel: 2", "not '2'; its keys are devices, split,"},
      {"parallel: {split:2}", "put a space after the colon"},
      {"parallel: {split: 0}", "a.yaml:8: parallel.split: needs a whole number of at least 1"},
      {"parallel: {devices: 2}", "go in a list"},
      {"parallel:\n  balance: true", "a.yaml:9: parallel.balance: needs train.micro_batch"},
      {"parallel: {balance: true, sync_batch_norm: true}", "parallel.balance: cannot go with parallel.sync_batch_norm"},
      {"seed:\nloss: mse", "a.yaml:8: seed: needs a whole number of at least 0, not nothing"},
      {"loss:\n  cross_entropy:\n  label_smoothing: 0.1", "a.yaml:10: loss.label_smoothing: stands beside"}};
  for (const auto& [extra, message] : cases) EXPECT_THAT(refusal(std::string(tiny_config) + extra), HasSubstr(message));
  EXPECT_THAT(refusal(""), HasSubstr("a.yaml:1: a config holds keys"));
  EXPECT_THAT(refusal("data: {format: synthetic}"), HasSubstr("a.yaml: model: needs 'layers' or a 'preset'"));
  EXPECT_THAT(refusal_of([&] { ConfigFile{folder.path()}; }), HasSubstr("is a folder, but a YAML config"));
}

TEST_F(ConfigTest, ErrorsInSetNameTheFlag) {
  const std::pair<const char*, const char*> cases[] = {
      {"train.epochs", "needs a key and a value"},
      {"train.epochs=5000000000", "is too large"},
      {"train.epoch=null", "did you mean 'epochs'?"},
      {"model.layers.5.x=1", "not a position in a list of 2"},
      {"model.layers.0=dense", "'units' is missing"},
      {"model.layers.1.dense.unit=1", "did you mean 'units' or 'init'?"},
      {"data.train.path=x", "is for format idx or"}};
  for (const auto& [assignment, message] : cases) {
    EXPECT_THAT(refusal(tiny_config, {assignment}),
                AllOf(::testing::StartsWith(std::string("--set ") + assignment), HasSubstr(message)));
  }
}

TEST_F(ConfigTest, AnErrorAboutOneOfItsFilesGainsTheLine) {
  const ConfigFile file(save(folder / "a.yaml", full_config));
  const auto fail = [&] { throw base::InputError(inside("w.safetensors") + ": cannot be read"); };
  EXPECT_THAT(refusal_of([&] { file.blaming(fail); }), HasSubstr("a.yaml:14: model.weights: "));
}

}  // namespace
}  // namespace convoy::launcher
