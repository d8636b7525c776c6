// The data keys, from a config to the saved model and back.

#include <fmt/core.h>

#include "core/formats/model_file.hpp"
#include "tests/data/support/makers.hpp"
#include "tests/launcher/support.hpp"
#include "tests/support/program.hpp"

namespace convoy::launcher {
namespace {

class DataKeysTest : public ::testing::Test {
 protected:
  DataKeysTest() {
    for (int id = 0; id < 4; ++id) {
      save(folder / fmt::format("ink/{}.png", id), data::png_bytes(data::flat_picture(4, 4, {0, 51 * id})));
    }
    save(folder / "t.csv", "n,kind,size\n0,NA,1\n1,EU,1\n2,NA,2\n3,EU,2\n");
    save(folder / "ink.yaml", R"(
data:
  format: csv
  train: {path: t.csv, root: ink}
  shape: [1, 4, 4]
  columns: {image: n, label: kind}
  class_names: [NA, EU]
  background: white
  cache: cache
  augment: [random_resized_crop]
model: {layers: [flatten, dense: {units: 2}]}
train: {epochs: 2, batch_size: 4}
output: run
)");
  }

  testing::ProgramResult run(const testing::Arguments& words, int status = 0) {
    const testing::ProgramResult result = testing::run_convoy(words, {.folder = folder.path()});
    EXPECT_EQ(result.status, status) << result.err;
    return result;
  }

  testing::ScratchFolder folder;
};

TEST_F(DataKeysTest, ReachTheModelAndTheResumedRun) {
  EXPECT_THAT(run({"train", "ink.yaml", "--set", "train.stop_after_steps=1"}, 75).err, Not(HasSubstr("warning")));
  EXPECT_THAT(run({"train", "ink.yaml", "--set", "data.background=black"}, 2).err, HasSubstr("data.background was"));
  EXPECT_THAT(run({"train", "ink.yaml", "--set", "data.cache=null"}, 2).err, HasSubstr("data.cache was set"));
  run({"train", "ink.yaml", "--set", "data.background=[255, 255, 255]", "--set", "data.cache=moved"});
  EXPECT_THAT(formats::read_model(folder / "run/model.safetensors").class_names, ::testing::ElementsAre("NA", "EU"));

  save(folder / "flat.png", data::png_bytes(data::flat_picture(4, 4, {204})));
  const testing::ProgramResult result = run({"predict", "run/model.safetensors", "ink/1.png", "flat.png"});
  const std::vector<std::string> rows = lines_of(result.out);
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].substr(rows[0].find('\t')), rows[1].substr(rows[1].find('\t')));
  EXPECT_THAT(result.err, Not(HasSubstr("warning")));

  save(folder / "x.npy", data::npy_bytes("<f4", "4, 4", data::raw_bytes(std::vector<float>(16, 204))));
  EXPECT_THAT(run({"predict", "run/model.safetensors", "x.npy"}).err, HasSubstr("run from 0 to 1"));

  save(folder / "x.npy", data::npy_bytes("<f4", "4, 4, 4", data::raw_bytes(std::vector<float>(64, 204))));
  save(folder / "y.npy", data::npy_bytes("|u1", "4,", {0, 1, 0, 1}));
  EXPECT_THAT(run({"train", "ink.yaml", "--output", "tuned", "--set", "model.weights=run/model.safetensors", "--set",
                   "data={format: npy, train: {images: x.npy, labels: y.npy}}"})
                  .err,
              HasSubstr("expects 0 to 1"));
}

TEST_F(DataKeysTest, AreRefusedWhereTheyCannotApply) {
  const std::pair<const char*, const char*> cases[] = {{"data.background=grey", "black, white"},
                                                       {"data.background=[0, 0, 256]", "255"},
                                                       {"data.class_names=[NA, null]", "data.class_names"},
                                                       {"data.format=tar", "'root'"}};
  for (const auto& [setting, cause] : cases) {
    EXPECT_THAT(run({"check", "ink.yaml", "--set", setting}, 2).err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace convoy::launcher
