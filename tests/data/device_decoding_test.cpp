// The device must give every file the pixels, or the error, that the host gives it.

#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/base/random.hpp"
#include "core/data/feed/device_decoder.hpp"
#include "core/data/images/decode.hpp"
#include "core/data/sources/file_list.hpp"
#include "tests/data/support/makers.hpp"
#include "tests/support/device.hpp"

namespace convoy::data {
namespace {

using enum config::AugmentType;

constexpr uint64_t ample_bytes = 4 << 20;

const runtime::Device& gpu() {
  static const runtime::Device device = testing::limited_test_device("as_gpu=1");
  return device;
}

// Noise beside slopes and a flat corner, so that blocks have codes of every length.
Picture mixed_picture(int height, int width, int channels) {
  Picture picture = noise_picture(height, width, channels, height);
  for (int at = 0; at < std::ssize(picture.values); ++at) {
    const int y = at / channels / width, x = at / channels % width;
    if (x > width / 2) picture.values[at] = y < height / 3 ? 255 : (x * (at % channels + 1) + 3 * y) % 256;
  }
  return picture;
}

class DeviceDecoding : public DataFiles {
 protected:
  DeviceDecoding() {
    spec = {.format = config::DataFormat::folder, .train = {.path = {path("set")}}, .shape = {{3, 12, 10}}};
  }

  void add(const std::string& bytes) { write(fmt::format("set/a/{:04}.jpg", files_++), bytes); }

  void add_usual_jpegs() {
    add(jpeg_bytes(mixed_picture(37, 53, 3)));
    add(jpeg_bytes(mixed_picture(32, 48, 3), {.quality = 60, .own_codes = true}));
    add(jpeg_bytes(mixed_picture(41, 18, 3), {.quality = 90, .luma_down = 1}) + "signed");
    add(jpeg_bytes(mixed_picture(20, 33, 3), {.quality = 5, .luma_across = 1, .luma_down = 1}));
    add(jpeg_bytes(mixed_picture(50, 12, 1), {.quality = 80}));
    add(jpeg_bytes(mixed_picture(1, 9, 3)));
  }

  void add_other_files() {
    add(jpeg_bytes(mixed_picture(30, 21, 3), {.progressive = true}));
    add(jpeg_bytes(mixed_picture(30, 21, 3), {.orientation = 6}));
    add(jpeg_bytes(mixed_picture(30, 21, 3), {.luma_across = 1}));
    add(jpeg_bytes(mixed_picture(30, 21, 3), {.restart_interval = 1}));
    add(jpeg_bytes(mixed_picture(15, 15, 4)));
    add(jpeg_bytes(mixed_picture(15, 3, 3)));
    add(png_bytes(noise_picture(14, 19, 3), {16}));
    add(png_bytes(noise_picture(14, 19, 1)));
  }

  std::shared_ptr<const Dataset> unremembered_set() {
    const ImageFit fit{*spec.shape, spec.resize, spec.background, spec.cache};
    FileList files{RootKind::folder, {path("set/a")}};
    for (int file = 0; file < files_; ++file) files.add(0, fmt::format("{:04}.jpg", file));
    return images_from_files(std::move(files), fit, Caching::never, {});
  }

  struct Outcome {
    std::vector<int64_t> samples;
    std::vector<float> pixels;
    std::string warnings;
    bool operator==(const Outcome&) const = default;
  };

  // With no spare bytes, the host does everything.
  Outcome deliver_epochs(int epochs, uint64_t spare_bytes) {
    const auto set = spec.train.masks.empty() ? unremembered_set() : open().train;
    Outcome outcome;
    FeedOptions options = feed_options;
    options.spare_device_bytes = spare_bytes;
    options.log = {[&](base::Severity, std::string_view text) { outcome.warnings += text; }};
    std::vector<float> batch(options.capacity * spec.shape->count());
    FeedTargets targets{gpu().allocate(sizeof(ir::StepState)), gpu().allocate(std::span(batch).size_bytes())};
    if (set->info().target.is_mask()) targets.labels = gpu().allocate(targets.images.size() / spec.shape->channels);
    Feed feed(gpu(), set, options, targets);
    EXPECT_GE(feed.device_bytes(), spare_bytes) << "the device has no decoder";
    const runtime::Queue queue = gpu().make_queue();
    int requests = 0;
    for (int epoch = 1; epoch <= epochs; ++epoch) {
      for (int first = 0; first < files_; first += options.capacity, ++requests) {
        feed.request({epoch, first, std::min(options.capacity, files_ - first)});
      }
    }
    while (requests-- > 0) {
      const auto samples = feed.deliver(queue, {});
      outcome.samples.insert(outcome.samples.end(), samples.begin(), samples.end());
      for (const runtime::Buffer& buffer : {targets.images, targets.labels}) {
        if (!buffer) continue;
        const std::span values = std::span(batch).first(buffer.size() / sizeof(float));
        queue.read_and_wait(buffer, 0, std::as_writable_bytes(values));
        outcome.pixels.insert(outcome.pixels.end(), values.begin(), values.end());
      }
    }
    return outcome;
  }

