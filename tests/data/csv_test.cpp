#include "core/data/checks.hpp"
#include "tests/data/support/makers.hpp"

namespace convoy::data {
namespace {

class Csv : public DataFiles {
 protected:
  void use(const std::string& text) {
    spec = {.format = config::DataFormat::csv, .train = {.path = {write("t.csv", text)}}, .shape = {{1, 2, 2}}};
  }

  void SetUp() override {
    write("img/a, b.png", png_bytes(flat_picture(2, 2, {5})));
    write("img/é.PNG", png_bytes(flat_picture(3, 3, {6})));
  }
};

std::string as_utf16(std::u16string_view text) { return raw_bytes(std::vector(text.begin(), text.end())); }

TEST_F(Csv, RowsOfPixelsReadTheSameHoweverTheyWereSaved) {
  const std::string plain = "label,p1,p2,p3,p4\n11,0,1,2,255\n0,9,8,7,6\n";
  const std::string savings[] = {plain,
                                 gzip_bytes(plain),
                                 "11,0,1,2,255\r0,9,8,7,6",
                                 "\xef\xbb\xbfLABEL,p1,p2,p3,p4\r\n011,0,1,2,255\r\n\r\n0,9,8,7,6\r\n,,,,\r\n",
                                 "sep=;\nDigits, 2024\n\nlabel;p1;p2;p3;p4\n11,0;0,0;1,0;2,0;255,0\n0;9;8;7;6\n",
                                 "p1\tp2\tp3\tp4\tClass\n0\t1\t2\t255\t11\n9\t8\t7\t6\t0\n",
                                 "p1,p2,p3,p4,sign\n0,1,2,255,11\n9,8,7,6,0\n",
                                 ",label,0,1,2,3\n0,11,0,1,2,255\n1,0,9,8,7,6\n",
                                 "0,1,2,3,label\n0,1,2,255,11\n9,8,7,6,0\n",
                                 "P4,p3,p2,p1,Usage,label\n255,2,1,0,a,11\n6,7,8,9,b,0\n",
                                 "Id,p1,p2,p3,p4,label\n7,0,1,2,255,11\n8,9,8,7,6,0\n",
                                 "\"11\", \"0\" , 1 ,2,2.55e+02,\n0,9,8,7,6,\n",
                                 "label,p1,p2,p3,p4\n11,0,1,2,255\nlabel,p1,p2,p3,p4\n0,9,8,7,6\n",
                                 "# label a b c d\n1.1e+01 0 1  2 255\n0 9 8 7 6\n",
                                 "pixels,label\n0 1 2 255,11\n\"[9, 8, 7, 6]\",0\n",
                                 "\"My\" 5\" digits\n11,0,1,2,255\n0,9,8,7,6\n",
                                 as_utf16(u"\ufefflabel\ta\tb\tc\td\n11\t0\t1\t2\t255\n0\t9\t8\t7\t6\n")};
  for (const std::string& text : savings) {
    SCOPED_TRACE(text);
    use(text);
    const auto set = open().train;
    ASSERT_THAT(classes_of(*set), ElementsAre(11, 0));
    EXPECT_THAT(bytes_of(*set, 0), ElementsAre(0, 1, 2, 255));
    EXPECT_THAT(bytes_of(*set, 1), ElementsAre(9, 8, 7, 6));
  }
}

TEST_F(Csv, TheColumnNumbersOfPandasAreNoSample) {
  for (const char* text :
       {"0,1,2,3,4,5,6,7,8,9\n4,9,8,7,6,5,4,3,2,1\n", ",0,1,2,3,4,5,6,7,8,9\n0,4,9,8,7,6,5,4,3,2,1\n"}) {
    use(text);
    spec.shape = {1, 3, 3};
    const auto set = open().train;
    ASSERT_THAT(classes_of(*set), ElementsAre(4)) << text;
    EXPECT_THAT(bytes_of(*set, 0), ElementsAre(9, 8, 7, 6, 5, 4, 3, 2, 1));
  }
}

TEST_F(Csv, ListsOfFilesReadTheSameHoweverTheyWereSaved) {
  const std::string savings[] = {
      "path,label\n\"img/a, b.png\",\"ox, \"\"old\"\"\"\nimg/é.PNG,cat\n",
      "img/a, b.png;ox, \"old\"\nimg/é.PNG;cat",
      ("My pictures;;\r\n;;\r\nClass Name;Note;File\r\nox, \"old\";\"two\nlines\";img\\a, b.png\r\n"
       "cat\xa0;;img\\\xe9.PNG\r\n"),
      "img/a, b.png  \"ox, \"\"old\"\"\"\nimg/é.PNG cat\n",
      "\"img/a,\" b.png;ox, \"old\";\nimg/é.PNG;cat",
      "id;picture;animal\n7;img/a, b;ox, \"old\"\n8;img/é;cat\n",
      "\tpicture\tanimal\n0\timg/a, b.png\tox, \"old\"\n1\t" + path("img/é.PNG") + "\tcat\n"};
  for (const std::string& text : savings) {
    SCOPED_TRACE(text);
    use(text);
    const auto set = open().train;
    EXPECT_THAT(set->info().class_names, ElementsAre("cat", "ox, \"old\""));
    ASSERT_THAT(classes_of(*set), ElementsAre(1, 0));
    EXPECT_EQ(bytes_of(*set, 0)[0], 5);
    EXPECT_EQ(bytes_of(*set, 1)[0], 6);
  }
}

TEST_F(Csv, FractionsAreTakenAsTheyAre) {
  use("0,5;1e-3;0,25;-1;2\n");
  std::vector<float> target(1);
  open().train->read_target(0, target);
  EXPECT_THAT(target, ElementsAre(0.5F));
  EXPECT_THAT(image_of(*open().train, 0), ElementsAre(1e-3F, 0.25F, -1, 2));
  use("1,0.0,1.0,1.0,0.0\n");
  EXPECT_THAT(image_of(*open().train, 0), ElementsAre(0, 1, 1, 0));
}

TEST_F(Csv, WholeNumbersAreTargetsWhereThoseAreWanted) {
  use("path,label\nimg/é.PNG,31\nimg/é.PNG,-4\n");
  const auto set = open_splits(spec, {.wants_targets = true}).train;
  std::vector<float> target(1);
  set->read_target(1, target);
  EXPECT_EQ(set->info().classes, 0);
  EXPECT_THAT(target, ElementsAre(-4));
}

TEST_F(Csv, ChannelsFollowTheLayout) {
  use("0,1,2,3,4\n");
  spec.shape = {2, 1, 2};
  EXPECT_THAT(bytes_of(*open().train, 0), ElementsAre(1, 3, 2, 4));
  spec.layout = config::ArrayLayout::nhwc;
  EXPECT_THAT(bytes_of(*open().train, 0), ElementsAre(1, 2, 3, 4));
}

TEST_F(Csv, NamesTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"1,1,2,3,4\n\n1,1,2,3\n", "t.csv:3: this row has 4 values"},
      {"1,1,2,3\n1,1,2,3,4\n", "t.csv:1: the table has 4 columns"},
      {"1,1\n1,1,2,3,4\n", "t.csv:1: this row has 2 values"},
      {"1,1,2,x,4\n1,1,2,3,4\n", "t.csv:1: 'x' in column 4"},
      {"1,1,2,3,4\n1,nan,2,3,4\n", "t.csv:2: 'nan' in column 2"},
      {"1,1,2,3,4\n1,1,256,3,4\n", "t.csv:2: '256' in column 3 is out of range"},
      {"1,1,2,3,4\n-1,1,2,3,4\n", "t.csv:2: the label -1 is out of range"},
      {"1,1,2,3,4\n,1,2,3,4\n", "t.csv:2: the label is empty"},
      {"1,1,2,3,4\n#N/A,1,2,3,4\n", "t.csv:2: the label '#N/A' is not a number"},
      {"p1,p2,p3,p4\n1,2,3,4\n", "t.csv:2: the table has 4 columns"},
      {"a.jpg,cat\nb.jpg,big, old dog\n", "t.csv:2: this row has 3 values"},
      {"a.jpg,cat\n\"b.jpg,dog\nc.jpg,dog\n", "t.csv:2: a quote opens"},
      {"a.jpg,cat\nb.jpg,\"dog\nc.jpg,\"dog\n", "t.csv:2: a quoted value runs over"},
      {"a.jpg\nb.jpg,dog\n", "t.csv:1: this row has 1 values"},
      {"a.jpg,cat,3\n", "head the right one 'label'"},
      {"1 1 2 3 4\n#N/A 1 2 3 4\n", "t.csv:2: the label '#N/A'"},
      {"0,,,,\n1,1,2,3,4\n", "t.csv:1: this row has 1 values"},
      {"cat,1\ndog,5,6,7,8\n", "t.csv:1: this row has 2 values"},
      {"0,1,2?\n1,5,6,7,8\n", "t.csv:1: the table has 3 columns"},
      {",dog\na.jpg,cat\n", "t.csv:1: the path is empty"},
      {"id,path,species\n0,a.jpg,\n1,b.jpg,cat\n", "t.csv:2: this row has 2 values"},
      {"width,path,species\n9,a.jpg,\n9,b.jpg,cat\n", "('width', 'species')"},
      {"id,path\n0,a.jpg\n1,b.jpg\n", "only the column 'id'"},
      {"id,p1,p2,p3,p4\n0,1,2,3,4\n1,1,2,3,4\n", "only the column 'id'"},
      {"path,class_0,class_1\na.jpg,0,1\n", "data.columns.label"},
      {"label,pixels\n0,1 2 3 4\n1,1 2 3\n", "t.csv:3: column 2 holds 3 values"},
      {"id,label\nf3a,cat\n", "root"},
      {"path,label\n", "no row near its top"},
      {"PK\3\4", "zip archive"}};
  for (const auto& [text, cause] : cases) {
    use(text);
    EXPECT_THAT(open_refusal(), HasSubstr(cause)) << text;
  }
}

