#include <sys/resource.h>

#include <chrono>
#include <csignal>
#include <thread>
#include <utility>

#include "core/base/files.hpp"
#include "tests/data/support/makers.hpp"

namespace convoy::data {
namespace {

namespace fs = std::filesystem;

class Cache : public DataFiles {
 protected:
  Cache() {
    write("set/a/large.jpg", jpeg_bytes(noise_picture(40, 60, 3)));
    write("set/a/small.png", png_bytes(noise_picture(9, 16, 3)));
    write("set/b/deep.png", png_bytes(noise_picture(16, 16, 4), {16}));
    spec = {.format = config::DataFormat::folder,
            .train = {.path = {path("set")}},
            .shape = {{3, 7, 7}},
            .cache = path("cache")};
  }

  // Each image at `shape`, and then a crop of each.
  static std::vector<std::vector<std::byte>> read_all(const Dataset& set) {
    const int64_t samples = set.info().samples;
    std::vector<std::vector<std::byte>> all(2 * samples, std::vector<std::byte>(set.info().stored_bytes()));
    const auto right_half = [](int height, int width) { return Box{0, width / 2, height, width / 2}; };
    for (int64_t index = 0; index < samples; ++index) {
      set.read_stored(index, all[index]);
      set.read_crop(index, right_half, all[samples + index]);
    }
    return all;
  }

  auto read_with_cache(const std::string& folder) {
    config::DataSpec other = spec;
    other.cache = folder;
    return read_all(*open_splits(other, {}).train);
  }
};

TEST_F(Cache, ChangesOnlyTheCropsOfLargeImagesAndIsTheSameWhenWarm) {
  const auto cold = read_all(*open().train);
  auto plain = read_with_cache("");
  EXPECT_NE(std::exchange(plain[3], cold[3]), cold[3]);
  EXPECT_EQ(cold, plain);
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  for (const auto& file : fs::directory_iterator(spec.cache)) fs::last_write_time(file, long_ago);
  messages.clear();
  EXPECT_EQ(read_all(*open().train), cold);
  EXPECT_THAT(messages, HasSubstr("deep.png: this image has transparent parts"));
  for (const auto& file : fs::directory_iterator(spec.cache)) {
    EXPECT_LE(fs::last_write_time(file), long_ago) << "an image was decoded again";
  }
}

TEST_F(Cache, FollowsFilesAndSettings) {
  const std::function<void()> changes[] = {
      [&] { fs::rename(write("new", png_bytes(noise_picture(9, 16, 3, 1))), path("set/a/small.png")); },
      [&] { write("set/a/first.png", png_bytes(noise_picture(5, 5, 1))); },
      [&] { fs::remove(path("set/a/large.jpg")); },
      [&] {
        spec.background = {1, 2, 3};
      },
      [&] { spec.resize = 9; },
      [&] { spec.shape->channels = 1; }};
  for (const auto& change : changes) {
    read_with_cache(spec.cache);
    change();
    fs::remove_all(path("fresh"));
    EXPECT_EQ(read_with_cache(spec.cache), read_with_cache(path("fresh")));
  }
}

TEST_F(Cache, DamageAndTwoJobsAtOnceGiveTheRightPixels) {
  const auto expected = read_with_cache(spec.cache);
  for (const size_t at : {9, 16, 18, 60, 4096 + 100}) {
    for (const auto& file : fs::directory_iterator(spec.cache)) {
      std::string bytes = base::read_file(file.path());
      bytes[at] ^= 0x55;
      write(file.path(), bytes.substr(0, bytes.size() - 1));
    }
    const std::jthread other([&] { EXPECT_EQ(read_with_cache(spec.cache), expected); });
    EXPECT_EQ(read_with_cache(spec.cache), expected);
  }
}

TEST_F(Cache, AFullDiskDrawsAWarningAndLosesNothing) {
  const auto expected = read_with_cache(path("ample"));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{4200, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto found = read_all(*open().train);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(found, expected);
  EXPECT_THAT(messages, AllOf(HasSubstr("data.cache: "), HasSubstr("cannot be written")));
  EXPECT_EQ(read_with_cache(spec.cache), expected);
}

TEST_F(Cache, RefusesAFolderThatCannotServe) {
  spec.cache = path("set/cache");
  EXPECT_THAT(open_refusal(), HasSubstr("would be taken for a class"));
  spec.cache = path("set/a/small.png/cache");
  EXPECT_THAT(open_refusal(), HasSubstr("cannot be made"));
}

}  // namespace
}  // namespace convoy::data
