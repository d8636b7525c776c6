#include <fmt/core.h>

#include <csignal>

#include "core/formats/model_file.hpp"
#include "launcher/json.hpp"
#include "tests/data/support/makers.hpp"
#include "tests/launcher/support.hpp"
#include "tests/support/program.hpp"

namespace convoy::launcher {
namespace {

class CommandsTest : public ::testing::Test {
 protected:
  CommandsTest() { save(folder / "tiny.yaml", tiny_config); }

  testing::ProgramResult run(const std::vector<std::string>& words, int status = 0, int ranks = 0) {
    const testing::ProgramResult result = testing::run_convoy(words, {.ranks = ranks, .folder = folder.path()});
    EXPECT_EQ(result.status, status) << result.err;
    return result;
  }
  // Without the timings, which differ from run to run.
  std::vector<Json> metric_rows(const std::string& output) {
    std::vector<Json> rows;
    for (const std::string& line : lines_of(base::read_file(folder / output / "metrics.jsonl"))) {
      Json& row = rows.emplace_back(Json::parse(line));
      for (const char* key : {"images_per_second", "data_seconds", "compute_seconds", "communication_seconds"})
        row.erase(key);
    }
    return rows;
  }
  base::NamedTensors weights(const std::string& output) {
    return formats::read_model(folder / output / "model.safetensors").tensors;
  }

  testing::ScratchFolder folder;
};

TEST_F(CommandsTest, EveryWayToARunGivesTheSameRun) {
  EXPECT_THAT(run({"train", "tiny.yaml"}).out,
              AllOf(HasSubstr("rank"), HasSubstr("epoch 4/4"), Not(HasSubstr("\x1b"))));
  EXPECT_EQ(metric_rows("runs/tiny").size(), 16U);
  EXPECT_TRUE(std::filesystem::exists(folder / "runs/tiny/best.safetensors"));

  run({"train", "runs/tiny/config.yaml", "--output", "repeated"});
  run({"train", "tiny.yaml", "--output", "broken", "--set", "train.epochs=2"});
  run({"train", "tiny.yaml", "--output", "broken", "--set", "train.stop_after_steps=8"}, 75);
  EXPECT_THAT(run({"train", "tiny.yaml", "--output", "broken"}).out, HasSubstr("after step 8"));
  std::filesystem::remove(folder / "broken/model.safetensors");  // as if killed just before it was written
  run({"train", "tiny.yaml", "--output", "broken"});
  for (const char* output : {"repeated", "broken"}) {
    EXPECT_EQ(metric_rows(output), metric_rows("runs/tiny")) << output;
    EXPECT_EQ(weights(output), weights("runs/tiny")) << output;
  }

  const auto written = std::filesystem::last_write_time(folder / "runs/tiny/model.safetensors");
  EXPECT_THAT(run({"train", "tiny.yaml"}).out, HasSubstr("is finished"));
  EXPECT_THAT(run({"train", "tiny.yaml", "--set", "seed=5"}, 2).err, HasSubstr("seed was 0 and is now 5"));
  EXPECT_EQ(std::filesystem::last_write_time(folder / "runs/tiny/model.safetensors"), written);
  run({"train", "tiny.yaml", "--set", "train.epochs=1", "--overwrite"});
  EXPECT_EQ(metric_rows("runs/tiny").size(), 4U);
}

TEST_F(CommandsTest, CheckpointsAloneRefuseWhatAWholeFolderDoes) {
  const testing::Arguments train{"train", "tiny.yaml", "--set", "train.micro_batch=9", "--set"};
  const auto train_with = [&](const std::string& setting, const char* output, int status) {
    return run(testing::operator+(train, {setting, "--output", output}), status).err;
  };
  train_with("train.stop_after_steps=2", "whole", 75);
  std::filesystem::create_directory(folder / "copy");
  std::filesystem::copy(folder / "whole/checkpoints", folder / "copy/checkpoints");
  for (const std::string change :
       {"train.micro_batch=3", "train.micro_batch=null", "train.deterministic=true", "train.kernels=portable",
        "train.conv_algorithm=direct", "train.precision=bf16", "parallel.compression=bf16"}) {
    for (const char* output : {"whole", "copy"}) {
      EXPECT_THAT(train_with(change, output, 2), HasSubstr(change.substr(0, change.find('=')) + " was "));
    }
  }
  EXPECT_THAT(train_with("train.log_every=2", "copy", 0), HasSubstr("train.log_every was 1 and is now 2"));
}

TEST_F(CommandsTest, ABestModelThatWasLeftBehindIsReported) {
  save(folder / "still.yaml", "extends: tiny.yaml\noptimizer: {lr: 0}");
  run({"train", "still.yaml", "--set", "train.stop_after_steps=4"}, 75);
  std::filesystem::create_directory(folder / "copy");
  std::filesystem::copy(folder / "runs/still/checkpoints", folder / "copy/checkpoints");
  EXPECT_THAT(run({"train", "still.yaml", "--output", "copy"}).err, HasSubstr("copy/best.safetensors: is missing"));
  EXPECT_THAT(run({"train", "still.yaml"}).err, Not(HasSubstr("best.safetensors")));
}

TEST_F(CommandsTest, AJobWhoseFolderWasDeletedLeavesItsSuccessorAlone) {
  const std::filesystem::path output = folder / "runs/tiny";
  const auto contents = [&] {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(output)) {
      if (entry.is_regular_file()) files[entry.path()] = base::read_file(entry);
    }
    return files;
  };
  testing::Program first(testing::convoy_command({"train", "tiny.yaml", "--set", "train.epochs=100000"}),
                         {.folder = folder.path()});
  ASSERT_TRUE(first.wait_until([&] { return std::filesystem::exists(output / "checkpoints"); }));
  first.signal(SIGSTOP);
  // A write may still have been under way.
  for (std::error_code busy; std::filesystem::exists(output);) std::filesystem::remove_all(output, busy);
  run({"train", "tiny.yaml", "--set", "seed=1"});
  const auto successors = contents();
  first.signal(SIGCONT);
  const testing::ProgramResult result = first.wait();
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("runs/tiny: this job's run folder was deleted"));
  EXPECT_TRUE(contents() == successors);
}

