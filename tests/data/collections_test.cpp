#include <set>

#include "core/data/checks.hpp"
#include "core/data/sources/labels/split.hpp"
#include "core/data/sources/paths.hpp"
#include "tests/data/support/makers.hpp"

namespace convoy::data {
namespace {

std::string level_png(int level, int side = 3) { return png_bytes(flat_picture(side, side + 1, {level})); }

class Folders : public DataFiles {
 protected:
  void SetUp() override {
    write("train/dog/1.JPEG", jpeg_bytes(flat_picture(9, 30, {10})));
    write("train/dog/more/really a png.jpg", level_png(20));
    write("train/Zebra/собака.png", level_png(30, 1));
    write("train/cat/a.png", png_bytes(flat_picture(2, 2, {40 * 257 + 1}), {16}));
    for (const char* clutter : {".DS_Store", "dog/._1.JPEG", "dog/Thumbs.db", "__MACOSX/dog/x.jpg", ".cache/x.jpg"}) {
      write(std::string("train/") + clutter, "clutter");
    }
    spec = {.format = config::DataFormat::folder, .train = {.path = {path("train")}}, .shape = {{3, 1, 1}}};
  }
};

TEST_F(Folders, ClassesAreSubFoldersInByteOrder) {
  std::filesystem::create_directory_symlink(path("train/dog"), path("train/dog/more/loop"));
  const auto set = open().train;
  EXPECT_THAT(set->info().class_names, ElementsAre("Zebra", "cat", "dog"));
  EXPECT_THAT(classes_of(*set), ElementsAre(0, 1, 2, 2));
  EXPECT_THAT(bytes_of(*set, 0), ElementsAre(30, 30, 30));
  EXPECT_EQ(image_of(*set, 1)[0], (40 * 257 + 1) / 65535.0F);
  EXPECT_THAT(bytes_of(*set, 2), ElementsAre(10, 10, 10));
  EXPECT_THAT(bytes_of(*set, 3), ElementsAre(20, 20, 20));
  EXPECT_EQ(messages, "");
}

TEST_F(Folders, SaysWhatIsLeftOut) {
  write("train/loose.png", level_png(0));
  write("train/dog/notes.txt", "");
  std::filesystem::create_directory(path("train/yak"));
  EXPECT_EQ(open().train->info().samples, 4);
  EXPECT_THAT(messages, AllOf(HasSubstr("outside the class folders"), HasSubstr("notes.txt"), HasSubstr("yak")));
}

TEST_F(Folders, AClassThatIsALinkToNowhereIsRefused) {
  std::filesystem::create_symlink("nowhere", path("train/notes.txt"));
  std::filesystem::create_symlink("nowhere", path("train/dog/older"));
  EXPECT_EQ(open().train->info().samples, 4);
  EXPECT_THAT(messages, HasSubstr("dog/older: this link leads nowhere"));
  std::filesystem::create_symlink("nowhere", path("train/007.St. Bernard"));
  EXPECT_THAT(open_refusal(), HasSubstr("007.St. Bernard: this link leads nowhere"));
}

TEST_F(Folders, TransparencyIsReportedOnceUnlessItHidesNothing) {
  write("train/cat/a.png", png_bytes(flat_picture(2, 2, {1, 2, 3, 255})));
  find_bad_samples(*open().train);
  EXPECT_EQ(messages, "");
  for (const char* name : {"train/cat/a.png", "train/cat/b.png"}) write(name, png_bytes(flat_picture(2, 2, {0, 51})));
  find_bad_samples(*open().train);
  EXPECT_THAT(messages, HasSubstr("data.background"));
  EXPECT_EQ(std::ranges::count(messages, '\n'), 1);
  messages.clear();
  spec.background = {255, 0, 255};
  EXPECT_THAT(bytes_of(*open().train, 1), ElementsAre(204, 0, 204));
  EXPECT_EQ(messages, "");
}

TEST_F(Folders, ASplitKeepsLinkedCopiesTogetherUnlessARunBeganOtherwise) {
  spec.val_split = 0.4;
  open();
  EXPECT_EQ(messages, "");
  for (int level = 100; level < 110; ++level) {
    const std::string file = write("train/cat/" + std::to_string(level) + ".png", level_png(level));
    std::filesystem::create_hard_link(file, file + ".hard.png");
    std::filesystem::create_symlink(file, file + ".soft.png");
  }
  const auto files_on_both_sides = [](const Splits& splits) {
    std::set<int> trained, both;
    for (int64_t index = 0; index < splits.train->info().samples; ++index)
      trained.insert(bytes_of(*splits.train, index)[0]);
    for (int64_t index = 0; index < splits.val->info().samples; ++index) {
      if (const int level = bytes_of(*splits.val, index)[0]; trained.contains(level)) both.insert(level);
    }
    return both.size();
  };
  const Splits splits = open();
  EXPECT_EQ(files_on_both_sides(splits), 0U);
  EXPECT_EQ(splits.train->info().samples + splits.val->info().samples, 34);
  EXPECT_THAT(messages, HasSubstr("100.png.hard.png; each file's copies stay on one side"));

  config::DataSpec unsplit = spec;
  unsplit.val_split = 0;
  const uint64_t began_on =
      split_by_sample(open_splits(unsplit, {}).train, 0.4, options().seed).train->info().fingerprint;
  OpenOptions resuming = options();
  resuming.resumes_on = [&](const Dataset& train) { return train.info().fingerprint == began_on; };
  const Splits resumed = open_splits(spec, resuming);
  EXPECT_EQ(resumed.train->info().fingerprint, began_on);
  EXPECT_GT(files_on_both_sides(resumed), 0U);
  EXPECT_THAT(messages, HasSubstr("validation may look too good"));
}

TEST_F(Folders, TooFewFilesToKeepCopiesTogetherDrawAWarning) {
  std::filesystem::remove_all(path("train/dog"));
  std::filesystem::create_symlink("a.png", path("train/cat/copy.png"));
  spec.val_split = 0.4;
  EXPECT_EQ(open().val->info().samples, 1);
  EXPECT_THAT(messages, HasSubstr("copy.png. They can lie on both sides"));
}

TEST_F(Folders, ValidationMapsByName) {
  write("val/dog/a.png", level_png(0));
  spec.val = {.path = {path("val")}};
  EXPECT_THAT(classes_of(*open().val), ElementsAre(2));
  EXPECT_THAT(classes_of(*open_validation(spec, {}, {"ant", "dog", "eel"})), ElementsAre(1));
  EXPECT_THAT(refusal_of([&] { open_validation(spec, {}, {}); }), HasSubstr("'dog' is not one of the model's"));
  write("val/cats/a.png", level_png(0));
  EXPECT_THAT(open_refusal(), AllOf(HasSubstr("val/cats/a.png"), HasSubstr("did you mean 'cat'")));
}

TEST_F(Folders, EveryBadSampleIsListed) {
  write("train/cat/cut.png", level_png(0).substr(0, 50));
  write("train/dog/other.gif", "GIF89a");
  std::filesystem::create_symlink("nowhere", path("train/dog/z.png"));
  const auto bad = find_bad_samples(*open().train);
  ASSERT_EQ(bad.size(), 3);
  EXPECT_THAT(bad[0].message, HasSubstr(path("train/cat/cut.png: the PNG image is truncated")));
  EXPECT_THAT(bad[1].message, HasSubstr("other.gif: is a GIF"));
  EXPECT_THAT(bad[2].message, HasSubstr("z.png: cannot be read"));
}

TEST_F(Folders, ASmallSetIsDecodedOnce) {
  const auto set = open().train;
  const auto first = image_of(*set, 0);
  std::filesystem::remove_all(path("train"));
  EXPECT_EQ(image_of(*set, 0), first);
}

TEST_F(Folders, OtherRanksTakeTheFirstOnesListing) {
  std::string sent;
  const auto first = open_splits(spec, {.once_per_job = [&](const auto& make) { return sent = make(); }}).train;
  std::filesystem::rename(path("train"), path("elsewhere"));
  write("elsewhere/yak/late.png", level_png(0));
  spec.train.path = {path("elsewhere")};
  const auto second = open_splits(spec, {.once_per_job = [&](const auto&) { return sent; }}).train;
  EXPECT_EQ(second->info().fingerprint, first->info().fingerprint);
  EXPECT_EQ(second->info().class_names, first->info().class_names);
  EXPECT_THAT(bytes_of(*second, 3), ElementsAre(20, 20, 20));
}

TEST_F(Folders, RefusesAShapeThatImagesCannotHave) {
  spec.shape = {32, 32, 3};
  EXPECT_THAT(open_refusal(), HasSubstr("[C, H, W]"));
  spec.shape = {3, 32, 32};
  spec.resize = 31;
  EXPECT_THAT(open_refusal(), HasSubstr("data.resize"));
}

using Paths = DataFiles;

TEST_F(Paths, ExpandBracesAndGlobs) {
  const std::vector<std::string> all{write("d [1]/s-09.tar", ""), write("d [1]/s-10.tar", "")};
  write("d [1]/._s-09.tar", "");
  for (const char* pattern : {"d [1]/s-{09..10}.tar", "d [1]/s-{09,10}.tar", "d [1]/*.tar", "*/s-[01]?.tar"}) {
    EXPECT_EQ(expand_paths({path(pattern)}), all);
  }
  EXPECT_THAT(refusal_of([&] { expand_paths({path("d [1]/s-{09..11}.tar")}); }), HasSubstr("s-11.tar: no such file"));
  EXPECT_THAT(refusal_of([&] { expand_paths({all[0], all[0]}); }), HasSubstr("named twice"));
  EXPECT_THAT(refusal_of([&] { expand_paths({"{0..9999}{0..9999}"}); }), HasSubstr("limit"));
}

class Shards : public DataFiles {
 protected:
  void use(const std::string& bytes) {
    spec = {.format = config::DataFormat::tar, .train = {.path = {write("a.tar", bytes)}}, .shape = {{1, 1, 1}}};
  }

