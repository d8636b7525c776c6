// The examples, and the library beside the convoy program.

#include <fmt/core.h>

#include "core/base/files.hpp"
#include "tests/api/fixtures.hpp"
#include "tests/support/program.hpp"

namespace convoy::testing {
namespace {

using ::testing::HasSubstr;

std::string output_of_example(const std::string& name, int ranks = 0) {
  const ScratchFolder folder;
  const ProgramResult result =
      Program({build_folder() / "examples" / name}, {.ranks = ranks, .folder = folder.path()}).wait();
  EXPECT_EQ(result.status, 0) << result.err;
  return result.out;
}

TEST(Examples, Classify) { EXPECT_THAT(output_of_example("classify"), HasSubstr("160 of 160 correct")); }

TEST(Examples, CustomLayer) { EXPECT_THAT(output_of_example("custom_layer"), HasSubstr("accuracy 1\n")); }

TEST(Examples, Predict) {
  const ScratchFolder folder;
  Sequential model(toy_options());
  model.add(Flatten()).add(Dense(2)).build({3, 2, 2});
  model.set_weights({{"1.bias", Tensor({2}, std::vector<float>{0, 100})}});
  model.set_class_names({"cat", "dog"});
  model.save(folder / "model.safetensors");
  const std::string image = source_folder() / "docs/report.png";
  const ProgramResult result =
      Program({build_folder() / "examples/predict", folder / "model.safetensors", image}, {}).wait();
  EXPECT_EQ(result.out, image + "\tdog\n") << result.err;
}

TEST(Examples, AcrossRanks) {
  if (!std::filesystem::exists(build_folder() / "examples/across_ranks")) GTEST_SKIP() << "built without MPI";
  EXPECT_THAT(output_of_example("across_ranks", 2), HasSubstr("epoch 10: accuracy 1\n"));
}

template <typename Number>
void write_array(const std::filesystem::path& path, const std::string& type, const std::string& shape,
                 std::span<const Number> values) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, shape);
  header.resize(117, ' ');
  base::write_atomically(path, std::string("\x93NUMPY\1\0\x76\0", 10) + header + "\n" +
                                   std::string(reinterpret_cast<const char*>(values.data()), values.size_bytes()));
}

class BothFronts : public ::testing::Test, protected Toy {
 protected:
  BothFronts() {
    write_array<float>(folder / "images.npy", "<f4", "20, 2, 4, 3", images.floats());
    write_array<int>(folder / "labels.npy", "<i4", "20,", labels.ints());
    base::write_atomically(folder / "toy.yaml", R"(
seed: 5
data:
  format: npy
  layout: nchw
  train: {images: images.npy, labels: labels.npy}
  normalize: {mean: [0.5], std: [2]}
  augment: [{random_crop: {padding: 1}}, flip]
model:
  layers:
    - conv: {filters: 4, kernel: 3, padding: same, activation: relu}
    - residual: {body: [batch_norm, {dropout: {rate: 0.25}}]}
    - flatten
    - dense: {units: 3}
loss: {cross_entropy: {label_smoothing: 0.1}}
optimizer: {type: sgd, lr: 0.05, momentum: 0.9}
schedule: {type: cosine, warmup_epochs: 1}
train: {epochs: 3, batch_size: 8, precision: fp32}
)");
  }

  ScratchFolder folder;
};

TEST_F(BothFronts, YamlAndCppTrainToTheSameBits) {
  const ProgramResult result = run_convoy({"train", folder / "toy.yaml", "--output", folder / "run"});
  ASSERT_EQ(result.status, 0) << result.err;

  Sequential model({.seed = 5, .precision = "fp32"});
  model.add(Conv2D(4, 3, "relu", 1, "same")).add(Residual({BatchNorm(), Dropout(0.25)})).add(Flatten()).add(Dense(3));
  model.normalize({0.5}, {2});
  model.compile(Sgd{.lr = 0.05, .momentum = 0.9}, CrossEntropy{.label_smoothing = 0.1});
  model.fit(images, labels,
            {.epochs = 3, .batch_size = 8, .schedule = {"cosine", 1}, .augment = {.crop_padding = 1, .flip = true}});
  EXPECT_EQ(values_of(model.weights()), values_of(Sequential::load(folder / "run/model.safetensors").weights()));
}

TEST_F(BothFronts, GradcheckPrintsARowForEachTensor) {
  const ProgramResult result = run_convoy({"gradcheck", folder / "toy.yaml"});
  EXPECT_EQ(result.status, 0) << result.err;
  for (const char* name : {"0.weight", "0.bias", "1.body.0.weight", "1.body.0.bias", "3.weight", "3.bias"}) {
    EXPECT_THAT(result.out, ::testing::ContainsRegex(fmt::format("\n{} [^\n]* ok\n", name)));
  }
}

}  // namespace
}  // namespace convoy::testing