TEST_F(Csv, WarnsOfClassesThatLookAlike) {
  for (const std::string other : {"CAFé", "café.", "ｃａｆé", "cake"}) {
    messages.clear();
    use("a.jpg,café\nb.jpg," + other);
    EXPECT_EQ(open().train->info().classes, 2);
    EXPECT_EQ(messages.find("look alike") != std::string::npos, other != "cake") << other;
  }
}

TEST_F(Csv, NamesMayLieInARootAndLackTheirExtension) {
  for (const int id : {1, 2, 10}) write("train/" + std::to_string(id) + ".png", png_bytes(flat_picture(2, 2, {id})));
  for (const char* text : {"id,label\n10,2\n1,2\n", "label,image_id\n2,10\n2,1\n", "2,10\n2,1\n", "10 2\n1.png 2\n",
                           "/10.png 2\n/1 2\n"}) {
    use(text);
    spec.train.root = path("train");
    const auto set = open().train;
    ASSERT_THAT(classes_of(*set), ElementsAre(2, 2)) << text;
    EXPECT_EQ(bytes_of(*set, 0)[0], 10) << text;
  }
  write("train/10.jpg", "");
  write("t.csv", "10,2\n1,2\n");
  EXPECT_THAT(open_refusal(), HasSubstr("t.csv:1: '10' could be 10.jpg or 10.png"));
  use("id,label\n10,2\n");
  spec.train.root = path("img");
  EXPECT_THAT(open_refusal(), HasSubstr("an image in " + path("img")));
  spec.train.root = path("gone");
  EXPECT_THAT(open_refusal(), HasSubstr("data.train.root"));
}

