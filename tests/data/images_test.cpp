#include <zlib.h>

#include "core/base/files.hpp"
#include "core/base/random.hpp"
#include "core/data/images/decode.hpp"
#include "tests/data/support/makers.hpp"

namespace convoy::data {
namespace {

Image decoded(const std::string& bytes, const BoxChooser& choose = nullptr) {
  return decode_image({"file", bytes}, choose);
}

std::string decoding_refusal(const std::string& bytes, const BoxChooser& choose = nullptr) {
  return refusal_of([&] { decoded(bytes, choose); });
}

TEST(Png, DropsAlphaAndKeepsDepth) {
  for (const bool interlaced : {false, true}) {
    const Picture colour = noise_picture(9, 11, 3);
    EXPECT_EQ(values_of(decoded(png_bytes(colour, {8, interlaced}))), colour.values);
    EXPECT_THAT(values_of(decoded(png_bytes({1, 1, 4, {1, 2, 3, 0}}, {8, interlaced}))), ElementsAre(1, 2, 3));
    EXPECT_THAT(values_of(decoded(png_bytes({1, 2, 2, {258, 0, 65534, 9}}, {16, interlaced}))),
                ElementsAre(258, 65534));
    EXPECT_THAT(values_of(decoded(png_bytes({1, 3, 1, {0, 1, 3}}, {2, interlaced}))), ElementsAre(0, 85, 255));
    EXPECT_THAT(values_of(decoded(png_bytes({1, 2, 1, {1, 0}}, {1, interlaced, {1, 2, 3, 4, 5, 6}}))),
                ElementsAre(4, 5, 6, 1, 2, 3));
  }
}

TEST(Png, IsLaidOverTheBackground) {
  const auto over = [](const std::string& bytes, config::Rgb background) {
    return values_of(decode_image({"file", bytes}, nullptr, {background}));
  };
  EXPECT_THAT(over(png_bytes({1, 2, 4, {0, 0, 0, 51, 10, 20, 30, 255}}), {255, 255, 255}),
              ElementsAre(204, 204, 204, 10, 20, 30));
  EXPECT_THAT(over(png_bytes({1, 1, 2, {200, 102}}), {255, 0, 100}), ElementsAre(233, 80, 140));
  EXPECT_THAT(over(png_bytes({1, 1, 2, {65535, 1}}, {16}), {255, 0, 0}), ElementsAre(65535, 1, 1));
  EXPECT_THAT(over(png_bytes({1, 2, 1, {1, 0}}, {1, false, {1, 2, 3, 4, 5, 6}}), {7, 8, 9}),
              ElementsAre(4, 5, 6, 7, 8, 9));
}

TEST(Jpeg, ReadsGrayColourAndCmyk) {
  const std::pair<std::vector<int>, std::vector<int>> cases[] = {
      {{90}, {90}}, {{200, 100, 50}, {200, 100, 50}}, {{255, 100, 0, 51}, {51, 20, 0}}};
  for (const bool progressive : {false, true}) {
    for (const auto& [stored, expected] : cases) {
      const auto values = values_of(decoded(jpeg_bytes(flat_picture(1, 1, stored), {progressive})));
      ASSERT_EQ(values.size(), expected.size());
      for (size_t c = 0; c < values.size(); ++c) EXPECT_NEAR(values[c], expected[c], 1);
    }
  }
}

TEST(Exif, TurnsEveryOrientationUpright) {
  const std::vector<int> shown[] = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
                                    {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  const Picture photo = noise_picture(9, 20, 3);
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Image image = decoded(png_bytes({2, 3, 1, shown[0]}, {.orientation = orientation}));
    EXPECT_EQ(image.height, orientation < 5 ? 2 : 3);
    EXPECT_EQ(values_of(image), shown[orientation - 1]);
    EXPECT_EQ(values_of(decoded(jpeg_bytes(photo, {.orientation = orientation}))),
              values_of(upright(decoded(jpeg_bytes(photo)), orientation)));
  }
}

TEST(Jpeg, APartEqualsThatPartOfTheWhole) {
  base::Random random(1, base::RandomUse::augment);
  for (int trial = 0; trial < 300; ++trial) {
    const auto up_to = [&](int most) { return static_cast<int>(random.below(most + 1)); };
    const Picture picture = noise_picture(1 + up_to(70), 1 + up_to(70), trial % 5 == 0 ? 1 : 3, trial);
    const std::string file = jpeg_bytes(picture, {trial % 3 == 0, trial % 7 == 0 ? 6 : 1});
    const Image whole = decoded(file);
    Box box{up_to(whole.height - 1), up_to(whole.width - 1)};
    box.height = 1 + up_to(whole.height - box.top - 1);
    box.width = 1 + up_to(whole.width - box.left - 1);
    ASSERT_EQ(values_of(decoded(file, [&](int, int) { return box; })), values_of(whole.cropped(box))) << trial;
  }
}

TEST(Decoding, RefusesAFileCutAnywhereWhicheverPartIsWanted) {
  const Picture picture = noise_picture(40, 17, 3);
  for (const std::string& file : {jpeg_bytes(picture), jpeg_bytes(picture, {true}), png_bytes(picture)}) {
    for (size_t size = 4; size < file.size() - 3; size += 7) {
      ASSERT_THAT(decoding_refusal(file.substr(0, size),
                                   [](int, int) {
                                     return Box{0, 0, 1, 1};
                                   }),
                  AllOf(HasSubstr("file: "), HasSubstr("truncated")))
          << size;
    }
  }
}

TEST(Jpeg, ForgivesWhatLosesNoPixel) {
  const std::string file = jpeg_bytes(noise_picture(9, 9, 3));
  EXPECT_EQ(values_of(decoded(file.substr(0, file.size() - 2))), values_of(decoded(file)));
  EXPECT_EQ(values_of(decoded(file + "trailer")), values_of(decoded(file)));
}

TEST(Decoding, ChecksAClaimedSizeBeforeAllocating) {
  for (const auto& [side, cause] : {std::pair{10000, "cannot hold"}, {60000, "beyond the limit"}}) {
    std::string jpeg = jpeg_bytes(flat_picture(1, 1, {0})), png = png_bytes(flat_picture(1, 1, {0}));
    jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, raw_bytes(std::vector<uint16_t>(2, side), true));
    EXPECT_THAT(decoding_refusal(jpeg), HasSubstr(cause));
    png.replace(16, 8, raw_bytes<int>({side, side}, true));
    const auto checksum = static_cast<uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(&png[12]), 17));
    EXPECT_THAT(decoding_refusal(png.replace(29, 4, raw_bytes<uint32_t>({checksum}, true))), HasSubstr(cause));
  }
}