  const std::string end = std::string(1024, '\0');
  const std::string image = tar_member("./0.png", level_png(7)), label = tar_member("./0.cls", "11\n");
};

TEST_F(Shards, PairsImagesWithClassesHoweverTheyWerePacked) {
  const std::string key(120, 'k');
  use(tar_member("./", "", '5') + image + tar_member("./._0.png", "clutter") + tar_member("./0.json", "{}") +
      tar_member("@LongLink", key + ".cls", 'L') + tar_member("short", "2") + label +
      tar_member("pax", "134 path=" + key + ".jpg\n", 'x') + tar_member("short", level_png(8)) + end);
  write("b.tar", image + label + tar_member("1.png", "", '1', "./0.png") + tar_member("1.cls", "0") + end);
  spec.train.path = {path("")};
  const auto set = open().train;
  EXPECT_THAT(classes_of(*set), ElementsAre(11, 2, 11, 0));
  EXPECT_THAT(bytes_of(*set, 1), ElementsAre(8));
  EXPECT_THAT(bytes_of(*set, 3), ElementsAre(7));
  EXPECT_EQ(set->sample_name(3), path("b.tar:1.png"));
}

TEST_F(Shards, KeysAndEndingsMayHoldDots) {
  for (const auto& [picture, text] : {std::pair{"{}.rgb.png", "{}.cls"},
                                      {"img.{}.png", "img.{}.cls"},
                                      {"v1.0/img.{}.left.rgb.png", "v1.0/img.{}.cls"},
                                      {"{}.rgb.png", "{}.class.cls"},
                                      {"{}.png", "{}.class.cls"}}) {
    const auto name = [](std::string pattern, const char* key) { return pattern.replace(pattern.find("{}"), 2, key); };
    use(tar_member(name(text, "000"), "4") + tar_member(name(picture, "001"), level_png(1)) +
        tar_member(name(picture, "000"), level_png(0)) + tar_member(name(text, "001"), "2") + end);
    const auto set = open().train;
    EXPECT_THAT(classes_of(*set), ElementsAre(4, 2)) << picture;
    EXPECT_THAT(bytes_of(*set, 1), ElementsAre(1)) << picture;
  }
}

TEST_F(Shards, TheConfigChoosesAmongASamplesImages) {
  use(tar_member("./0.depth.png", level_png(1)) + tar_member("./0.rgb.png", level_png(2)) + label + end);
  EXPECT_THAT(open_refusal(), HasSubstr("data.columns.image"));
  for (const char* ending : {"rgb", "rgb.png"}) {
    spec.columns.image = ending;
    EXPECT_THAT(bytes_of(*open().train, 0), ElementsAre(2));
  }
}

TEST_F(Shards, LabelsMayBeFieldsOfJson) {
  use(image + tar_member("./0.json", R"({"n": 3, "meta": {"kind": "ox"}, "x": 0.5, "gap": null, "box": [1, 2]})") +
      end);
  EXPECT_THAT(open_refusal(), HasSubstr("data.columns.label"));
  spec.columns.label = {"n"};
  EXPECT_THAT(classes_of(*open().train), ElementsAre(3));
  spec.columns.label = {"meta.kind"};
  EXPECT_THAT(open().train->info().class_names, ElementsAre("ox"));
  spec.columns.label = {"x", "n"};
  std::vector<float> target(2);
  open_splits(spec, {.wants_targets = true}).train->read_target(0, target);
  EXPECT_THAT(target, ElementsAre(0.5F, 3));
  for (const auto& [field, cause] :
       {std::pair{"gap", "the label is empty"}, {"box", "not one name"}, {"Meta", "did you mean 'meta'"}}) {
    spec.columns.label = {field};
    EXPECT_THAT(open_refusal(), HasSubstr(cause));
  }
  use(image + tar_member("./0.json", R"({"kind": "\"NaN", "score": NaN, "range": [-Infinity, Infinity]})") + end);
  spec.columns.label = {"kind"};
  EXPECT_THAT(open().train->info().class_names, ElementsAre("\"NaN"));
  spec.columns.label = {"score"};
  EXPECT_THAT(open_refusal(), HasSubstr("the label is empty"));
  use(image + tar_member("./0.json", std::string(2 << 20, '[')) + end);
  spec.columns.label = {"n"};
  EXPECT_THAT(open_refusal(), HasSubstr("beyond the limit"));
}

TEST_F(Shards, NamesWhatIsWrong) {
  const std::pair<std::string, const char*> cases[] = {
      {image + end, "0.png has no .cls"},
      {label + end, "0.cls has no image"},
      {image + label + tar_member("./0.jpg", "") + end, "belong to one sample"},
      {image + tar_member("./0.cls", "-1") + end, "0.png: the label -1"},
      {tar_member("0.png", "", '2', "x") + end, "is a link"},
      {image + label, "is truncated"},
      {image.substr(0, 520), "truncated inside ./0.png"},
      {image + "x" + label + end, "header at byte 1024 is damaged"},
      {gzip_bytes(image + label + end), "gzip"},
      {end, "holds no samples"}};
  for (const auto& [bytes, cause] : cases) {
    use(bytes);
    EXPECT_THAT(open_refusal(), AllOf(HasSubstr(path("a.tar")), HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace convoy::data