TEST_F(Csv, AFileIsFoundWhateverItsAccentsAndTheSpacesAroundItsName) {
  write("the\u0301/cre\u0300me.png", png_bytes(flat_picture(2, 2, {7})));
  write("img/e\u0301.png", png_bytes(flat_picture(2, 2, {8})));
  const std::pair<std::string, int> cases[] = {{"th\u00e9/cr\u00e8me.png", 7},
                                               {"\u3000th\u00e9/cr\u00e8me", 7},
                                               {"img/e\u0301.PNG\u2003", 6},
                                               {"img/e\u0301", 8},
                                               {"img/\u00e9", 6}};
  for (const auto& [name, level] : cases) {
    use("path,label\n" + name + ",1\n");
    EXPECT_EQ(bytes_of(*open().train, 0)[0], level) << name;
  }
}

TEST_F(Csv, TheConfigNamesTheColumns) {
  use("Export\nlabel;Kind;mask;photo;x;y\n9;cat;no.png;img/é.PNG;0,5;2\n9;ox;no.png;img/a, b;1;-3\n");
  spec.columns = {"photo", {"kind"}};
  EXPECT_THAT(open().train->info().class_names, ElementsAre("cat", "ox"));
  EXPECT_EQ(bytes_of(*open().train, 1)[0], 5);
  spec.columns.label = {"y", "x"};
  std::vector<float> target(2);
  open_splits(spec, {.wants_targets = true}).train->read_target(0, target);
  EXPECT_THAT(target, ElementsAre(2, 0.5F));
  EXPECT_EQ(messages, "");
  spec.columns.label = {"kinds"};
  EXPECT_THAT(open_refusal(),
              HasSubstr("t.csv:2: 'kinds' of data.columns.label is not in this header; did you mean 'Kind'"));
}

