#include "core/data/feed/feed.hpp"

#include <fmt/core.h>

#include <set>
#include <thread>

#include "core/data/feed/augment.hpp"
#include "core/data/feed/idle_watch.hpp"
#include "core/data/feed/order.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/sources/memory.hpp"
#include "core/data/worker_pool.hpp"
#include "tests/data/support/makers.hpp"
#include "tests/support/device.hpp"

namespace convoy::data {
namespace {

using enum config::AugmentType;
using ::testing::FloatNear;
using ::testing::Pointwise;
using Pixels = std::vector<float>;

struct Delivered {
  std::vector<int64_t> samples;
  Pixels images;
  std::vector<uint32_t> labels;

  template <typename Label>
  Label label(size_t row) const {
    return reinterpret_cast<const Label*>(labels.data())[row];
  }
};

class Rig {
 public:
  Rig(const std::shared_ptr<const Dataset>& set, const FeedOptions& options)
      : set_(set),
        options_(options),
        label_words_(set->info().target.is_label() ? 3 : static_cast<int>(set->info().target.shape.count())),
        targets_{testing::test_device().allocate(sizeof(ir::StepState)),
                 testing::test_device().allocate(options.capacity * set->info().shape.count() *
                                                 size_of(options.storage_type)),
                 testing::test_device().allocate(sizeof(uint32_t) * options.capacity * label_words_)},
        feed(testing::test_device(), set, options, targets_) {}

  void take(int64_t first, Delivered& all) {
    const auto samples = feed.deliver(testing::test_queue(), {.step = 7, .learning_rate = 0.5F});
    const auto state = testing::download<ir::StepState>(targets_.state)[0];
    EXPECT_EQ(std::tuple(state.live, state.first_sample, state.step, state.learning_rate),
              std::tuple(std::ssize(samples), static_cast<uint64_t>(first), 7, 0.5F));
    const Pixels images = download_images();
    const auto live_end = images.begin() + state.live * set_->info().shape.count();
    EXPECT_TRUE(std::all_of(live_end, images.end(), [](float value) { return value == 0; }));
    const auto labels = testing::download<uint32_t>(targets_.labels);
    all.samples.insert(all.samples.end(), samples.begin(), samples.end());
    all.images.insert(all.images.end(), images.begin(), live_end);
    all.labels.insert(all.labels.end(), labels.begin(), labels.begin() + state.live * label_words_);
  }

  Delivered epoch(int number) {
    const int64_t samples = set_->info().samples;
    for (int64_t first = 0; first < samples; first += options_.capacity) {
      feed.request({number, first, static_cast<int>(std::min<int64_t>(options_.capacity, samples - first))});
    }
    feed.request({number, samples, 0});
    Delivered all;
    for (int64_t first = 0; first < samples; first += options_.capacity) take(first, all);
    take(samples, all);
    return all;
  }

 private:
  Pixels download_images() const {
    if (options_.storage_type == base::DType::f32) return testing::download<float>(targets_.images);
    Pixels images;
    for (const uint16_t value : testing::download<uint16_t>(targets_.images)) images.push_back(base::from_bf16(value));
    return images;
  }

  std::shared_ptr<const Dataset> set_;
  FeedOptions options_;
  int64_t label_words_;
  FeedTargets targets_;

 public:
  Feed feed;
};

// The augmentations, a whole image at a time.
class HostPipeline {
 public:
  HostPipeline(const Dataset& set, const FeedOptions& options, int epoch)
      : set_(set),
        shape_(set.info().shape),
        augmentation_(options.augment, set.info(), options.seed),
        order_(set.info().samples, options.shuffle, options.seed, epoch),
        table_(normalization_table(options.normalize, shape_.channels)),
        epoch_(epoch) {}

  Pixels all_images() const {
    Pixels all;
    for (int64_t position = 0; position < set_.info().samples; ++position) {
      const Pixels image = after(augmentation_.stages().size(), position);
      const Pixels normal =
          make([&](int y, int x, int c) { return (at(image, y, x, c) - table_[c]) * table_[shape_.channels + c]; });
      all.insert(all.end(), normal.begin(), normal.end());
    }
    return all;
  }