  // How many of the files the device finishes with no help from libjpeg, each with read_stored's bits.
  int count_finished_on_device() {
    const auto set = unremembered_set();
    const StoreInputs inputs{
        gpu(), set, {.capacity = files_}, Augmentation({}, set->info(), 0), Sampler(*set, {}, false, 0)};
    const size_t row_bytes = inputs.sample_bytes();
    const runtime::Buffer stored = gpu().allocate(files_ * row_bytes);
    DeviceDecoder decoder(inputs, {&stored, 1}, ample_bytes, ample_bytes);
    std::vector<std::byte> expected(row_bytes), found(row_bytes);
    for (int row = 0; row < files_; ++row) {
      StagingRow own(decoder.staging(0), row);
      set->read_or_stage(row, nullptr, own, found);
    }
    const runtime::Queue queue = gpu().make_queue();
    decoder.enqueue(0, queue);
    queue.finish();
    int finished = 0;
    for (int row = 0; row < files_; ++row) {
      if (!decoder.staging(0).holds(row) || decoder.gave_up_on(0, row)) continue;
      set->read_stored(row, expected);
      queue.read_and_wait(stored, row * row_bytes, found);
      EXPECT_TRUE(found == expected) << set->sample_name(row);
      ++finished;
    }
    return finished;
  }

  // Copies of a file, each with a few bytes changed, from `first` on.
  void add_damaged(const std::string& sound, size_t first, int copies) {
    const int seed = GTEST_FLAG_GET(shuffle) ? ::testing::UnitTest::GetInstance()->random_seed() : 0;
    base::Random random(seed, base::RandomUse::synthetic, {first});
    for (int copy = 0; copy < copies; ++copy) {
      std::string bytes = sound;
      for (int change = 0; change <= copy % 3; ++change) {
        bytes[first + random.below(sound.size() - 2 - first)] = static_cast<char>(random.bits());
      }
      add(bytes);
    }
  }

  FeedOptions feed_options{.augment = {{random_resized_crop}, {flip}}, .capacity = 4};