TEST_F(Csv, OneHotColumnsAreClassesInTheOrderGiven) {
  for (const char* text : {"path,ox,cat,eel\na.jpg,1,,\nb.jpg,0.0,0.0,1.0\nc.jpg,False,True,False\n",
                           "ox,cat,eel,a,b,c,d\n1,0,0,9,9,9,9\n0,0,1,9,9,9,9\n0,1,0,9,9,9,9\n"}) {
    use(text);
    spec.columns.label = {"eel", "ox", "cat"};
    EXPECT_THAT(open().train->info().class_names, ElementsAre("eel", "ox", "cat"));
    EXPECT_THAT(classes_of(*open().train), ElementsAre(1, 0, 2));
  }
  spec.columns.label = {"eel", "ox"};
  write("t.csv", "path,ox,eel\na.jpg,1,0\nb.jpg,1,1\n");
  EXPECT_THAT(open_refusal(), HasSubstr("t.csv:3: these labels are not one 1 among 0s"));
}

TEST_F(Csv, ARowThatIsLeftOutIsNamed) {
  use("exported, 2024\n1,1,2,3,4\n0,1,2,3,4\n");
  EXPECT_EQ(open().train->info().samples, 2);
  EXPECT_THAT(messages, HasSubstr("t.csv:1: this row is taken as a title"));
}

TEST_F(Csv, AMissingFileIsABadSampleWithItsLine) {
  use("path,label\nimg/gone,0\nimg/é.PNG,1\n");
  const auto bad = find_bad_samples(*open().train);
  ASSERT_EQ(bad.size(), 1);
  EXPECT_THAT(bad[0].message, HasSubstr("t.csv:2: " + path("img/gone")));
}

TEST_F(Csv, ANumberIsANameAmongNumberedFolders) {
  use("10,1,2,3,4\n2,1,2,3,4\n");
  spec.val = spec.train;
  EXPECT_THAT(classes_of(*open_validation(spec, {}, {"1", "10", "2"})), ElementsAre(1, 2));
  EXPECT_THAT(classes_of(*open_validation(spec, {}, {})), ElementsAre(10, 2));
  EXPECT_THAT(refusal_of([&] { open_validation(spec, {}, {"a", "b", "c"}); }), HasSubstr("t.csv:1: its class '10'"));
}

}  // namespace
}  // namespace convoy::data