 private:
  Pixels make(const std::function<float(int, int, int)>& value) const {
    Pixels image;
    for (int i = 0; i < shape_.count(); ++i) {
      image.push_back(
          value(i / shape_.channels / shape_.width, i / shape_.channels % shape_.width, i % shape_.channels));
    }
    return image;
  }

  float at(const Pixels& image, int y, int x, int c) const {
    const bool inside = y >= 0 && y < shape_.height && x >= 0 && x < shape_.width;
    return inside ? image[(y * shape_.width + x) * shape_.channels + c] : 0;
  }

  Pixels zoomed(const Pixels& in, Box box) const {
    return make([&](int y, int x, int c) {
      double sum = 0, total = 0;
      for (int i = 0; i < box.height * box.width; ++i) {
        const int row = i / box.width, column = i % box.width;
        const double weight = std::max(0.0, 1 - std::abs((y + 0.5) * box.height / shape_.height - row - 0.5)) *
                              std::max(0.0, 1 - std::abs((x + 0.5) * box.width / shape_.width - column - 0.5));
        sum += weight * at(in, box.top + row, box.left + column, c);
        total += weight;
      }
      return static_cast<float>(sum / total);
    });
  }

  Pixels jittered(Pixels image, Jitter jitter) const {
    const auto toward = [&](float factor, const std::function<float(int, int)>& level) {
      image = make([&](int y, int x, int c) {
        const float value = std::lerp(level(y, x), at(image, y, x, c), factor);
        return set_.info().pixel_type == PixelType::f32 ? value : std::clamp(value, 0.0F, 1.0F);
      });
    };
    const auto weight = [&](int c) {
      return shape_.channels == 3 ? std::array{0.299F, 0.587F, 0.114F}[c] : 1.0F / shape_.channels;
    };
    const auto gray = [&](int y, int x) {
      float sum = 0;
      for (int c = 0; c < shape_.channels; ++c) sum += weight(c) * at(image, y, x, c);
      return sum;
    };
    toward(jitter.brightness, [](int, int) { return 0; });
    float mean = 0;
    for (int i = 0; i < shape_.height * shape_.width; ++i) mean += gray(i / shape_.width, i % shape_.width);
    toward(jitter.contrast, [&](int, int) { return mean / shape_.height / shape_.width; });
    if (shape_.channels == 3) toward(jitter.saturation, gray);
    return image;
  }

  // By way of hue, saturation and value, as in Foley and van Dam.
  Pixels turned(const Pixels& in, float turns) const {
    return make([&](int y, int x, int c) {
      const float r = at(in, y, x, 0), g = at(in, y, x, 1), b = at(in, y, x, 2);
      const auto [low, high] = std::minmax({r, g, b});
      if (low == high) return low;
      const float sixths = (high == r ? g - b : high == g ? b - r : r - g) / (high - low);
      const float hue = std::fmod(sixths + (high == r ? 0.0F : high == g ? 2.0F : 4.0F) + 6 * turns + 12, 6.0F);
      const float part = hue - std::floor(hue), rising = std::lerp(low, high, part),
                  falling = std::lerp(high, low, part);
      return std::array{high, falling, low, low, rising, high}[(static_cast<int>(hue) + 4 * c) % 6];
    });
  }

