#include <fmt/core.h>

#include <random>

#include "core/config/scalars.hpp"
#include "core/config/yaml_writer.hpp"
#include "launcher/config/yaml_reader.hpp"
#include "tests/launcher/support.hpp"

namespace convoy::launcher {
namespace {

using namespace config;

Node yaml_tree(std::string_view text) { return read_yaml(text, std::make_shared<Source>(Source{"a.yaml"})); }
std::string yaml_as_line(std::string_view text) { return write_yaml_line(yaml_tree(text)); }
std::string yaml_refusal(std::string_view text) {
  return refusal_of([&] { yaml_tree(text); });
}

TEST(Scalars, ReadsNumbersAsPeopleTypeThem) {
  EXPECT_EQ(parse_integer("011"), 11);
  EXPECT_EQ(parse_integer("+7"), 7);
  EXPECT_EQ(parse_integer("10_000"), 10000);
  EXPECT_EQ(parse_integer("1e4"), 10000);
  EXPECT_EQ(parse_integer("0x10"), 16);
  EXPECT_EQ(parse_real("1e-3"), 0.001);
  EXPECT_EQ(parse_real("5E-4"), 0.0005);
  EXPECT_EQ(parse_real(".5"), 0.5);
  EXPECT_EQ(parse_boolean("YES"), true);
  EXPECT_EQ(parse_boolean("Off"), false);
}

TEST(Scalars, RefusesWhatIsNotQuiteANumber) {
  for (const char* text : {"", "nan", ".nan", "inf", ".inf", "1e999", "0,001", "1 2", "1x", "--1", "+-1", "_1"}) {
    EXPECT_FALSE(parse_real(text)) << text;
    EXPECT_FALSE(parse_integer(text)) << text;
  }
  EXPECT_FALSE(parse_integer("2.5"));
  EXPECT_FALSE(parse_integer("99999999999999999999"));
}

TEST(Yaml, ReadsOrdinarySavingsAlike) {
  using namespace std::string_view_literals;
  for (const std::string_view text :
       {"a: 1\nb: [x]"sv,
        "\xef\xbb\xbf"
        "a: 1\r\nb: [x]\r\n"sv,
        "a: 1\rb: [x]\r"sv, "---\nA: 1\nB:\n- x\n...\n"sv, "a:\t1\t\n\t\n\t# it's: \"odd\nb: ['x'] # isn't it\n---\n"sv,
        R"({"a": 1, "b": ["x"]})"sv,
        "\xff\xfe"
        "a\0:\0 \0"
        "1\0\n\0b\0:\0 \0[\0x\0]\0"sv}) {
    EXPECT_EQ(yaml_as_line(text), "{a: 1, b: [x]}") << text;
  }
}

TEST(Yaml, ReadsFreeText) {
  const std::pair<const char*, const char*> cases[] = {{"a: the - '90s set", "the - '90s set"},
                                                       {"a: one, \"two", "one, \"two"},
                                                       {"a: rock\n  'n roll", "rock 'n roll"},
                                                       {"a: one\ttwo", "one\ttwo"},
                                                       {"a: see:\xc2\xa0this", "see:\xc2\xa0this"},
                                                       {"a: |\n  data:\n  \tmake images", "data:\n\tmake images\n"},
                                                       {"a: >\n  'tis\n  so: yes", "'tis so: yes\n"},
                                                       {"a: |\n  \xc2\xa0x\n  ```", "\xc2\xa0x\n```\n"},
                                                       {"a: \"first\n  second: part\"", "first second: part"},
                                                       {"a: \"number\n  # one\"", "number # one"},
                                                       {"c: {\n\t\"d\": 1\n}\na: 'it''s'", "it's"}};
  for (const auto& [text, value] : cases) {
    for (const std::string rest : {"", "\nb: 'x'\n"}) EXPECT_EQ(yaml_tree(text + rest).find("a")->text, value);
  }
}

TEST(Yaml, MergesAnchorsBelowExplicitKeys) {
  EXPECT_EQ(yaml_as_line("a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {<<: [*a, *b], x: 5}\nd: *a"),
            "{a: {x: 1, y: 2}, b: {y: 3, z: 4}, c: {x: 5, y: 2, z: 4}, d: {x: 1, y: 2}}");
}

TEST(Yaml, NamesTheLineAndTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"a: 1\nb: 2\nA: 3", "a.yaml:3: duplicate key 'A', first given on line 1"},
      {"a:\n\tb: 1", "a.yaml:2: this line is indented with a tab"},
      {"a:\n\xc2\xa0 b: 1", "a.yaml:2: this line has a no-break space"},
      {"a: 1\nb: \"x\nc: 2\n", "a.yaml:2: a quote is opened here"},
      {"a: 'x\nb: 'y'\n", "a.yaml:1: a quote is opened here"},
      {"a: 1\nb: {c: \"x\\\"}\n", "a.yaml:2: a quote is opened here"},
      {"a: \"x\nb: 1\nc: y\"\n", "a.yaml:1: a quote is opened here"},
      {"a: 1\n'b: 2\nc: 'x'\n", "a.yaml:2: a quote is opened here"},
      {"a: 1\n\tb: 1", "a.yaml:2: this line is indented with a tab"},
      {"a:\n  - x\n\t- y", "a.yaml:3: this line is indented with a tab"},
      {"a:\xc2\xa0x\nb: 1", "a.yaml:1: this line has a no-break space"},
      {"a:\n  b:\xc2\xa0x\n", "a.yaml:2: this line has a no-break space"},
      {"a: {b:\xc2\xa0x}", "a.yaml:1: this line has a no-break space"},
      {"a: 1\n---\nb: 2", "a.yaml:3: a second YAML document"},
      {"```yaml\na: 1\n```", "a.yaml:1: this is a Markdown fence"},
      {",", "a.yaml:1: this is not valid YAML"},
      {"a: [1, 2\nb: 3", "this is not valid YAML"},
      {"a: &a [*a]", "a.yaml:1: this alias is inside the value"},
      {"a: *b", "a.yaml:1: this is not valid YAML"},
      {"a: 1\npath: *.tar", "put quotes round a path"},
      {"train: {path: part-{000..146}.tar}", "put quotes round a path"},
      {"path: a\nb: *c", "check the indentation"},
      {"a: !include b", "the tag '!include' is not supported"},
      {"a: {<<: 3}", "'<<' merges keys and values"},
      {std::string("a: 1\n\0b: 2", 10), "a.yaml:2: this is not text"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(yaml_refusal(text), HasSubstr(message));
}

TEST(Yaml, RefusesWhatIsPastItsLimits) {
  std::string bomb = "k0: &k0 [x, x, x, x, x, x, x, x, x]\n", chain = "k0: &k0 [x]\n";
  for (int i = 1; i < 100; ++i) {
    bomb += fmt::format("k{0}: &k{0} [*k{1}, *k{1}, *k{1}, *k{1}, *k{1}, *k{1}, *k{1}, *k{1}]\n", i, i - 1);
    chain += fmt::format("k{0}: &k{0} [*k{1}]\n", i, i - 1);
  }
  EXPECT_THAT(yaml_refusal(bomb), HasSubstr("more than 100000 values"));
  EXPECT_THAT(yaml_refusal(chain), HasSubstr("nested more than 64 deep"));
  EXPECT_THAT(yaml_refusal(std::string(5000, '[')), HasSubstr("nested more than 64 deep"));
  EXPECT_THAT(yaml_refusal(std::string(max_config_bytes + 1, '#')), HasSubstr("larger than a config may be"));
}

TEST(Yaml, WritesAnyStringSoThatItReadsBack) {
  for (const char* text :
       {"plain", "no", "null", "011", "a: b", "a #b", "it's \"so\"", "back\\slash", "*", "[x]", "猫 é"}) {
    Node map;
    map.add("key", string_node(text));
    EXPECT_EQ(yaml_tree(write_yaml(map)).find("key")->text, text);
  }
}

TEST(Yaml, DamagedTextIsReadOrRefusedByName) {
  constexpr std::string_view marks = "\"'[]{},:-#&*!|>?%\\ \n\tx";
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string text(tiny_config);
    for (int i = 0; i < 3; ++i) text[random() % text.size()] = marks[random() % marks.size()];
    EXPECT_THAT(yaml_refusal(text), ::testing::AnyOf("accepted", ::testing::StartsWith("a.yaml:")));
  }
}

}  // namespace
}  // namespace convoy::launcher