 private:
  int files_ = 0;
};

TEST_F(DeviceDecoding, TakesUsualJpegsWithoutLibjpeg) {
  add_usual_jpegs();
  for (const auto& file : std::filesystem::directory_iterator(path("set/a"))) {
    EXPECT_TRUE(read_jpeg_scan(map_file(file.path()))) << file.path();
  }
  EXPECT_EQ(count_finished_on_device(), 6);
  spec.shape = {1, 37, 53};  // the first is not resized at all
  EXPECT_EQ(count_finished_on_device(), 6);
}

TEST_F(DeviceDecoding, CropsAsTheHostDoesHoweverLittleRoomItHas) {
  add_usual_jpegs();
  add_other_files();
  const Outcome expected = deliver_epochs(3, 0);
  EXPECT_EQ(deliver_epochs(3, ample_bytes), expected);
  EXPECT_EQ(deliver_epochs(3, 124'000), expected);
}

TEST_F(DeviceDecoding, FitsWholeImagesAsTheHostDoes) {
  add_usual_jpegs();
  add_other_files();
  feed_options.augment.clear();
  for (const int shorter_side : {10, 15}) {  // the first leaves wide images a black border
    spec.resize = shorter_side;
    EXPECT_EQ(deliver_epochs(1, ample_bytes), deliver_epochs(1, 0)) << shorter_side;
  }
}

TEST_F(DeviceDecoding, GivesTheSameFromAColdAWarmAndADamagedCache) {
  add_usual_jpegs();
  add_other_files();
  for (const bool crops : {true, false}) {
    if (!crops) feed_options.augment.clear();
    spec.cache = path("for_the_host");
    const Outcome expected = deliver_epochs(2, 0);
    spec.cache = path("cache");
    EXPECT_EQ(deliver_epochs(2, ample_bytes), expected);
    for (const auto& file : std::filesystem::directory_iterator(spec.cache)) {
      std::string bytes = base::read_file(file.path());
      for (size_t at = 300; at < bytes.size(); at += 401) bytes[at] ^= 1;
      write(file.path(), bytes);
    }
    EXPECT_EQ(deliver_epochs(2, ample_bytes), expected);
  }
}

TEST_F(DeviceDecoding, CachedPlanesGiveLibjpegsPixels) {
  for (const auto& [height, width] : {std::pair{27, 25}, {16, 18}, {1, 8}, {2, 27}}) {
    for (const JpegStyle& style : {JpegStyle{}, {.progressive = true}, {.quality = 20, .luma_down = 1}}) {
      const std::string bytes = jpeg_bytes(mixed_picture(height, width, 3), style);
      EXPECT_TRUE(decode_jpeg_planes({"", bytes}, 27));
      add(bytes);
    }
  }
  const Outcome expected = deliver_epochs(3, 0);
  spec.cache = path("cache");
  EXPECT_EQ(deliver_epochs(3, 0), expected);
  EXPECT_EQ(deliver_epochs(3, ample_bytes), expected);
}

TEST_F(DeviceDecoding, KeepsMasksWithTheirImages) {
  for (int file = 0; file < 3; ++file) {
    add(jpeg_bytes(mixed_picture(20 + file, 24, 3), {.progressive = file == 1}));
    write(fmt::format("masks/{:04}.png", file), png_bytes(noise_picture(20 + file, 24, 1)));
  }
  spec.train = {.images = path("set/a"), .masks = path("masks")};
  EXPECT_EQ(deliver_epochs(2, ample_bytes), deliver_epochs(2, 0));
}

TEST_F(DeviceDecoding, NamesAFileThatEndsEarly) {
  add_usual_jpegs();
  const std::string whole = jpeg_bytes(mixed_picture(37, 53, 3));
  add(whole.substr(0, whole.size() - 300) + "\xff\xd9");
  feed_options.augment.clear();
  EXPECT_EQ(count_finished_on_device(), 6);
  EXPECT_THAT(refusal_of([&] { deliver_epochs(1, ample_bytes); }),
              HasSubstr("0006.jpg: the JPEG image cannot be decoded"));
}

// --gtest_shuffle --gtest_repeat=N makes this a fuzzer of the kernels.
TEST_F(DeviceDecoding, JudgesDamagedFilesAsTheHostDoes) {
  const std::string sound = jpeg_bytes(mixed_picture(24, 40, 3), {.quality = 85, .own_codes = true});
  add_damaged(sound, 2, 24);
  add_damaged(sound, sound.find("\xff\xda") + 14, 24);
  feed_options.on_bad_sample = config::OnBadSample::skip;
  const Outcome expected = deliver_epochs(1, 0);
  EXPECT_THAT(expected.warnings, HasSubstr("cannot be decoded"));
  EXPECT_EQ(deliver_epochs(1, ample_bytes), expected);
}

TEST_F(DeviceDecoding, DecodesPhotosOfRealSize) {
  for (const int quality : {30, 75, 94, 100}) {
    add(jpeg_bytes(mixed_picture(375, 500, 3), {.quality = quality}));
    add(jpeg_bytes(mixed_picture(333, 250, 3),
                   {.quality = quality, .luma_across = 1, .luma_down = 1, .own_codes = true}));
  }
  add(jpeg_bytes(flat_picture(375, 500, {9, 200, 30})));
  spec.shape = {3, 224, 224};
  spec.resize = 256;
  EXPECT_EQ(count_finished_on_device(), 9);
  const Outcome expected = deliver_epochs(4, 0);
  EXPECT_TRUE(deliver_epochs(4, ample_bytes) == expected);
  spec.cache = path("cache");
  EXPECT_TRUE(deliver_epochs(4, ample_bytes) == expected);
}

}  // namespace
}  // namespace convoy::data
