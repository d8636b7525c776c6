#include <wordexp.h>

#include "launcher/command_line.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/config/keys.hpp"
#include "launcher/config/load.hpp"
#include "tests/launcher/support.hpp"

namespace convoy::launcher {
namespace {

// The fenced blocks of one language in the README and the manual.
std::vector<std::string> code_blocks(const std::string& language) {
  std::vector<std::string> blocks;
  for (const auto& folder : {testing::source_folder(), testing::source_folder() / "docs"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() != ".md") continue;
      const std::string page = base::read_file(entry), fence = "```" + language + "\n";
      for (size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
        at += fence.size();
        blocks.push_back(page.substr(at, page.find("```", at) - at));
      }
    }
  }
  return blocks;
}

// The words after the program's name, up to a comment, a pipe or a redirection. Empty if it is not run.
std::vector<std::string> convoy_words(std::string line) {
  for (const char* end : {" #", " |", " >", " 2>", " &", ";"}) line = line.substr(0, line.find(end));
  wordexp_t expanded{};
  if (line.starts_with('#') || wordexp(line.c_str(), &expanded, WRDE_NOCMD) != 0) return {};
  std::vector<std::string> words(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
  wordfree(&expanded);
  const auto program = std::ranges::find_if(
      words, [](const std::string& word) { return word == "convoy" || word.ends_with("/convoy"); });
  if (program == words.end() || program + 1 == words.end() || program[1].starts_with('-')) return {};
  const bool given_to_a_script = program != words.begin() && is_regular_file(testing::source_folder() / program[-1]);
  if (given_to_a_script) return {};
  return {program + 1, words.end()};
}

void check_documented_command(const std::vector<std::string>& words) {
  const auto call = parse_command_line(all_commands(), words);
  if (call && call->arguments.text("CONFIG").starts_with("configs/")) {
    ConfigFile(testing::source_folder() / call->arguments.text("CONFIG"), call->arguments.texts("--set"));
  }
}

TEST(Docs, CommandsParseAndTheirConfigsLoad) {
  std::vector<std::string> scripts = code_blocks("sh");
  for (const Command& command : all_commands()) scripts.push_back(command.example);
  size_t checked = 0;
  for (std::string& script : scripts) {
    for (size_t at = 0; (at = script.find("\\\n")) != std::string::npos;) script.erase(at, 2);
    for (const std::string& line : lines_of(script)) {
      const std::vector<std::string> words = convoy_words(line);
      if (words.empty()) continue;
      EXPECT_EQ(refusal_of([&] { check_documented_command(words); }), "accepted") << line;
      ++checked;
    }
  }
  EXPECT_GT(checked, all_commands().size());
}

TEST(Docs, ConfigsLoad) {
  const testing::ScratchFolder folder;
  std::filesystem::copy(testing::source_folder() / "configs", folder.path());
  save(folder / "rest.yaml", "data: {format: synthetic}\nmodel: {preset: resnet9}");
  const std::vector<std::string> blocks = code_blocks("yaml");
  EXPECT_FALSE(blocks.empty());
  for (const std::string& block : blocks) {
    const std::string whole = block.find("extends:") == std::string::npos ? "extends: rest.yaml\n" + block : block;
    EXPECT_EQ(refusal_of([&] { ConfigFile{save(folder / "block.yaml", whole)}; }), "accepted") << block;
  }
}

void expect_documented(const std::vector<Key>& keys, const std::string& page) {
  for (const Key& key : keys) {
    EXPECT_NE(page.find("`" + key.name + "`"), std::string::npos) << key.name;
    expect_documented(key.field.keys, page);
  }
}

TEST(Docs, EveryKeyCommandAndFlagIsDocumented) {
  config::Experiment experiment;
  expect_documented(experiment_field(experiment).keys, base::read_file(testing::source_folder() / "docs/config.md"));
  const std::string page = base::read_file(testing::source_folder() / "docs/commands.md");
  for (const Command& command : all_commands()) {
    EXPECT_NE(page.find("convoy " + command.name), std::string::npos) << command.name;
    for (const Option& option : command.options) EXPECT_NE(page.find(option.name), std::string::npos) << option.name;
  }
}

}  // namespace
}  // namespace convoy::launcher
