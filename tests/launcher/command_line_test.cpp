#include "launcher/command_line.hpp"

#include "core/base/text.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "tests/launcher/support.hpp"
#include "tests/support/program.hpp"

namespace convoy::launcher {
namespace {

std::string usage_refusal(const std::vector<std::string>& words) {
  return refusal_of([&] { parse_command_line(all_commands(), words); });
}

TEST(CommandLine, FlagsGoBeforeOrAfterTheConfig) {
  const auto call = parse_command_line(
      all_commands(), {"train", "--set", "a=[1, 2]", "--overwrite", "c.yaml", "--set=b=x,y", "--output", "o"});
  EXPECT_EQ(call->arguments.text("CONFIG"), "c.yaml");
  EXPECT_EQ(call->arguments.text("--output"), "o");
  EXPECT_THAT(call->arguments.texts("--set"), ::testing::ElementsAre("a=[1, 2]", "b=x,y"));
  EXPECT_TRUE(call->arguments.has("--overwrite"));
}

TEST(CommandLine, InputsKeepTheirOrderAndSpelling) {
  const auto call =
      parse_command_line(all_commands(), {"predict", "m", "b.png", "--json", "[a,b]", "b.png", "++", "a b.png"});
  EXPECT_THAT(call->arguments.texts("INPUT"), ::testing::ElementsAre("b.png", "[a,b]", "b.png", "++", "a b.png"));
}

TEST(CommandLine, BadUsageSuggestsTheCure) {
  EXPECT_THAT(usage_refusal({}), HasSubstr("convoy --help"));
  EXPECT_THAT(usage_refusal({"trian"}), HasSubstr("did you mean 'train'?"));
  EXPECT_THAT(usage_refusal({"train", "--outptu", "x", "c.yaml"}), HasSubstr("did you mean '--output'?"));
  EXPECT_THAT(usage_refusal({"train"}), HasSubstr("CONFIG is required"));
  EXPECT_THAT(usage_refusal({"train", "a.yaml", "b.yaml"}), HasSubstr("b.yaml"));
  EXPECT_THAT(
      refusal_of([] {
        parse_command_line(all_commands(), {"bench", "a.yaml", "--steps", "0"})->arguments.positive_integer("--steps");
      }),
      HasSubstr("above 0"));
}

TEST(CommandLine, EveryCommandHasHelpWithAnExample) {
  const std::string overview = testing::run_convoy({"--help"}).out;
  for (const Command& command : all_commands()) {
    const testing::ProgramResult help = testing::run_convoy({command.name, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(command.example, HasSubstr("convoy " + command.name));
    EXPECT_THAT(help.out, HasSubstr(command.example));
    EXPECT_THAT(overview, HasSubstr(command.name));
  }
  EXPECT_THAT(testing::run_convoy({"--version"}).out, ::testing::MatchesRegex("convoy [0-9.]+\n"));
}

TEST(CommandLine, LostOutputIsAFailure) {
  const std::string program = testing::convoy_command({}).front();
  EXPECT_EQ(testing::Program({"/bin/sh", "-c", R"("$0" schema >/dev/full)", program}).wait().status, 1);
}

TEST(Console, FormatsForPeople) {
  EXPECT_EQ(base::format_count(1234567), "1,234,567");
  EXPECT_EQ(base::format_count(-123), "-123");
  EXPECT_EQ(format_duration(3847), "1:04:07");
  EXPECT_EQ(format_table({{"name", "n"}, {"é", "100"}}, "lr"), "name    n\né     100");
  EXPECT_EQ(format_table({{"a\nb\x1b", "c"}}, "ll"), "a?b?  c");
}

}  // namespace
}  // namespace convoy::launcher
