// These files were written when their format was new, and are never written again. The outputs are PyTorch's.

#include <nlohmann/json.hpp>

#include "core/formats/model_file.hpp"
#include "tests/data/support/makers.hpp"
#include "tests/launcher/support.hpp"
#include "tests/support/program.hpp"

namespace convoy::launcher {
namespace {

std::filesystem::path kept_model(const char* name) {
  return testing::source_folder() / "tests/core/formats/files" / name;
}

void expect_outputs(const std::filesystem::path& model, const std::vector<double>& expected) {
  const testing::ScratchFolder folder;
  const std::filesystem::path image = save(folder / "x.png", data::png_bytes({2, 2, 1, {0, 51, 204, 255}}));
  const testing::ProgramResult result = testing::run_convoy({"predict", model, image, "--json"});
  ASSERT_EQ(result.status, 0) << result.err;
  const std::vector<double> outputs = nlohmann::json::parse(result.out).at("outputs");
  EXPECT_THAT(outputs, ::testing::Pointwise(::testing::DoubleNear(1e-5), expected));
}

TEST(ModelVersion2, ReadsLayersThatNameTheirInputs) {
  const std::filesystem::path file = kept_model("model_v2_from.safetensors");
  expect_outputs(file, {0.290417});
  const formats::ModelFile model = formats::read_model(file);
  EXPECT_EQ(model.loss, config::LossType::huber);
  EXPECT_EQ(model.huber_delta, 0.5);
  EXPECT_EQ(model.background, (config::Rgb{255, 255, 255}));
}

TEST(ModelVersion2, ReadsAnImportedGraph) {
  expect_outputs(kept_model("model_v2_imported.safetensors"), {-0.308934, -0.046544});
}

}  // namespace
}  // namespace convoy::launcher