TEST_F(CommandsTest, MessagesNameTheFolderAsTheUserDid) {
  save(folder / "runs/tiny/checkpoints/step-0000000001.safetensors", "x");
  EXPECT_THAT(run({"train", "tiny.yaml"}, 2).err, HasSubstr(" runs/tiny/checkpoints/step-0000000001.safetensors: "));
}

TEST_F(CommandsTest, ClosedStreamsDoNotLeadIntoTheRunsFiles) {
  const testing::Arguments shell{"sh", "-c", R"("$0" train tiny.yaml <&- >&- 2>&-)", testing::convoy_command({})[0]};
  EXPECT_EQ(testing::Program(shell, {.folder = folder.path()}).wait().status, 0);
  EXPECT_EQ(metric_rows("runs/tiny").size(), 16U);
  EXPECT_EQ(base::read_file(folder / "runs/tiny/.lock"), "");
}

TEST_F(CommandsTest, PredictComputesInBf16OnlyOnRequest) {
  save(folder / "x.npy", data::npy_bytes("|u1", "1, 4, 4", "sixteen  pixels."));
  run({"train", "tiny.yaml"});
  const auto outputs_with = [&](const testing::Arguments& flags) -> std::vector<double> {
    using testing::operator+;
    return Json::parse(run(testing::Arguments{"predict", "runs/tiny/model.safetensors", "x.npy", "--json"} + flags).out)
        .at("outputs");
  };
  const std::vector<double> exact = outputs_with({}), rounded = outputs_with({"--precision", "bf16"});
  EXPECT_EQ(outputs_with({"--precision", "fp32"}), exact);
  EXPECT_NE(rounded, exact);
  EXPECT_THAT(rounded, ::testing::Pointwise(::testing::DoubleNear(0.03), exact));
  const testing::ProgramResult refused =
      testing::run_convoy({"predict", folder / "runs/tiny/model.safetensors", folder / "x.npy", "--precision", "int8"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, ::testing::HasSubstr("--precision: needs fp32 or bf16, not 'int8'"));
}

TEST_F(CommandsTest, EvalAndPredictAgreeWithTraining) {
  std::string pixels, labels;
  for (int i = 0; i < 9 * 16; ++i) pixels += static_cast<char>(i * i % 251);
  for (int i = 0; i < 9; ++i) labels += static_cast<char>(i % 3);
  save(folder / "x.npy", data::npy_bytes("|u1", "9, 4, 4", pixels));
  save(folder / "y.npy", data::npy_bytes("|u1", "9,", labels));
  save(folder / "val.yaml", "data: {format: npy, val: {images: x.npy, labels: y.npy}}\ntrain: {batch_size: 9}");
  run({"train", "tiny.yaml", "--set",
       "data={format: npy, train: &a {images: x.npy, labels: y.npy}, val: *a, normalize: {mean: 0.4, std: 0.3}}"});
  const Json epoch = metric_rows("runs/tiny").back();

  const Json scores = Json::parse(run({"eval", "runs/tiny/model.safetensors", "val.yaml", "--json"}).out);
  EXPECT_EQ(scores.at("samples"), 9);
  EXPECT_NEAR(scores.at("loss"), epoch.at("val_loss"), 1e-6);
  EXPECT_EQ(scores.at("accuracy"), epoch.at("val_accuracy"));

  const auto rows = lines_of(run({"predict", "runs/tiny/model.safetensors", "x.npy", "--json"}).out);
  ASSERT_EQ(rows.size(), 9U);
  std::vector confusion(3, std::vector<int>(3));
  double loss = 0;
  for (int i = 0; i < 9; ++i) {
    const Json row = Json::parse(rows[i]);
    const int predicted = std::stoi(row.at("class").get<std::string>());
    const std::vector<double> outputs = row.at("outputs");
    EXPECT_EQ(row.at("input"), "x.npy[" + std::to_string(i) + "]");
    ++confusion[i % 3].at(predicted);
    loss += (outputs[predicted] - outputs[i % 3] - std::log(row.at("probability").get<double>())) / 9;
  }
  EXPECT_EQ(scores.at("confusion"), Json(confusion));
  EXPECT_NEAR(scores.at("loss"), loss, 1e-5);
  EXPECT_DOUBLE_EQ(scores.at("classes")[1].at("recall"), confusion[1][1] / 3.0);

  run({"eval", "runs/tiny/model.safetensors", "val.yaml", "--samples", "out.csv", "--set", "train.batch_size=4"}, 0, 2);
  const auto table = lines_of(base::read_file(folder / "out.csv"));
  ASSERT_EQ(table.size(), 10U);
  EXPECT_EQ(table[0], "input,label,predicted,probability,loss");
  for (int i = 0; i < 9; ++i) {
    const Json row = Json::parse(rows[i]);
    const std::string start = fmt::format("x.npy[{}],{},{},", i, i % 3, row.at("class").get<std::string>());
    ASSERT_THAT(table[i + 1], HasSubstr(start));
    EXPECT_NEAR(std::stod(table[i + 1].substr(table[i + 1].find(start) + start.size())), row.at("probability"), 1e-5);
  }
}

TEST_F(CommandsTest, SamplesKeepNamesAsTextAndSpareTheLabels) {
  for (const char* name : {"1.png", "2.png", "3.png"})
    save(folder / name, data::png_bytes(data::noise_picture(4, 4, 1)));
  save(folder / "labels.csv", "image,label\n1.png,=1+1\n2.png,\"a, \"\"b\"\"\"\n3.png,-1\n");
  save(folder / "table.yaml", "extends: tiny.yaml\ndata: {format: csv, train: &a {path: labels.csv}, val: *a}");
  run({"train", "table.yaml"});
  run({"eval", "runs/table/model.safetensors", "table.yaml", "--samples", "out.csv"});
  EXPECT_THAT(lines_of(base::read_file(folder / "out.csv")),
              ::testing::ElementsAre(HasSubstr("input"), HasSubstr("1.png,'=1+1,"), HasSubstr(R"(2.png,"a, ""b""",)"),
                                     HasSubstr("3.png,-1,")));
  EXPECT_THAT(run({"eval", "runs/table/model.safetensors", "table.yaml", "--samples", "labels.csv"}, 2).err,
              HasSubstr("holds this config's labels"));
}

TEST_F(CommandsTest, SamplesOfFloatTargetsListTheValues) {
  save(folder / "x.npy", data::npy_bytes("|u1", "1, 4, 4", std::string(16, '\0')));
  save(folder / "y.npy", data::npy_bytes("<f4", "1, 3", data::raw_bytes(std::vector<float>{0.5, -2, 1})));
  save(folder / "mse.yaml",
       "extends: tiny.yaml\nloss: mse\noptimizer: {lr: 0}\n"
       "data: {format: npy, train: &a {images: x.npy, labels: y.npy}, val: *a}");
  run({"train", "mse.yaml"});
  run({"eval", "runs/mse/model.safetensors", "mse.yaml", "--samples", "out.csv"});
  EXPECT_THAT(base::read_file(folder / "out.csv"), ::testing::EndsWith("x.npy[0],0.5 -2 1,0 0 0,,1.75\n"));
  EXPECT_THAT(run({"check", "mse.yaml", "--set", "train.monitor=val_macro_f1"}, 2).err,
              HasSubstr("no such figure under mse"));
}

TEST_F(CommandsTest, ManyClassesHaveFiguresButNoMatrix) {
  save(folder / "many.yaml",
       "extends: tiny.yaml\nmodel: {layers: [flatten, dense: {units: 4097}]}\ntrain: {epochs: 1}");
  run({"train", "many.yaml"});
  const testing::ProgramResult result = run({"eval", "runs/many/model.safetensors", "many.yaml", "--json"});
  const Json classes = Json::parse(result.out).at("classes");
  ASSERT_EQ(classes.size(), 4097U);
  EXPECT_EQ(
      classes[0].at("samples").get<int>() + classes[1].at("samples").get<int>() + classes[2].at("samples").get<int>(),
      8);
  EXPECT_THAT(result.err, HasSubstr("no confusion matrix above 4,096 classes"));
}

TEST_F(CommandsTest, TheMonitoredFieldDecidesTheBestModel) {
  // So high a rate makes the figures jump about.
  run({"train", "tiny.yaml", "--set", "train={epochs: 8, batch_size: 9, monitor: val_loss}", "--set",
       "optimizer.lr=3"});
  const std::vector<Json> epochs = metric_rows("runs/tiny");
  const Json best = std::ranges::min(epochs, {}, [](const Json& row) { return row.at("val_loss").get<double>(); });
  const Json scores = Json::parse(run({"eval", "runs/tiny/best.safetensors", "tiny.yaml", "--json"}).out);
  EXPECT_NEAR(scores.at("loss"), best.at("val_loss"), 1e-5);
  EXPECT_EQ(scores.at("balanced_accuracy"), best.at("val_balanced_accuracy"));
  EXPECT_EQ(scores.at("macro_f1"), best.at("val_macro_f1"));
  EXPECT_THAT(run({"check", "tiny.yaml", "--set", "train.monitor=val_loss", "--set", "data.val_split=0"}, 2).err,
              HasSubstr("train.monitor: needs validation samples"));
}

TEST_F(CommandsTest, ACheckpointServesAsAModel) {
  run({"train", "tiny.yaml", "--set", "data.normalize={mean: 0.4, std: 0.3}"});
  std::filesystem::copy(folder / "runs/tiny/checkpoints/step-0000000012.safetensors", folder / "last.safetensors");
  EXPECT_EQ(run({"eval", "last.safetensors", "tiny.yaml"}).out,
            run({"eval", "runs/tiny/model.safetensors", "tiny.yaml"}).out);
  std::string damaged = base::read_file(folder / "last.safetensors");
  damaged.back() ^= 1;
  save(folder / "last.safetensors", damaged);
  EXPECT_THAT(run({"eval", "last.safetensors", "tiny.yaml"}, 2).err, HasSubstr("this checkpoint is damaged"));
}

TEST_F(CommandsTest, AReportOfAFolderSaysHowEachRunEnded) {
  run({"train", "tiny.yaml", "--output", "runs/a", "--set", "train.stop_after_steps=2"}, 75);
  run({"train", "tiny.yaml", "--output", "runs/a"});
  run({"train", "tiny.yaml", "--output", "runs/b", "--set", "train.stop_after_steps=2"}, 75);
  run({"train", "tiny.yaml", "--output", "runs/c", "--set", "optimizer.lr=3e38", "--set", "optimizer.weight_decay=1"},
      1);
  run({"train", "tiny.yaml", "--output", "runs/d/e", "--set", "optimizer.lr=0", "--set",
       "train.early_stopping.patience=1"});
  using ::testing::MatchesRegex;
  EXPECT_THAT(
      lines_of(run({"report", "runs", "--output", "all.html"}).out),
      ::testing::ElementsAre(HasSubstr("best accuracy"), MatchesRegex("runs/a +4 .* finished"),
                             MatchesRegex("runs/b .* stopped after step 2 by train.stop_after_steps"),
                             MatchesRegex("runs/c .* failed: step .* not finite.*"),
                             MatchesRegex("runs/d/e +2 .* stopped early by train.early_stopping.*"), "saved all.html"));
  EXPECT_THAT(base::read_file(folder / "all.html"), HasSubstr("not finite"));
  EXPECT_THAT(run({"report", "runs", "--output", "tiny.yaml"}, 2).err, HasSubstr("must end in .html"));
}

TEST_F(CommandsTest, BenchPrintsOneObjectForTheWholeJob) {
  const Json bench = Json::parse(run({"bench", "--json", "--steps", "3", "tiny.yaml"}, 0, 2).out);
  EXPECT_NEAR(bench.at("images_per_second").get<double>() * bench.at("step_ms").get<double>(), 9000, 1);
  EXPECT_GT(bench.at("device_bytes"), 0);
  EXPECT_GT(bench.at("launches_per_step"), 0);
}

TEST_F(CommandsTest, CheckNeedsNoDevice) {
  const testing::ProgramOptions no_platform{
      .environment = {{"OCL_ICD_VENDORS", folder.path()}, {"OCL_ICD_FILENAMES", ""}}, .folder = folder.path()};
  const Json found = Json::parse(testing::run_convoy({"check", "tiny.yaml", "--data", "--json"}, no_platform).out);
  EXPECT_EQ(found.at("parameters"), 16 * 3 + 3);
  EXPECT_EQ(found.at("flops"), 2 * 16 * 3);
  EXPECT_EQ(found.at("bad_samples"), Json::array());
  const testing::ProgramResult training = testing::run_convoy({"train", "tiny.yaml"}, no_platform);
  EXPECT_EQ(training.status, 2);
  EXPECT_THAT(training.err, HasSubstr("OpenCL"));
}

TEST_F(CommandsTest, CheckListsEveryBadSample) {
  for (const char* name : {"images/a/1.png", "images/b/2.jpg"}) save(folder / name, "not an image");
  const auto result = run(
      {"check", "tiny.yaml", "--data", "--set", "data={format: folder, train: {path: images}, shape: [1, 4, 4]}"}, 2);
  EXPECT_THAT(result.out, AllOf(HasSubstr("a/1.png"), HasSubstr("b/2.jpg")));
}

TEST_F(CommandsTest, SkippingEverySampleIsAnError) {
  for (const char* name : {"bad/a/1.png", "bad/b/2.png", "bad/c/3.png"}) save(folder / name, "not an image");
  for (const char* name : {"good/a/1.png", "good/b/2\n.png", "good/c/3.png"})
    save(folder / name, data::png_bytes(data::noise_picture(4, 4, 1)));
  save(folder / "skip.yaml",
       "extends: tiny.yaml\ndata: {format: folder, train: {path: good}, val: {path: good}, on_bad_sample: skip}");
  EXPECT_THAT(run({"train", "skip.yaml", "--set", "data.train.path=bad", "--output", "none"}, 2, 2).err,
              HasSubstr("data.train: every sample is bad"));
  EXPECT_FALSE(std::filesystem::exists(folder / "none/model.safetensors"));

  run({"train", "skip.yaml"});
  EXPECT_THAT(run({"eval", "runs/skip/model.safetensors", "skip.yaml", "--set", "data.val.path=bad"}, 2).err,
              HasSubstr("data.val: every sample is bad"));
  EXPECT_THAT(lines_of(run({"predict", "runs/skip/model.safetensors", "good"}).out),
              ::testing::ElementsAre(HasSubstr("good/a/1.png\t"), HasSubstr("good/b/2?.png\t"), HasSubstr("good/c/")));
}

TEST_F(CommandsTest, NewcomersMistakesAreExplained) {
  EXPECT_THAT(run({"train", "tiny.yaml", "--epochs", "3"}, 2).err, HasSubstr("--set train.epochs=3"));
  EXPECT_THAT(run({"train", "tiny.yaml", "--resume"}, 2).err, HasSubstr("the same command resumes"));
  EXPECT_THAT(run({"eval", "tiny.yaml", "model.safetensors"}, 2).err, HasSubstr("is a model, but a YAML config"));
  save(folder / "unfinished/best.safetensors", "");
  EXPECT_THAT(run({"predict", "unfinished/model.safetensors", "a.png"}, 2).err, HasSubstr("best.safetensors"));
  EXPECT_THAT(run({"eval", "unfinished", "tiny.yaml"}, 2).err, HasSubstr("is a folder, not a model"));

  for (const char* photo : {"photos/a/1.jpg", "photos/b/1.jpg"}) {
    save(folder / photo, data::jpeg_bytes(data::noise_picture(4, 4, 3, 0)));
  }
  save(
      folder / "photos.yaml",
      "data: {format: folder, train: {path: photos}, shape: [3, 4, 4]}\nmodel: {layers: [flatten, dense: {units: 2}]}");
  EXPECT_EQ(run({"check", "photos.yaml"}).err, "");
  EXPECT_THAT(run({"check", "photos.yaml", "--set", "model.layers.1.dense.units=10"}).err,
              HasSubstr("10 outputs but the data has 2 classes"));
  EXPECT_THAT(run({"check", "photos.yaml", "--set", "data.normalize={mean: [123], std: [58]}"}).err,
              HasSubstr("a mean is above 1"));
}

TEST_F(CommandsTest, BadUsageIsReportedOnce) {
  EXPECT_THAT(lines_of(run({"train", "tiny.yaml", "--outptu", "x"}, 2, 2).err),
              ::testing::Contains(HasSubstr("has no flag --outptu")).Times(1));
}

TEST_F(CommandsTest, ABadConfigIsReportedOnceWithItsLine) {
  save(folder / "typo.yaml", std::string(tiny_config) + "sed: 1");
  save(folder / "missing.yaml", "extends: tiny.yaml\ndata:\n  format: idx\n  train: {images: no.gz, labels: no.gz}");
  EXPECT_THAT(lines_of(run({"train", "typo.yaml"}, 2, 2).err),
              ::testing::Contains(HasSubstr("typo.yaml:8: sed")).Times(1));
  EXPECT_THAT(run({"train", "missing.yaml"}, 2).err,
              AllOf(HasSubstr("missing.yaml:4: data.train"), HasSubstr("no.gz")));
  EXPECT_FALSE(std::filesystem::exists(folder / "runs"));
}

}  // namespace
}  // namespace convoy::launcher
