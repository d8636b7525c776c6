// Segmentation and tags from the command line.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "core/base/files.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/images/mask.hpp"
#include "core/formats/safetensors.hpp"
#include "tests/data/support/makers.hpp"
#include "tests/support/device.hpp"
#include "tests/support/training_run.hpp"

namespace convoy::testing {
namespace {

using data::HasSubstr;
using Json = nlohmann::json;

class TaskCommands : public data::DataFiles {
 protected:
  static std::string output_of(const Arguments& words, int status = 0) {
    const ProgramResult result = run_convoy(words);
    EXPECT_EQ(result.status, status) << result.err;
    return status == 0 ? result.out : result.err;
  }

  // The left part of each image is dark and of class 0, and the rest is bright and of class 1.
  std::string write_segmentation() {
    for (int sample = 0; sample < 8; ++sample) {
      data::Picture image{12, 16}, mask{12, 16};
      for (int i = 0; i < 12 * 16; ++i) {
        const int bright = i % 16 >= 2 + 2 * (sample % 6) ? 1 : 0;
        image.values.push_back(255 * bright);
        mask.values.push_back(i / 16 < sample ? 255 : bright);
      }
      write(fmt::format("images/{}.png", sample), data::png_bytes(image));
      write(fmt::format("masks/{}.png", sample), data::png_bytes(mask));
    }
    return write("config.yaml", R"(
data:
  format: folder
  train: {images: images, masks: masks}
  val: {images: images, masks: masks}
  shape: [1, 6, 8]
  normalize: {mean: 0.5, std: 0.5}
  augment: [flip]
model: {layers: [{conv: {filters: 4, kernel: 1}}, {conv: {filters: 2, kernel: 1}}]}
loss: {cross_entropy: {ignore_index: 255, class_weights: balanced, dice: 0.5}}
optimizer: {type: sgd, lr: 0.5}
train: {epochs: 3, batch_size: 5, micro_batch: 2, precision: fp32, deterministic: true}
)");
  }
};

// Bright photos are rare, and one in the validation set has the wrong label.
TEST_F(TaskCommands, ImbalancedPhotosAreCountedPreviewedBalancedAndTheirMistakesShown) {
  const auto save = [&](const std::string& name, int level) {
    write(name + ".png", data::png_bytes(data::flat_picture(4, 4, {level})));
  };
  for (int sample = 0; sample < 10; ++sample) save(fmt::format("train/dark/{}", sample), 10 * sample);
  for (const char* name : {"train/bright/a", "train/bright/b", "val/bright/a", "val/dark/wrong"}) save(name, 240);
  save("val/dark/a", 20);
  const std::string config = write("config.yaml", R"(
data:
  format: folder
  train: {path: train}
  val: {path: val}
  shape: [1, 4, 4]
  normalize: {mean: 0.5, std: 0.5}
  sampling: balanced
  augment: [{flip: {alternate: true}}]
model: {layers: [flatten, {dense: {units: 3, name: features}}, {dense: {units: 2, name: head}}]}
optimizer: {type: sgd, lr: 0.05}
train: {epochs: 3, batch_size: 5, micro_batch: 2, precision: fp32, deterministic: true}
)");
  const ProgramResult counted = run_convoy({"check", config, "--json", "--set", "data.sampling=uniform"});
  EXPECT_EQ(Json::parse(counted.out).at("class_counts").at(1), Json({{"name", "dark"}, {"train", 10}, {"val", 2}}));
  EXPECT_THAT(counted.err, HasSubstr("10 samples of 'dark' and 2 of 'bright'"));
  EXPECT_EQ(run_convoy({"check", config}).err, "");

  EXPECT_THAT(output_of({"preview", config, path("sheet.png"), "--set", "data.shuffle=false"}),
              ::testing::ContainsRegex("a.png\tbright\n[^\n]*0.png\tdark\n[^\n]*b.png\tbright"));
  const auto first_pixel = [](const std::string& file) { return data::decode_image(data::map_file(file)).row(0)[0]; };
  EXPECT_EQ(first_pixel(path("sheet.png")), 240);

  const TrainingRun run(config), broken(config);
  ASSERT_EQ(run.train().status, 0);
  ASSERT_EQ(broken.train({}, {"train.stop_after_steps=4"}).status, 75);
  ASSERT_EQ(broken.train({.split = 2}).status, 0);
  EXPECT_EQ(broken.model(), run.model());
  EXPECT_EQ(first_pixel(run.folder() / "mistakes.png"), 240);
  output_of({"report", run.folder()});
  EXPECT_THAT(base::read_file(run.folder() / "report.html"), HasSubstr("Worst mistakes"));

  const Arguments predict{"predict", run.folder() / "model.safetensors", path("val/dark/a.png"), "--json"};
  const Json features = Json::parse(output_of(predict + Arguments{"--layer", "features"})).at("outputs");
  const base::NamedTensors weights = run.model();
  ASSERT_EQ(features.size(), 3);
  for (int unit = 0; unit < 3; ++unit) {
    double expected = weights.at("features.bias").values[unit];
    for (int i = 0; i < 16; ++i) expected += weights.at("features.weight").values[16 * unit + i] * (20 / 127.5 - 1);
    EXPECT_NEAR(features.at(unit), expected, 1e-5);
  }
  const std::string onnx = path("model.onnx");
  output_of({"export", run.folder() / "model.safetensors", onnx});
  const Json nodes = Json::parse(output_of({"check", config, "--json", "--set", "model.onnx=" + onnx})).at("layers");
  const std::string node = nodes.at(nodes.size() - 2).at("name");
  const Json imported = Json::parse(output_of({"predict", onnx, path("val/dark/a.png"), "--json", "--layer", node}));
  for (int unit = 0; unit < 3; ++unit) EXPECT_NEAR(imported.at("outputs").at(unit), features.at(unit), 1e-5);
  EXPECT_THAT(output_of(predict + Arguments{"--layer", "feature"}, 2), HasSubstr("did you mean 'features'?"));
}

TEST_F(TaskCommands, SegmentationTrainsScoresAndPredicts) {
  const std::string config = write_segmentation();
  const TrainingRun run(config);
  ASSERT_EQ(run.train().status, 0);
  EXPECT_GT(run.rows().back().values.at("val_miou"), 0.99);
  const std::string model = run.folder() / "model.safetensors";
  EXPECT_EQ(formats::read_safetensors(model).metadata.at("convoy_format"), "1");

  output_of({"report", run.folder()});
  EXPECT_THAT(base::read_file(run.folder() / "report.html"), HasSubstr("image/png;base64,iVBORw0KGgo"));
  // The model is right, so the second and third pictures of a row are alike.
  const data::Image sheet = data::decode_image(data::map_file(run.folder() / "overlays.png"));
  const auto picture = [&](int column) { return data::values_of(sheet.cropped({0, 260 * column, 192, 256})); };
  EXPECT_TRUE(picture(1) == picture(2) && picture(0) != picture(1));

  output_of({"preview", config, path("preview.png"), "--samples", "3"});
  const data::Image preview = data::decode_image(data::map_file(path("preview.png")));
  EXPECT_EQ(preview.height, 96);
  EXPECT_NE(data::values_of(preview.cropped({0, 0, 96, 128})), data::values_of(preview.cropped({0, 132, 96, 128})));

  const std::string bare = write("val.yaml", "data: {format: folder, val: {images: images, masks: masks}}");
  const Json scores = Json::parse(output_of({"eval", model, bare, "--json"}));
  EXPECT_EQ(scores.at("miou"), run.rows().back().values.at("val_miou"));
  EXPECT_EQ(scores.at("classes").at(1).at("iou"), 1);

  output_of({"predict", model, path("images"), "--masks", path("out"), "--batch-size", "3"});
  const auto mask_at = [&](const char* name) { return data::decode_mask(data::map_file(path(name)), {}); };
  EXPECT_EQ(mask_at("out/7.png").width, 16);
  EXPECT_EQ(mask_at("out/0.png").classes, mask_at("masks/0.png").classes);
  EXPECT_THAT(output_of({"predict", model, path("images"), "--masks", path("images")}, 2), HasSubstr("would replace"));
}

TEST_F(TaskCommands, SegmentationIsTheSameOnAnyLayoutAndResumes) {
  const std::string config = write_segmentation();
  const TrainingRun whole(config), broken(config), piped(config, {"parallel.pipeline_stages=2"}), as_gpu(config);
  ASSERT_EQ(whole.train().status, 0);
  ASSERT_EQ(broken.train({1, 2}, {"train.stop_after_steps=3"}).status, 75);
  EXPECT_EQ(broken.train({}, {"loss.cross_entropy.dice=1"}).status, 2);
  ASSERT_EQ(broken.train().status, 0);
  EXPECT_EQ(broken.model(), whole.model());
  ASSERT_EQ(piped.train({1, 2}).status, 0);
  const std::string device = extended_variable("CONVOY_TEST_DEVICE", ',', "as_gpu=1");
  ASSERT_EQ(as_gpu.train({}, {}, {.environment = {{"CONVOY_TEST_DEVICE", device}}}).status, 0);
  for (const TrainingRun* other : {&broken, &piped, &as_gpu}) {
    for (const char* key : {"train_loss", "train_accuracy", "val_loss", "val_miou"}) {
      EXPECT_NEAR(other->rows().back().values.at(key), whole.rows().back().values.at(key), 1e-5) << key;
    }
  }
}

TEST_F(TaskCommands, TagsTrainScoreAndPredict) {
  write("x.npy", data::npy_bytes("<f4", "4, 2", data::raw_bytes<float>({1, 1, 1, -1, -1, 1, -1, -1})));
  write("y.npy", data::npy_bytes("|b1", "4, 2", data::raw_bytes<char>({1, 1, 1, 0, 0, 1, 0, 0})));
  const std::string config = write("config.yaml", R"(
data:
  format: npy
  train: {images: x.npy, labels: y.npy}
  val: {images: x.npy, labels: y.npy}
  class_names: [right, up]
model: {layers: [{dense: {units: 2}}]}
loss: binary_cross_entropy
optimizer: {type: sgd, lr: 5}
train: {epochs: 5}
)");
  const TrainingRun run(config);
  ASSERT_EQ(run.train().status, 0);
  EXPECT_EQ(run.rows().back().values.at("val_map"), 1);
  const std::string model = run.folder() / "model.safetensors";
  EXPECT_EQ(formats::read_safetensors(model).metadata.at("convoy_format"), "2");
  EXPECT_EQ(Json::parse(output_of({"eval", model, config, "--json"})).at("labels").at(1),
            Json({{"name", "up"}, {"average_precision", 1}}));
  std::istringstream rows(output_of({"predict", model, path("x.npy"), "--json"}));
  std::vector<size_t> counts;
  for (std::string row; std::getline(rows, row);) counts.push_back(Json::parse(row).at("labels").size());
  EXPECT_THAT(counts, data::ElementsAre(2, 1, 1, 0));
}

TEST_F(TaskCommands, SyntheticTargetsAreShapedLikeTheOutput) {
  const std::string config = write("config.yaml", R"(
data: {format: synthetic, shape: [1, 6, 8], samples: 16, val_split: 0.25}
model: {layers: [{conv: {filters: 2, kernel: 1}}]}
optimizer: {type: sgd, lr: 0.5}
train: {epochs: 4, batch_size: 4}
)");
  for (const std::string loss : {"cross_entropy", "huber"}) {
    const TrainingRun run(config, {"loss=" + loss});
    ASSERT_EQ(run.train().status, 0) << loss;
    EXPECT_LT(run.rows().back().values.at("val_loss"), run.rows().front().values.at("val_loss")) << loss;
  }
}

}  // namespace
}  // namespace convoy::testing