  Pixels after(size_t stages, int64_t position) const {
    const int64_t sample = order_.sample_at(position % set_.info().samples);
    if (stages == 0) return image_of(set_, sample);
    const Pixels in = after(stages - 1, position);
    const Stage& stage = augmentation_.stages()[stages - 1];
    const Draw draw = augmentation_.draw(stage, epoch_, sample);
    if (stage.kind == StageKind::jitter) return jittered(in, draw.jitter);
    if (stage.kind == StageKind::hue) return turned(in, draw.region.amount);
    const Box box = draw.region.box;
    const auto mirror = [](int place, int size) { return place < size ? std::abs(place) : 2 * size - 2 - place; };
    if (stage.kind == StageKind::zoom) return zoomed(in, box);
    const Pixels partner = stage.kind == StageKind::blend ? after(stages - 1, position + 1) : Pixels{};
    return make([&](int y, int x, int c) {
      if (stage.kind == StageKind::shift) return at(in, y + box.top, x + box.left, c);
      if (stage.kind == StageKind::flip) return at(in, y, draw.region.amount > 0 ? shape_.width - 1 - x : x, c);
      if (stage.kind == StageKind::vertical_flip)
        return at(in, draw.region.amount > 0 ? shape_.height - 1 - y : y, x, c);
      if (stage.kind == StageKind::reflect) {
        return at(in, mirror(y + box.top, shape_.height), mirror(x + box.left, shape_.width), c);
      }
      if (y < box.top || y >= box.top + box.height || x < box.left || x >= box.left + box.width) return at(in, y, x, c);
      if (stage.kind == StageKind::erase) return table_[c] + draw.region.amount / table_[shape_.channels + c];
      return partner.empty() ? table_[c] : std::lerp(at(in, y, x, c), at(partner, y, x, c), draw.region.amount);
    });
  }

  const Dataset& set_;
  base::ImageShape shape_;
  Augmentation augmentation_;
  EpochOrder order_;
  Pixels table_;
  int epoch_;
};

std::shared_ptr<const Dataset> noise_set(base::ImageShape shape, int64_t samples) {
  return open_splits({.shape = shape, .classes = 1000, .samples = samples}, {}).train;
}

// As a user would write one: floats only, and sample i is filled with i.
class OwnDataset final : public Dataset {
 public:
  const DatasetInfo& info() const override { return info_; }
  int label(int64_t index) const override { return static_cast<int>(index); }
  void read_target(int64_t, std::span<float>) const override {}
  void read_image(int64_t index, std::span<float> pixels) const override {
    if (index == 2 || index == 3) throw base::InputError(sample_name(index) + " is bad");
    std::fill(pixels.begin(), pixels.end(), index);
  }
  std::string sample_name(int64_t index) const override { return "own " + std::to_string(index); }