TEST(Png, AChunkThatClaimsTooMuchIsNotAllocated) {
  std::string png = png_bytes(flat_picture(1, 1, {0}), {.orientation = 6});
  png.replace(png.find("eXIf") - 4, 4, raw_bytes<int>({0x7fffffff}, true));
  const auto peak_kib = [] {
    const std::string status = base::read_file("/proc/self/status");
    return std::stoll(status.substr(status.find("VmPeak:") + 7));
  };
  const int64_t before = peak_kib();
  EXPECT_THAT(decoding_refusal(png), HasSubstr("truncated"));
  EXPECT_LT(peak_kib() - before, 1 << 20);
}

TEST(Decoding, SaysWhatAFileIsInstead) {
  EXPECT_THAT(decoding_refusal("....ftypheic"), HasSubstr("HEIF"));
  EXPECT_THAT(decoding_refusal("<html>"), HasSubstr("web page"));
  EXPECT_THAT(decoding_refusal(""), HasSubstr("is empty"));
}

// The expected values are those of Pillow's Image.resize with BILINEAR.
TEST(Resizing, EqualsPillow) {
  Picture picture{5, 7, 1};
  for (int at = 0; at < 35; ++at) picture.values.push_back(at * at * 37 % 256);
  const Image image = decoded(png_bytes(picture));
  EXPECT_EQ(values_of(fitted(image, {1, 3, 4}, {})),
            (std::vector{33, 120, 114, 121, 113, 105, 149, 139, 148, 114, 90, 87}));
  EXPECT_EQ(values_of(fitted(image, {1, 2, 9}, {})),
            (std::vector{36, 65, 100, 125, 120, 127, 142, 140, 113, 123, 160, 126, 81, 149, 102, 109, 116, 97}));
  EXPECT_EQ(values_of(fitted(image, {1, 3, 3}, 4)), (std::vector{107, 100, 126, 100, 144, 152, 125, 113, 132}));
  EXPECT_EQ(values_of(fitted(image, {1, 5, 7}, {})), picture.values);
  EXPECT_EQ(values_of(fitted(with_channels(image, 3), {3, 3, 4}, {})),
            values_of(with_channels(fitted(image, {1, 3, 4}, {}), 3)));
}

TEST(Resizing, KeepsSixteenBitsAndPadsWithBlack) {
  const Image image = decoded(png_bytes(flat_picture(7, 7, {40001}), {16}));
  EXPECT_THAT(values_of(fitted(image, {1, 1, 4}, 1)), ElementsAre(0, 40001, 0, 0));
}

}  // namespace
}  // namespace convoy::data
