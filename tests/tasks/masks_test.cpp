// Masks and tags, from their files to the device.

#include <fmt/core.h>

#include "core/data/checks.hpp"
#include "core/data/feed/feed.hpp"
#include "core/data/targets.hpp"
#include "tests/data/support/makers.hpp"
#include "tests/support/device.hpp"

namespace convoy::data {
namespace {

using enum config::AugmentType;

std::vector<float> target_of(const Dataset& set, int64_t index) {
  std::vector<float> target(set.info().target.shape.count());
  set.read_target(index, target);
  return target;
}

class MaskFolders : public DataFiles {
 protected:
  MaskFolders() {
    spec = {.format = config::DataFormat::folder,
            .train = {.images = path("images"), .masks = path("masks")},
            .shape = {{1, 2, 2}}};
  }

  void add(const std::string& stem, const Picture& mask, const PngStyle& style = {}) {
    write("images/" + stem + ".jpg", jpeg_bytes(flat_picture(mask.height, mask.width, {9})));
    write("masks/" + stem + ".png", png_bytes(mask, style));
  }
  std::shared_ptr<const Dataset> open_ignoring(int index) { return open_splits(spec, {.ignore_index = index}).train; }
};

TEST_F(MaskFolders, EveryKindOfPngGivesItsClassNumbers) {
  const Picture mask{2, 2, 1, {0, 1, 2, 1}};
  add("a", mask);
  add("b", mask, {.palette = {9, 9, 9, 200, 0, 0, 0, 200, 0}});
  add("c", mask, {.depth = 16});
  add("d/e.f", {2, 2, 3, {0, 0, 0, 1, 1, 1, 2, 2, 2, 1, 1, 1}});
  add("g", {4, 4, 1, {0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 1, 1, 2, 2, 1, 1}});
  const auto set = open().train;
  EXPECT_EQ(set->info().classes, 3);
  for (int index = 0; index < 5; ++index) EXPECT_THAT(target_of(*set, index), ElementsAre(0, 1, 2, 1)) << index;
}

TEST_F(MaskFolders, WhiteIsTheSecondClassUnlessItIsIgnored) {
  add("a", {2, 2, 1, {0, 255, 255, 0}});
  EXPECT_EQ(open().train->info().classes, 2);
  EXPECT_THAT(target_of(*open().train, 0), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(target_of(*open_ignoring(255), 0), ElementsAre(0, -1, -1, 0));
  add("b", {2, 2, 1, {0, 1, 2, 255}});
  EXPECT_EQ(open().train->info().classes, 256);
  EXPECT_THAT(messages, HasSubstr("ignore_index"));
  EXPECT_EQ(open_ignoring(255)->info().classes, 3);
}

TEST_F(MaskFolders, ColoursAreListedInClassOrder) {
  add("a", {2, 2, 3, {0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 0, 0}});
  EXPECT_THAT(open_refusal(), AllOf(HasSubstr("a.png"), HasSubstr("[128, 0, 0]"), HasSubstr("data.mask_colors")));
  add("b", {2, 2, 1, {2, 1, 0, 1}}, {.palette = {0, 128, 0, 128, 0, 0, 0, 0, 0}});
  spec.mask_colors = {{128, 0, 0}, {0, 0, 0}, {0, 128, 0}};
  for (int index = 0; index < 2; ++index) EXPECT_THAT(target_of(*open().train, index), ElementsAre(1, 0, 2, 0));
}

TEST_F(MaskFolders, PaddingHasNoClassAndASplitKeepsEachMask) {
  for (int i = 0; i < 4; ++i) add(std::to_string(i), {2, 2, 1, {i, i, i, i}});
  spec.shape = {1, 2, 3};
  spec.resize = 2;
  spec.val_split = 0.25;
  const Splits splits = open();
  const auto number = static_cast<float>(std::stoi(std::filesystem::path(splits.val->sample_name(0)).stem()));
  EXPECT_THAT(target_of(*splits.val, 0), ElementsAre(number, number, -1, number, number, -1));
}

TEST_F(MaskFolders, FaultsNameTheirFiles) {
  add("a", {2, 2, 1, {0, 1, 2, 1}});
  add("b", {2, 2, 1, {0, 1, 2, 1}});
  write("masks/b.png", png_bytes(flat_picture(2, 3, {0})));
  EXPECT_THAT(find_bad_samples(*open().train).at(0).message, HasSubstr("b.png: this mask is 3x2 pixels"));
  spec.augment = {{.type = flip}, {.type = mixup}};
  EXPECT_THAT(open_refusal(), HasSubstr("data.augment[1]: mixup"));
  spec.augment.clear();
  write("images/c.jpg", jpeg_bytes(flat_picture(2, 2, {9})));
  EXPECT_THAT(open_refusal(), HasSubstr("c.jpg: it has no mask c.png"));
  spec.on_bad_sample = config::OnBadSample::skip;
  EXPECT_EQ(open().train->info().samples, 2);
}

// A pixel's brightness is 40 times one more than its class, so a delivered image shows what its mask must be.
class MovedMasks : public DataFiles {
 protected:
  static constexpr int samples = 5, height = 15, width = 21;

  static Picture blocks(int sample, int scale, int step, int offset) {
    Picture picture{height * scale, width * scale};
    for (int i = 0; i < picture.height * picture.width; ++i) {
      picture.values.push_back(
          (i / picture.width / scale / 8 + 2 * (i % picture.width / scale / 7) + sample) % 6 * step + offset);
    }
    return picture;
  }

  // The share of pixels at which image and mask agree.
  double agreement(const std::vector<config::AugmentSpec>& steps, uint64_t spare_bytes) {
    const runtime::Device& device = testing::test_device();
    const size_t bytes = sizeof(float) * samples * height * width;
    const FeedTargets targets{device.allocate(sizeof(ir::StepState)), device.allocate(bytes), device.allocate(bytes)};
    Feed feed(device, open().train, {.augment = steps, .capacity = samples, .spare_device_bytes = spare_bytes},
              targets);
    feed.request({1, 0, samples});
    feed.deliver(testing::test_queue(), {});
    const auto images = testing::download<float>(targets.images), masks = testing::download<float>(targets.labels);
    double agreeing = 0;
    for (size_t i = 0; i < masks.size(); ++i) agreeing += std::abs(images[i] * 255 / 40 - 1 - masks[i]) < 0.5 ? 1 : 0;
    return agreeing / static_cast<double>(masks.size());
  }
};

TEST_F(MovedMasks, FollowTheirImagesOnTheDevice) {
  std::string images, masks;
  for (int sample = 0; sample < samples; ++sample) {
    for (const int value : blocks(sample, 1, 40, 40).values) images += static_cast<char>(value);
    for (const int value : blocks(sample, 1, 1, 0).values) masks += static_cast<char>(value);
  }
  spec = {.format = config::DataFormat::npy,
          .train = {write("x.npy", npy_bytes("|u1", "5, 15, 21", images)),
                    write("y.npy", npy_bytes("|u1", "5, 15, 21", masks))}};
  for (const uint64_t spare_bytes : {0, 1 << 20}) {
    EXPECT_EQ(agreement({{.type = random_crop, .padding = 4}, {.type = flip}, {.type = cutmix}}, spare_bytes), 1);
  }
  EXPECT_EQ(agreement({{.type = random_crop, .padding = 4, .padding_mode = config::PaddingMode::reflect},
                       {.type = vertical_flip},
                       {.type = random_affine, .affine = {{-40, 40}, {0.7, 1.3}, {0.2, 0.2}, {-10, 10}}}},
                      0),
            1);
  // Interpolation blurs the image at the blocks' edges.
  EXPECT_GT(agreement({{.type = random_resized_crop}}, 0), 0.85);
}

TEST_F(MovedMasks, FollowACropOfTheOriginal) {
  for (int sample = 0; sample < samples; ++sample) {
    write(fmt::format("images/{}.png", sample), png_bytes(blocks(sample, 6, 40, 40)));
    write(fmt::format("masks/{}.png", sample), png_bytes(blocks(sample, 6, 1, 0)));
  }
  spec = {.format = config::DataFormat::folder,
          .train = {.images = path("images"), .masks = path("masks")},
          .shape = {{1, height, width}}};
  for (const std::string& cache : {std::string(), path("cache")}) {
    spec.cache = cache;
    EXPECT_GT(agreement({{.type = random_resized_crop}, {.type = flip}}, 0), 0.85);
  }
}

class Tags : public DataFiles {
 protected:
  Tags() { spec = {.format = config::DataFormat::csv, .shape = {{1, 1, 1}}}; }
  Splits open_tags() { return open_splits(spec, {.wants_tags = true}); }
};

TEST_F(Tags, ACellListsAnyNumberAndValidationMayLackSome) {
  spec.train.path = {write("train.csv", "pixel0,tags\n1,sea; boat\n2,\n3,\"['sky'; 'sea']\"\n")};
  spec.val = {.path = {write("val.csv", "pixel0,tags\n1,sky\n")}};
  spec.columns = {.label = {"tags"}, .separator = ";"};
  const Splits splits = open_tags();
  EXPECT_THAT(splits.train->info().class_names, ElementsAre("boat", "sea", "sky"));
  EXPECT_THAT(target_of(*splits.train, 0), ElementsAre(1, 1, 0));
  EXPECT_THAT(target_of(*splits.train, 1), ElementsAre(0, 0, 0));
  EXPECT_THAT(target_of(*splits.train, 2), ElementsAre(0, 1, 1));
  EXPECT_THAT(target_of(*splits.val, 0), ElementsAre(0, 0, 1));
  EXPECT_THAT(open_refusal(), HasSubstr("data.columns.separator"));
  write("val.csv", "pixel0,tags\n1,skye\n");
  EXPECT_THAT(refusal_of([&] { open_tags(); }), HasSubstr("did you mean 'sky'?"));
}

TEST_F(Tags, ColumnsAreNamedTagsAndOnlyOtherFloatsDrawAWarningUnderAFlip) {
  spec.train.path = {write("train.csv", "pixel0,cat,dog\n1,1,1\n2,,True\n")};
  spec.columns.label = {"dog", "cat"};
  const auto set = open_tags().train;
  EXPECT_THAT(set->info().class_names, ElementsAre("dog", "cat"));
  EXPECT_THAT(target_of(*set, 1), ElementsAre(1, 0));
  config::Experiment experiment{.loss = {config::LossType::binary_cross_entropy}};
  experiment.data.augment = {{.type = color_jitter}, {.type = flip}};
  warn_of_unmoved_targets(set->info(), experiment, options().log);
  EXPECT_EQ(messages, "");
  experiment.loss.type = config::LossType::l1;
  warn_of_unmoved_targets(set->info(), experiment, options().log);
  EXPECT_THAT(messages, HasSubstr("data.augment[1]: it moves the image but not its float targets"));
}

}  // namespace
}  // namespace convoy::data