 private:
  DatasetInfo info_{.samples = 7, .shape = {1, 1, 1}, .classes = 7};
};

const std::vector<config::AugmentSpec> every_augmentation{
    {.type = random_crop, .padding = 2}, {random_resized_crop}, {flip}, {color_jitter}, {mixup}, {cutmix},
    {.type = cutout, .size = 3}};

TEST(Feed, EveryAugmentationMatchesTheHostOnAnyLayout) {
  const auto set = noise_set({3, 7, 8}, 23);
  FeedOptions options{3, true, every_augmentation, {{0.4, 0.5, 0.6}, {0.5}}, {}, 5};
  const Delivered whole = Rig(set, options).epoch(2);
  EXPECT_THAT(whole.images, Pointwise(FloatNear(2e-5F), HostPipeline(*set, options, 2).all_images()));
  for (size_t row = 0; row < 23; ++row) {
    const auto label = whole.label<ir::Label>(row);
    EXPECT_EQ(label.first, whole.samples[row]);
    EXPECT_EQ(label.second, whole.samples[label.second_share > 0 ? (row + 1) % 23 : row]);
  }
  options.capacity = 4;
  const Delivered recut = Rig(set, options).epoch(2);
  EXPECT_EQ(recut.images, whole.images);
  EXPECT_EQ(recut.labels, whole.labels);
}

TEST(Feed, ReflectsFlipsTurnsHuesAndErasesAsTheHostDoes) {
  const auto set = noise_set({3, 7, 5}, 12);
  FeedOptions options{.augment = {{.type = color_jitter, .hue = 0.5},
                                  {.type = random_crop, .padding = 4, .padding_mode = config::PaddingMode::reflect},
                                  {.type = vertical_flip},
                                  {.type = random_erasing, .erasing = {.value = 2}}},
                      .normalize = {{0.4, 0.5, 0.6}, {0.5}},
                      .capacity = 12};
  EXPECT_THAT(Rig(set, options).epoch(1).images,
              Pointwise(FloatNear(2e-5F), HostPipeline(*set, options, 1).all_images()));

  options.augment.back() = {.type = random_erasing, .p = 1, .erasing = {.scale = {0.5, 0.6}, .is_random = true}};
  const Pixels noisy = Rig(set, options).epoch(1).images, plain = HostPipeline(*set, options, 1).all_images();
  double count = 0, sum = 0, squares = 0;
  for (size_t i = 0; i < noisy.size(); ++i) {
    if (std::abs(noisy[i] - plain[i]) > 1e-4) ++count, sum += noisy[i], squares += noisy[i] * noisy[i];
  }
  EXPECT_GT(count, 400);
  EXPECT_NEAR(sum / count, 0, 0.15);
  EXPECT_NEAR(squares / count, 1, 0.2);
}

TEST(Feed, BalancedSamplesAndPoliciesAreAlikeOnAnyLayout) {
  const Pixels images = image_of(*noise_set({9, 3, 5}, 1), 0);
  const std::vector<int> labels{0, 0, 0, 0, 1, 0, 0, 0, 0};
  const auto set = dataset_in_memory({{1, 3, 5}, images, labels});
  FeedOptions options{
      .shuffle = true,
      .augment = {{mixup}, {rand_augment}, {.type = random_erasing, .p = 1, .erasing = {.is_random = true}}},
      .capacity = 4,
      .sampling = config::Sampling::balanced};
  const Delivered streamed = Rig(set, options).epoch(2);
  EXPECT_EQ(std::ranges::count(streamed.samples, 4), 5);
  std::set<Pixels> looks;
  for (auto image = streamed.images.begin(); image != streamed.images.end(); image += 15)
    looks.emplace(image, image + 15);
  EXPECT_EQ(looks.size(), 9);
  options.capacity = 3;
  options.spare_device_bytes = 1 << 20;
  const Delivered resident = Rig(set, options).epoch(2);
  EXPECT_EQ(resident.images, streamed.images);
  EXPECT_EQ(resident.labels, streamed.labels);

  const Pixels unscaled(15, 200);
  EXPECT_THAT(refusal_of([&] {
                Rig(dataset_in_memory({{1, 3, 5}, unscaled, std::span(labels).first(1)}), options);
              }),
              HasSubstr("data.augment[1]: this step needs pixels from 0 to 1"));
}

// The files come from write_torchvision_files.py, which truncates to 8 bits where the device does not.
void expect_torchvisions_results(const std::string& name, const config::AugmentSpec& step, int samples) {
  constexpr base::ImageShape shape{3, 17, 22};
  const auto size = static_cast<size_t>(shape.count());
  const std::vector<int> file =
      values_of(decode_image(map_file(testing::source_folder() / "tests/data/files" / (name + ".png"))));
  Pixels copies;
  for (size_t i = 0; i < samples * size; ++i)
    copies.push_back(file[i % size % (size / 3) * 3 + i % size / (size / 3)] / 255.0F);
  const std::vector<int> labels(samples);
  const Pixels images =
      Rig(dataset_in_memory({shape, copies, labels}), {.augment = {step}, .capacity = samples}).epoch(1).images;
  std::set<size_t> matched;
  for (auto image = images.begin(); image != images.end(); image += shape.count()) {
    bool is_known = false;
    for (size_t result = size; result < file.size(); result += size) {
      const auto is_near = [](float own, int theirs) { return std::abs(255 * own - static_cast<float>(theirs)) < 2; };
      if (!std::equal(image, image + shape.count(), &file[result], is_near)) continue;
      matched.insert(result);
      is_known = true;
    }
    ASSERT_TRUE(is_known) << name << ", sample " << (image - images.begin()) / shape.count();
  }
  EXPECT_EQ(matched.size(), file.size() / size - 1) << name;
}

TEST(Torchvision, PoliciesAndAffineTransformsGiveItsResults) {
  expect_torchvisions_results("rand_augment", {.type = rand_augment, .num_ops = 1, .magnitude = 13}, 300);
  expect_torchvisions_results("trivial_augment", {.type = trivial_augment, .num_magnitude_bins = 2}, 600);
  constexpr auto bilinear = config::Interpolation::bilinear;
  expect_torchvisions_results(
      "random_affine",
      {.type = random_affine, .affine = {{20, 20}, {1.2, 1.2}, {}, {10, 10, -5, -5}}, .interpolation = bilinear}, 1);
  expect_torchvisions_results("random_rotation",
                              {.type = random_rotation, .affine = {{30, 30}}, .interpolation = bilinear}, 1);
}

TEST(Feed, StreamingEqualsResidentWithManyChannelsAndTargets) {
  const Picture noise = noise_picture(9 * 6, 3, 5);
  const Pixels images(noise.values.begin(), noise.values.end()), targets{0, 1, 2, 3, 4, 5, 6, 7, 8};
  const auto set = dataset_in_memory({{6, 3, 5}, images, {}, targets});
  FeedOptions options{.augment = {{cutmix}, {color_jitter}}, .normalize = {{1, 2, 3, 4, 5, 6}, {100}}, .capacity = 2};
  Rig streaming(set, options);
  options.spare_device_bytes = 1 << 20;
  Rig resident(set, options);
  EXPECT_LT(resident.feed.lookahead(), streaming.feed.lookahead());
  const Delivered first = streaming.epoch(1), second = resident.epoch(1);
  EXPECT_THAT(first.images, Pointwise(FloatNear(2e-5F), HostPipeline(*set, options, 1).all_images()));
  EXPECT_EQ(first.images, second.images);
  EXPECT_EQ(first.labels, second.labels);
  const Augmentation draws(options.augment, set->info(), 0);
  for (int row = 0; row < 8; ++row) {
    const Box box = draws.draw(draws.stages()[0], 1, row).region.box;
    EXPECT_FLOAT_EQ(first.label<float>(row), row + box.height * box.width / 15.0F);
  }
}

TEST(Feed, FillsBf16InOneLaunch) {
  const auto set = noise_set({1, 28, 28}, 5);
  const FeedOptions options{.normalize = {{0.3}, {0.5}}, .capacity = 3, .storage_type = base::DType::bf16};
  Rig rig(set, options);
  EXPECT_EQ(rig.feed.launch_count(), 1);
  EXPECT_THAT(rig.epoch(1).images, Pointwise(FloatNear(0x1p-8F), HostPipeline(*set, options, 1).all_images()));
}

TEST(Feed, KeepsEveryPacketWhenTheHostRunsAhead) {
  const auto set = noise_set({1, 28, 28}, 300);
  const auto& device = testing::test_device();
  const FeedTargets targets{device.allocate(sizeof(ir::StepState)), device.allocate(28 * 28 * 2), device.allocate(12)};
  Feed feed(device, set, {.storage_type = base::DType::bf16}, targets);
  std::vector<ir::Label> labels(300);
  for (int step = 0; step < 300; ++step) {
    feed.request({1, step, 1});
    feed.deliver(testing::test_queue(), {});
    testing::test_queue().read(targets.labels, 0, std::as_writable_bytes(std::span(&labels[step], 1)));
  }
  testing::test_queue().finish();
  for (int step = 0; step < 300; ++step) ASSERT_EQ(labels[step].first, step);
}

TEST(Feed, SkipsBadSamplesAndNeverBlendsWithThem) {
  std::vector<std::string> warnings;
  const base::Log log{[&](base::Severity, std::string_view text) { warnings.emplace_back(text); }};
  for (const int capacity : {2, 7}) {
    warnings.clear();
    Rig rig(std::make_shared<OwnDataset>(),
            {.augment = {{mixup}}, .on_bad_sample = config::OnBadSample::skip, .capacity = capacity, .log = log});
    rig.epoch(1);
    const Delivered all = rig.epoch(2);
    ASSERT_THAT(all.samples, ElementsAre(0, 1, 4, 5, 6));
    EXPECT_EQ(all.label<ir::Label>(1).second_share, 0);
    for (size_t row = 0; row < 5; ++row) {
      const auto label = all.label<ir::Label>(row);
      EXPECT_NEAR(all.images[row], std::lerp(label.first, label.second, label.second_share), 1e-5);
    }
    EXPECT_THAT(warnings, ElementsAre("skipped own 2 is bad", "skipped own 3 is bad"));
  }
}

TEST(Feed, ThrowsForABadSampleAndWorksAfterCancelling) {
  Rig rig(std::make_shared<OwnDataset>(), {.augment = {{mixup}}, .capacity = 2});
  EXPECT_EQ(refusal_of([&] { rig.epoch(1); }), "own 2 is bad");
  rig.feed.cancel_requests();
  rig.feed.request({1, 4, 2});
  Delivered all;
  rig.take(4, all);
  EXPECT_THAT(all.samples, ElementsAre(4, 5));
}

using FeedOfFiles = DataFiles;

TEST_F(FeedOfFiles, CropsTheOriginalImage) {
  const std::string file = jpeg_bytes(noise_picture(50, 70, 3));
  write("set/a/0.jpg", file);
  spec = {.format = config::DataFormat::folder, .train = {.path = {path("set")}}, .shape = {{3, 4, 4}}, .resize = 6};
  const auto set = open().train;
  const FeedOptions options{.augment = {{random_resized_crop}}};
  const Augmentation draws(options.augment, set->info(), 0);
  const Image part = fitted(decode_image({"", file}, draws.crop_at_decoding(3, 0)), *spec.shape, {});
  Pixels expected;
  for (int y = 0; y < 4; ++y) {
    for (int at = 0; at < 12; ++at) expected.push_back(part.row(y)[at] / 255.0F);
  }
  EXPECT_THAT(Rig(set, options).epoch(3).images, Pointwise(FloatNear(1e-6F), expected));
}

// These also run under ThreadSanitizer.
using Loader = DataFiles;

TEST_F(Loader, TwoFeedsShareThePoolAndTheDecodedImages) {
  constexpr int samples = 23;
  for (int index = 0; index < samples; ++index) {
    write(fmt::format("set/a/{:02}.png", index), index == 7 ? "bad" : png_bytes(flat_picture(3, 3, {index, 9})));
  }
  spec = {.format = config::DataFormat::folder, .train = {.path = {path("set")}}, .shape = {{1, 1, 1}}};
  const auto set = open().train;
  const FeedOptions options{.shuffle = true, .on_bad_sample = config::OnBadSample::skip, .capacity = 4};
  Rig first(set, options), second(set, options);
  for (int epoch = 1; epoch <= 3; ++epoch) {
    for (const int64_t position : {0, 4, 8, 12}) second.feed.request({epoch, position, 4});
    const Delivered all = first.epoch(epoch);
    second.feed.cancel_requests();
    ASSERT_EQ(all.samples.size(), samples - 1);
    for (size_t row = 0; row < all.samples.size(); ++row) EXPECT_NEAR(all.images[row] * 255, all.samples[row], 1e-3);
    EXPECT_EQ(second.epoch(epoch).images, all.images);
  }
}

TEST_F(Loader, CountsAWaitBesideAnIdleQueue) {
  const runtime::Queue queue = testing::test_device().make_queue();
  IdleWatch idle(queue);
  EXPECT_EQ(idle.seconds(), 0);
  idle.look();
  queue.finish();
  std::this_thread::sleep_for(idle.look());
  EXPECT_GT(idle.seconds(), 0);
}

TEST_F(Loader, ThePoolServesSeveralCallersAndGivesEachItsFirstError) {
  WorkerPool pool(4);
  const auto call = [&] {
    for (int round = 0; round < 20; ++round) {
      std::vector<int> runs(100);
      pool.for_each(100, [&](int64_t index) { ++runs[index]; });
      EXPECT_THAT(runs, ::testing::Each(1));
      const auto fail_late = [](int64_t index) { base::require(index < 40, std::to_string(index)); };
      EXPECT_EQ(refusal_of([&] { pool.for_each(100, fail_late); }), "40");
    }
  };
  const std::jthread other(call);
  call();
}

}  // namespace
}  // namespace convoy::data
