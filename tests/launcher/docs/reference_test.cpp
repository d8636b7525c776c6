#include "launcher/commands/table.hpp"
#include "launcher/config/layer_keys.hpp"
#include "tests/launcher/support.hpp"

namespace convoy::launcher {
namespace {

void expect_documented(const std::vector<config::Key>& keys, const std::string& page) {
  for (const config::Key& key : keys) {
    EXPECT_NE(page.find("`" + key.name + "`"), std::string::npos) << key.name;
    expect_documented(key.field.keys, page);
  }
}

TEST(Docs, EveryKeyCommandAndFlagIsDocumented) {
  config::Experiment experiment;
  expect_documented(config::experiment_field(experiment, layer_catalog()).keys,
                    base::read_file(testing::source_folder() / "docs/config.md"));
  const std::string page = base::read_file(testing::source_folder() / "docs/commands.md");
  for (const Command& command : all_commands()) {
    EXPECT_NE(page.find("convoy " + command.name), std::string::npos) << command.name;
    for (const Option& option : command.options) EXPECT_NE(page.find(option.name), std::string::npos) << option.name;
  }
}

}  // namespace
}  // namespace convoy::launcher
