#include <chrono>
#include <cmath>
#include <numeric>
#include <set>

#include "core/data/checks.hpp"
#include "core/data/sources/inputs.hpp"
#include "core/data/sources/labels/split.hpp"
#include "core/data/sources/memory.hpp"
#include "core/data/targets.hpp"
#include "tests/data/support/makers.hpp"

namespace convoy::data {
namespace {

using namespace std::string_literals;
using config::DataFormat;

template <typename Value>
std::vector<Value> counting(int count) {
  std::vector<Value> values(count);
  std::iota(values.begin(), values.end(), Value{});
  return values;
}

class Arrays : public DataFiles {
 protected:
  void use(const std::string& images, const std::string& labels = npy_bytes("|u1", "2,", "\1\0"s)) {
    spec.format = images.starts_with("\x93") ? DataFormat::npy : DataFormat::idx;
    spec.train = {write("images", images), write("labels", labels)};
  }

  const std::string two_pixels = npy_bytes("|u1", "2, 1, 1", "ab");
  const std::string idx_images = "\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\2\0\x33\x66\xff"s,
                    idx_labels = "\0\0\x08\1\0\0\0\2\7\2"s;
};

TEST_F(Arrays, ReadsIdxPlainOrGzipped) {
  const std::string in_two_members = gzip_bytes(idx_images.substr(0, 9)) + gzip_bytes(idx_images.substr(9));
  for (const std::string& images : {idx_images, gzip_bytes(idx_images), in_two_members}) {
    use(images, idx_labels);
    const auto set = open().train;
    EXPECT_EQ(set->info().shape, (base::ImageShape{1, 1, 2}));
    EXPECT_THAT(image_of(*set, 1), ElementsAre(0.4F, 1.0F));
    EXPECT_THAT(classes_of(*set), ElementsAre(7, 2));
    EXPECT_EQ(set->info().classes, 8);
  }
}

TEST_F(Arrays, OnePixelOfAnySampleChangesTheFingerprint) {
  std::string pixels(2 << 20, '\0');
  use(npy_bytes("|u1", "2, 1024, 1024", pixels));
  const uint64_t before = open().train->info().fingerprint;
  pixels.back() = 1;
  use(npy_bytes("|u1", "2, 1024, 1024", pixels));
  EXPECT_NE(open().train->info().fingerprint, before);
}

TEST_F(Arrays, ScalesEachDtypeByItsOwnRule) {
  const std::tuple<const char*, std::string, float> cases[] = {{"|u1", "\0\x33"s, 0.2F},
                                                               {"|i1", "\0\xcd"s, -0.2F},
                                                               {"|b1", "\0\1"s, 1},
                                                               {"<u2", raw_bytes<uint16_t>({0, 13107}), 0.2F},
                                                               {">u2", raw_bytes<uint16_t>({0, 1}, true), 1.0F / 65535},
                                                               {"<i2", raw_bytes<int16_t>({0, -13107}), -0.2F},
                                                               {">i4", raw_bytes<int32_t>({0, 51}, true), 0.2F},
                                                               {"<i8", raw_bytes<int64_t>({0, 51}), 0.2F},
                                                               {"<f2", raw_bytes<uint16_t>({0, 0xc100}), -2.5F},
                                                               {"<f2", raw_bytes<uint16_t>({0, 1}), 0x1p-24F},
                                                               {">f4", raw_bytes<float>({0, 300}, true), 300},
                                                               {"<f8", raw_bytes<double>({0, 0.1}), 0.1F}};
  for (const auto& [dtype, data, expected] : cases) {
    use(npy_bytes(dtype, "2, 1, 1", data));
    EXPECT_THAT(image_of(*open().train, 1), ElementsAre(expected)) << dtype;
  }
}

TEST_F(Arrays, FollowsLayoutAndFortranOrder) {
  const std::string data = raw_bytes(counting<uint8_t>(24));
  spec.layout = config::ArrayLayout::nchw;
  use(npy_bytes("|u1", "2, 3, 2, 2", data));
  EXPECT_THAT(bytes_of(*open().train, 1), ElementsAre(12, 16, 20, 13, 17, 21, 14, 18, 22, 15, 19, 23));
  use(npy_bytes("|u1", "2, 3, 2, 2", data, true));
  EXPECT_THAT(bytes_of(*open().train, 1), ElementsAre(1, 3, 5, 13, 15, 17, 7, 9, 11, 19, 21, 23));
  spec.layout = config::ArrayLayout::nhwc;
  use(npy_bytes("|u1", "2, 2, 2, 3", data));
  EXPECT_EQ(bytes_of(*open().train, 0), counting<int>(12));
  spec.layout = config::ArrayLayout::automatic;
  EXPECT_THAT(open_refusal(), HasSubstr("set data.layout"));
  use(npy_bytes("|u1", "2, 6, 2, 1", data));
  EXPECT_EQ(open().train->info().shape, (base::ImageShape{1, 6, 2}));
}

TEST_F(Arrays, WholeFloatsAndOneHotRowsAreClassesUnlessTargetsAreWanted) {
  for (const std::string& labels :
       {npy_bytes("<f4", "2,", raw_bytes<float>({2, 0})), npy_bytes("<f8", "2, 1", raw_bytes<double>({2, 0})),
        npy_bytes("<f4", "2, 3", raw_bytes<float>({0, 0, 1, 1, 0, 0})), npy_bytes("|b1", "2, 3", "\0\0\1\1\0\0"s)}) {
    use(two_pixels, labels);
    EXPECT_THAT(classes_of(*open().train), ElementsAre(2, 0));
    EXPECT_EQ(open_splits(spec, {.wants_targets = true}).train->info().classes, 0);
  }
  use(two_pixels, npy_bytes("<f4", "2,", raw_bytes<float>({2, NAN})));
  EXPECT_THAT(open_refusal(), HasSubstr("labels[1]: the label nan"));
}

TEST_F(Arrays, AFileThatChangesWhileInUseEndsTheRun) {
  const std::string whole = npy_bytes("|u1", "2, 100, 100", std::string(20000, 'a'));
  spec = {.format = config::DataFormat::npy, .train = {path("images"), path("masks")}};
  for (const char* name : {"images", "masks"}) {
    for (const std::string& changed : {whole.substr(0, 200), whole.substr(0, whole.size() - 1) + "b"}) {
      for (const std::string& file : {write("images", whole), write("masks", whole)})
        std::filesystem::last_write_time(file, std::filesystem::last_write_time(file) - std::chrono::hours(1));
      const auto set = open().train;
      EXPECT_TRUE(find_bad_samples(*set).empty());
      write(name, changed);
      EXPECT_THAT([&] { find_bad_samples(*set); },
                  ::testing::ThrowsMessage<base::RunError>(HasSubstr(path(name) + ": was changed")));
    }
  }
}

TEST_F(Arrays, AFileInFortranOrderIsNotNeededOnceItIsOpen) {
  use(npy_bytes("|u1", "2, 100, 100", std::string(20000, 'a'), true));
  const auto set = open().train;
  std::filesystem::resize_file(path("images"), 0);
  EXPECT_EQ(bytes_of(*set, 1).back(), 'a');
}

TEST_F(Arrays, AFileThatIsReplacedByRenamingIsStillRead) {
  use(two_pixels);
  const auto set = open().train;
  std::filesystem::rename(write("new", "other"), path("images"));
  EXPECT_THAT(bytes_of(*set, 1), ElementsAre('b'));
}

TEST_F(Arrays, PixelsOnAnotherScaleThanTheModelsAreReported) {
  const auto warns = [&](float low, float high, std::optional<PixelRange> trained) {
    messages.clear();
    const std::string file = write("x.npy", npy_bytes("<f4", "1, 2, 1", raw_bytes<float>({low, high})));
    open_inputs({file}, {.shape = {1, 2, 1}, .pixel_range = trained}, options().log);
    return !messages.empty();
  };
  EXPECT_TRUE(warns(0, 255, PixelRange{0, 1}));
  EXPECT_THAT(messages, HasSubstr("range from 0 to 255"));
  EXPECT_TRUE(warns(-1, 1, PixelRange{0, 1}));
  EXPECT_TRUE(warns(0, 1, PixelRange{0, 255}));
  EXPECT_TRUE(warns(0, 255, PixelRange{-2, 3}));
  EXPECT_TRUE(warns(0, 255, std::nullopt));
  EXPECT_FALSE(warns(0, 0.3F, PixelRange{0, 1}));
  EXPECT_FALSE(warns(3, 90, PixelRange{0, 255}));
  EXPECT_FALSE(warns(-4, 5, PixelRange{-2, 3}));
  EXPECT_FALSE(warns(-2, 3, std::nullopt));

  use(two_pixels);
  spec.val = {write("val", npy_bytes("<f4", "2, 1, 1", raw_bytes<float>({0, 1}))), path("labels")};
  open();
  EXPECT_EQ(messages, "");
  write("val", npy_bytes("<f4", "2, 1, 1", raw_bytes<float>({0, 200})));
  open();
  EXPECT_THAT(messages, HasSubstr("val[0]: the pixels of this set range from 0 to 200"));
}

TEST_F(Arrays, TakesFloatLabelsAsTargetsAndTextAsNames) {
  use(two_pixels, npy_bytes("<f8", "2, 2", raw_bytes<double>({1, 2, 3, 4}), true));
  std::vector<float> target(2);
  open().train->read_target(1, target);
  EXPECT_THAT(target, ElementsAre(2, 4));
  use(two_pixels, npy_bytes("<U2", "2,", raw_bytes<char32_t>({U'猫', 0, 'o', 'x'})));
  EXPECT_THAT(open().train->info().class_names, ElementsAre("ox", "猫"));
  EXPECT_THAT(classes_of(*open().train), ElementsAre(1, 0));
}

TEST_F(Arrays, NamesWhatIsWrongWithImages) {
  const std::pair<std::string, const char*> cases[] = {
      {npy_bytes("|u1", "3, 1, 1", "abc"), "holds 3 images but"},
      {npy_bytes("|u1", "2, 4000000000, 4000000000, 4000000000", "ab"), "is truncated"},
      {npy_bytes("|u1", "2, 1, 1", "abc"), "has 3 bytes of data"},
      {npy_bytes("|u1", "0, 1, 1", ""), "holds no samples"},
      {npy_bytes("|u1", "2,", "ab"), "swapped"},
      {npy_bytes("|u1", "2, x", "ab"), "header is damaged"},
      {npy_bytes("|O", "2, 1", "ab"), "pickled"},
      {npy_bytes("<c8", "2, 1", "ab"), "'<c8' is not supported"},
      {npy_bytes("<i4", "2, 1", raw_bytes<int>({0, 256})), "sample 1 holds 256"},
      {two_pixels.substr(0, 20), "truncated inside its header"},
      {"PK\3\4....", "zip archive"},
      {gzip_bytes(idx_images).substr(0, 15), "gzip file is truncated"},
      {"", "is empty"}};
  for (const auto& [images, cause] : cases) {
    use(images);
    EXPECT_THAT(open_refusal(), AllOf(HasSubstr(path("images")), HasSubstr(cause)));
  }
}

TEST_F(Arrays, NamesALabelOutOfRange) {
  use(two_pixels, npy_bytes("<i8", "2,", raw_bytes<int64_t>({0, -1})));
  EXPECT_THAT(open_refusal(), HasSubstr("labels[1]: the label -1 is out of range"));
  spec.class_names = {"-1", "0"};
  EXPECT_THAT(classes_of(*open().train), ElementsAre(1, 0));
  spec.class_names = {};
  use(two_pixels, npy_bytes("|u1", "2, 2", "\1\0\1\1"s));
  EXPECT_THAT(open_refusal(), HasSubstr("labels[1]: these labels are not one 1 among 0s"));
  use(two_pixels, npy_bytes("|u1", "2,", "\2\12"s));
  EXPECT_THAT(refusal_of([&] { require_labels_below(*open().train, 10); }), HasSubstr("images[1]: the label 10"));
  spec.classes = 10;
  EXPECT_THAT(open_refusal(), HasSubstr("images[1]: the label 10"));
}

TEST_F(Arrays, ListsImagesThatAreNotFinite) {
  use(npy_bytes("<f4", "2, 1", raw_bytes<float>({0, NAN})));
  const auto bad = find_bad_samples(*open().train);
  ASSERT_EQ(bad.size(), 1);
  EXPECT_THAT(bad[0].message, HasSubstr("images[1]: its image holds a NaN"));
}

TEST_F(Arrays, RefusesNormalisationThatDoesNotFit) {
  use(two_pixels);
  spec.normalize = {{0.1, 0.2, 0.3}, {}};
  EXPECT_THAT(open_refusal(), HasSubstr("data.normalize.mean: 3 values"));
  spec.normalize = {{}, {0}};
  EXPECT_THAT(open_refusal(), HasSubstr("data.normalize.std"));
}

TEST_F(Arrays, AreNotResizedButCanScoreAModelThatResizesFiles) {
  use(two_pixels);
  spec.val = spec.train;
  spec.resize = 2;
  EXPECT_THAT(open_refusal(), HasSubstr("data.resize: only image files"));
  EXPECT_THAT(bytes_of(*open_validation(spec, {}, {}), 1), ElementsAre('b'));
}

TEST_F(Arrays, ReadsCifarFromItsFolder) {
  const auto record = [](const std::string& label) {
    return label + std::string(1024, 1) + std::string(1024, 2) + std::string(1024, 3);
  };
  write("c/data_batch_1.bin", record("\x09"));
  write("c/data_batch_2.bin", record("\0"s) + record("\3"));
  write("c/test_batch.bin", record("\4"));
  write("c/batches.meta.txt", "j\ni\nh\ng\nf\ne\nd\nc\nb\na\n\n");
  spec = {.format = DataFormat::cifar10, .train = {.path = {path("c")}}, .val = {{.path = {path("c")}}}};
  const Splits splits = open();
  EXPECT_THAT(classes_of(*splits.train), ElementsAre(9, 0, 3));
  EXPECT_THAT(classes_of(*splits.val), ElementsAre(4));
  EXPECT_THAT(classes_of(*open_validation(spec, {}, {})), ElementsAre(4));
  EXPECT_EQ(splits.train->info().class_names[9], "a");
  EXPECT_EQ(splits.train->sample_name(2), path("c/data_batch_2.bin[1]"));
  EXPECT_EQ(bytes_of(*splits.train, 2), flat_picture(32, 32, {1, 2, 3}).values);

  spec = {.format = DataFormat::cifar100, .train = {.path = {write("train.bin", record("\5\x63"))}}};
  EXPECT_THAT(classes_of(*open().train), ElementsAre(99));
  write("train.bin", record("\5\x64"));
  EXPECT_THAT(open_refusal(), HasSubstr("train.bin[0]: the label 100 is out of range"));
  write("train.bin", record("\5"));
  EXPECT_THAT(open_refusal(), HasSubstr("truncated, or is cifar10"));
  write("train.bin", "\x80\2}q\1(U");
  EXPECT_THAT(open_refusal(), HasSubstr("pickled"));
}

TEST(ValidationSplit, IsSeededStratifiedAndComplete) {
  std::vector<int> labels(101, 0);
  std::fill_n(labels.begin(), 30, 1);
  labels[100] = 2;
  const auto images = counting<float>(101);
  const auto whole = dataset_in_memory({{1, 1, 1}, images, labels});
  const Splits splits = split_by_sample(whole, 0.2, 1);
  const auto held = classes_of(*splits.val);
  EXPECT_EQ(std::count(held.begin(), held.end(), 0), 14);
  EXPECT_EQ(std::count(held.begin(), held.end(), 1), 6);
  std::multiset<float> seen;
  for (const auto& set : {splits.train, splits.val}) {
    for (int64_t index = 0; index < set->info().samples; ++index) {
      const float original = image_of(*set, index)[0];
      EXPECT_EQ(set->label(index), labels[static_cast<size_t>(original)]);
      seen.insert(original);
    }
  }
  EXPECT_EQ(seen, std::multiset(images.begin(), images.end()));
  EXPECT_EQ(splits.val->info().fingerprint, split_by_sample(whole, 0.2, 1).val->info().fingerprint);
  EXPECT_NE(splits.val->info().fingerprint, split_by_sample(whole, 0.2, 2).val->info().fingerprint);
  EXPECT_THAT(refusal_of([&] { split_by_sample(whole, 0.001, 1); }), HasSubstr("leaves none"));
}

TEST(Synthetic, RepeatsABoundedPool) {
  const auto set = open_splits({.shape = {{3, 224, 224}}, .classes = 1000, .samples = int64_t{1} << 40}, {}).train;
  const int64_t pool = set->info().distinct_images;
  EXPECT_LE(pool * set->info().stored_bytes(), 64 << 20);
  EXPECT_EQ(image_of(*set, 3), image_of(*set, pool + 3));
  EXPECT_EQ(set->label(3), set->label(pool + 3));
  EXPECT_NE(image_of(*set, 3), image_of(*set, 4));
}

TEST_F(Arrays, PredictionKeepsTheOrderOfMixedInputs) {
  const auto gray = [](int level) { return png_bytes(flat_picture(5, 5, {level})); };
  write("folder/b.png", gray(4));
  write("folder/a/z.png", gray(3));
  const auto set = open_inputs({write("x.npy", npy_bytes("|u1", "2, 1, 1", "\1\2")), path("folder"),
                                write("lone.npy", npy_bytes("|u1", "1, 1", "\5")), write("no extension", gray(6))},
                               {{1, 1, 1}});
  ASSERT_EQ(set->info().samples, 6);
  for (int index = 0; index < 6; ++index) EXPECT_THAT(bytes_of(*set, index), ElementsAre(index + 1));
  EXPECT_EQ(set->sample_name(1), path("x.npy[1]"));
  EXPECT_EQ(set->sample_name(2), path("folder/a/z.png"));
  EXPECT_THAT(refusal_of([&] { open_inputs({path("x.npy")}, {{1, 2, 2}}); }), HasSubstr("where [1, 2, 2] is wanted"));
}

}  // namespace
}  // namespace convoy::data
