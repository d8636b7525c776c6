#include "core/base/encoding.hpp"
#include "tests/data/support/makers.hpp"

namespace convoy::data {
namespace {

class ClassLabels : public DataFiles {
 protected:
  ClassLabels() { spec = {.format = config::DataFormat::csv, .shape = {{1, 1, 1}}}; }

  config::SplitSpec table(const std::string& name, const std::vector<std::string>& labels) const {
    std::string text = "path,label\n";
    for (const std::string& label : labels) text += "a.jpg," + label + "\n";
    return {.path = {write(name, text)}};
  }

  std::shared_ptr<const Dataset> open_labels(const std::vector<std::string>& labels) {
    messages.clear();
    spec.train = table("t.csv", labels);
    return open().train;
  }
};

TEST_F(ClassLabels, SpacesAndAccentsDoNotSplitAClass) {
  for (const std::string space : {"\u00a0", "\u202f", "\u2003", "\u3000", "\u200b", "\ufeff", "\u2028"}) {
    const auto set = open_labels({"ox", space + "caf\u00e9", "cafe\u0301" + space, "ox" + space});
    EXPECT_THAT(set->info().class_names, ElementsAre("caf\u00e9", "ox"));
    EXPECT_THAT(classes_of(*set), ElementsAre(1, 0, 0, 1));
    EXPECT_EQ(messages, "");
    EXPECT_THAT(classes_of(*open_labels({"3" + space, "10"})), ElementsAre(3, 10));
    EXPECT_THAT(refusal_of([&] { open_labels({"ox", space}); }), HasSubstr("t.csv:3: "));
  }
}

TEST_F(ClassLabels, ANameThatIsSpeltOneWayKeepsItsSpellingAndPlace) {
  spec.val = table("v.csv", {"\u00e9lan", "fox\u2009"});
  EXPECT_THAT(open_labels({"fox", "e\u0301lan"})->info().class_names, ElementsAre("e\u0301lan", "fox"));
  EXPECT_THAT(classes_of(*open().val), ElementsAre(0, 1));
  EXPECT_THAT(classes_of(*open_validation(spec, {}, {"e\u0301lan", "fox", "\u00e9lan"})), ElementsAre(2, 1));
}

TEST_F(ClassLabels, AModelThatTookANumberWithASpaceForANameKeepsIt) {
  spec.val = table("v.csv", {"2", "1\u2003", "1"});
  EXPECT_THAT(classes_of(*open_validation(spec, {}, {"1", "1\u2003", "2"})), ElementsAre(2, 1, 0));
}

TEST_F(ClassLabels, MarksOfMissingValuesAreRefusedUnlessListed) {
  for (const char* mark : {"#N/A", "nan", "NaN", "<NA>", "#DIV/0!", "#WERT!", "\\N"}) {
    spec.class_names = {};
    EXPECT_THAT(refusal_of([&] {
                  open_labels({"ox", mark});
                }),
                AllOf(HasSubstr("t.csv:3: "), HasSubstr("data.class_names")));
    spec.val = spec.train;
    EXPECT_THAT(classes_of(*open_validation(spec, {}, {mark, "ox"})), ElementsAre(1, 0));
    spec.val.reset();
    spec.class_names = {"ox", mark};
    EXPECT_THAT(classes_of(*open().train), ElementsAre(0, 1));
    EXPECT_EQ(messages, "");
  }
}

TEST_F(ClassLabels, MarksThatMayBeNamesDrawAWarning) {
  for (const std::string name : {"NA", "None", "Nan", "(null)", "?", "-", "--", "#ff0000", "#1", "nana"}) {
    EXPECT_EQ(open_labels({"EU", name})->info().classes, 2);
    EXPECT_EQ(messages.empty(), name[0] == '#' || name == "nana") << name;
  }
  open_labels({"x", "-", "?"});
  EXPECT_EQ(messages, "");
}

TEST_F(ClassLabels, AResumedRunKeepsTheClassesThatItStartedWith) {
  const std::vector<std::string> names{"#N/A", "ox", "ox\u202f"};
  spec.class_names = names;
  const uint64_t started_on = open_labels({"ox", "ox\u202f", "#N/A"})->info().fingerprint;
  spec.class_names = {};
  const auto resumes_on = [&](const Dataset& train) { return train.info().fingerprint == started_on; };
  EXPECT_EQ(open_splits(spec, {.resumes_on = resumes_on}).train->info().class_names, names);
  table("t.csv", {"ox", "#N/A"});
  EXPECT_THAT(refusal_of([&] { open_splits(spec, {.resumes_on = resumes_on}); }), HasSubstr("missing value"));
}

TEST_F(ClassLabels, ListedClassesGiveTheOrder) {
  spec.class_names = {"ox", "eel", "cat"};
  EXPECT_THAT(classes_of(*open_labels({"cat", "ox"})), ElementsAre(2, 0));
  EXPECT_EQ(open_labels({"1", "0"})->info().class_names, spec.class_names);
  spec.val = spec.train;
  EXPECT_THAT(classes_of(*open_validation(spec, {}, {"cat", "ox", "eel"})), ElementsAre(2, 1));
  EXPECT_THAT(classes_of(*open_validation(spec, {}, {})), ElementsAre(1, 0));
  spec.val.reset();
  EXPECT_THAT(refusal_of([&] { open_labels({"cat", "yak"}); }), HasSubstr("'yak' is not one of data.class_names"));
  spec.class_names = {"1", "-1"};
  EXPECT_THAT(classes_of(*open_labels({"-1", "1"})), ElementsAre(1, 0));
  spec.class_names = {"ox", "ox"};
  EXPECT_THAT(open_refusal(), HasSubstr("listed twice"));
}

TEST_F(ClassLabels, HugeGapsDrawAWarning) {
  open_labels({"1", "3", "8"});
  EXPECT_EQ(messages, "");
  EXPECT_EQ(open_labels({"10", "20", "5000"})->info().classes, 5001);
  EXPECT_THAT(messages, HasSubstr("4998 of them have no training sample"));
  spec.class_names = {"10", "20", "5000"};
  EXPECT_THAT(classes_of(*open_labels({"5000", "10"})), ElementsAre(2, 0));
  EXPECT_EQ(messages, "");
}

TEST(Encoding, GoesByTheMarkThenUtf8ThenWindows1252) {
  using namespace std::string_view_literals;
  EXPECT_EQ(base::to_utf8("\xef\xbb\xbf\u00e9"), "\u00e9");
  EXPECT_EQ(base::to_utf8("\xff\xfe\xe9\0\x3d\xd8\x00\xde"sv), "\u00e9\U0001f600");
  EXPECT_EQ(base::to_utf8("\xfe\xff\xd8\x3d\0z\xd8\x3d!"sv), "\ufffdz\ufffd");
  EXPECT_EQ(base::to_utf8("\xe9\x80\x81z"), "\u9001z");
  EXPECT_EQ(base::to_utf8("\xe9 \x80\x81"), "\u00e9 \u20ac\ufffd");
  EXPECT_EQ(base::to_utf8(std::string(9000, '\xe9')).size(), 18000);
}

}  // namespace
}  // namespace convoy::data
