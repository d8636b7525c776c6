// Runs the commands and configs of the README, the manual, --help and configs/, in a scratch copy of the project's
// root where every config is shrunk to one step.

#include <regex>
#include <set>

#include "launcher/commands/table.hpp"
#include "tests/launcher/docs/stand_ins.hpp"
#include "tests/launcher/support.hpp"
#include "tests/support/program.hpp"

namespace convoy::launcher {
namespace {

namespace fs = std::filesystem;

// What each command's output must hold. A group captures the name of a file that it must have written.
const std::map<std::string, std::string> promises{
    {"train", R"(epoch 1/\d+  train_loss \d[^]*saved (\S+/model\.safetensors))"},
    {"bench", "images/s"},
    {"check", R"(\d parameters)"},
    {"preview", R"(saved (\S+\.png))"},
    {"eval", "top-1"},
    {"predict", R"(\.jpg)"},
    {"export", R"(wrote (\S+\.onnx))"},
    {"gradcheck", "Every relative error is under"},
    {"report", R"(saved (\S+\.html))"},
    {"devices", "compute units"},
    {"doctor", "right; chosen"},
    {"tune", "Sites tuned"},
    {"schema", "json-schema.org"}};

// A command runs as written but for these: each training starts afresh, the two searches are kept short, and what the
// tuner finds stays out of the user's cache.
constexpr std::pair<const char*, const char*> rewrites[] = {{"convoy train", "$& --overwrite"},
                                                            {"--self-test", "$& --only plain_add"},
                                                            {R"(--seconds \d+)", "--seconds 1"},
                                                            {"convoy tune", "CONVOY_CACHE_DIR=cache $&"}};

// The fenced blocks of one language in the README and the manual.
std::set<std::string> code_blocks(const std::string& language) {
  std::set<std::string> blocks;
  for (const auto& folder : {testing::source_folder(), testing::source_folder() / "docs"}) {
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (entry.path().extension() != ".md") continue;
      const std::string page = base::read_file(entry), fence = "```" + language + "\n";
      for (size_t at = page.find(fence); at != std::string::npos; at = page.find(fence, at)) {
        at += fence.size();
        blocks.insert(page.substr(at, page.find("```", at) - at));
      }
    }
  }
  return blocks;
}

// Each line that calls `convoy COMMAND`, with that command, unless it goes through Slurm, which needs a cluster.
// Lines that only hand the program's path to a script, and those that build or install, do not call it.
std::map<std::string, std::string> documented_calls() {
  std::set<std::string> scripts = code_blocks("sh");
  for (const Command& command : all_commands()) scripts.insert(command.example);
  const std::regex call(R"((?:^|[ /])convoy ([a-z]+)(?: |$))"), slurm("^(srun|sbatch) ");
  std::map<std::string, std::string> calls;
  for (const std::string& script : scripts) {
    for (const std::string& line : lines_of(std::regex_replace(script, std::regex(R"(\\\n| +#.*)"), ""))) {
      std::smatch found;
      if (std::regex_search(line, found, call) && !std::regex_search(line, slurm)) calls[line] = found[1];
    }
  }
  return calls;
}

// A block that shows only some sections gets the others that a config needs.
std::string completed_config(std::string block) {
  const auto lacks = [&](const std::string& key) { return ("\n" + block).find("\n" + key) == std::string::npos; };
  if (!lacks("extends:")) return block;
  if (lacks("data:")) block += "data: {format: synthetic, shape: [3, 32, 32]}\n";
  if (lacks("model:")) block += "model: {layers: [{conv: {filters: 4, kernel: 3}}, flatten, {dense: {units: 10}}]}\n";
  return block;
}

class Examples : public ::testing::Test {
 protected:
  Examples() {
    fs::copy(testing::source_folder() / "configs", root / "originals");
    fs::create_directory(root / "build");
    fs::create_symlink(testing::convoy_command({}).front(), root / "build/convoy");
  }

  // Leaves its run in runs/, named after the file.
  void train(const fs::path& original) {
    const fs::path config = "configs" / original.filename();
    save(root / config, shrunk_config(original, root / "stand_ins"));
    run("convoy train " + config.string(), "train");
  }

  void run(std::string line, const std::string& command) {
    SCOPED_TRACE(line);
    for (const auto& [pattern, replacement] : rewrites)
      line = std::regex_replace(line, std::regex(pattern), replacement);
    testing::ProgramResult result = testing::Program({"sh", "-c", line}, shell_options()).wait();
    ASSERT_EQ(result.status, 0) << result.err;
    std::smatch found;
    if (std::regex_search(line, found, std::regex(R"( > (\S+)$)"))) result.out = base::read_file(root / found.str(1));
    ASSERT_TRUE(std::regex_search(result.out, found, std::regex(promises.at(command)))) << result.out;
    if (found.size() > 1) {
      EXPECT_GT(fs::file_size(root / found.str(1)), 0U);
    }
  }

  testing::ScratchFolder root;

 private:
  testing::ProgramOptions shell_options() const {
    testing::ProgramOptions options{.environment = testing::mpirun_variables(), .folder = root.path()};
    options.environment["PATH"] = (root / "build").string() + ":" + std::getenv("PATH");
    return options;
  }
};

TEST_F(Examples, EveryShippedConfigTrainsAndEveryCommandRuns) {
  // Some commands read the runs that these leave.
  const std::set<fs::path> shipped(fs::directory_iterator(root / "originals"), {});
  for (const fs::path& config : shipped) train(config);
  for (const char* photo : {"shirt.jpg", "wardrobe/coat.jpg"}) save_photo(root / photo);

  std::set<std::string> commands;
  for (const auto& [line, command] : documented_calls()) {
    run(line, command);
    commands.insert(command);
  }
  EXPECT_EQ(commands.size(), all_commands().size());
}

TEST_F(Examples, EveryConfigInTheDocsTrains) {
  int count = 0;
  for (const std::string& block : code_blocks("yaml")) {
    SCOPED_TRACE(block);
    train(save(root / "originals" / ("block" + std::to_string(++count) + ".yaml"), completed_config(block)));
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace convoy::launcher
