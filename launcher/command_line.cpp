#include "launcher/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"

namespace convoy::launcher {
namespace {

void declare_option(CLI::App& app, const Option& option) {
  if (option.takes == Takes::nothing) {
    app.add_flag(option.name)->description(option.help)->disable_flag_override();
    return;
  }
  CLI::Option* added = app.add_option(option.name)->description(option.help);
  if (option.name.starts_with("--")) {
    added->option_text(option.value_name)->take_all();
  } else {
    added->required();
    // The rest are taken as extras, since CLI11 would read a file name in brackets as a list.
    if (option.takes == Takes::many) app.allow_extras();
  }
}

// A misspelt flag's value is taken for the next word, so CLI11's own complaint would point at the wrong place.
void refuse_unknown_flags(const Command& command, const std::vector<std::string>& words) {
  std::vector<std::string> flags{"--help"};
  for (const Option& option : command.options) {
    if (option.name.starts_with("--")) flags.push_back(option.name);
  }
  for (const std::string& word : words) {
    if (word == "--") return;
    const std::string flag = word.substr(0, word.find('='));
    if (!flag.starts_with("--") || std::ranges::count(flags, flag) > 0) continue;
    std::string cure = base::suggest(flag, flags);
    if (command.name == "train" && flag == "--resume") {
      cure = "the same command resumes an unfinished run";
    } else if (!cure.ends_with('?') && std::ranges::count(flags, "--set") > 0) {
      cure += ". A config's keys are given as in --set train.epochs=3";
    }
    throw base::InputError(fmt::format("convoy {} has no flag {}; {}", command.name, flag, cure));
  }
}

const Command* find_command(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  if (words.empty() || words.front().starts_with('-')) return nullptr;
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == words.front()) return &command;
    names.push_back(command.name);
  }
  throw base::InputError(fmt::format("there is no command '{}'; {}", words[0], base::suggest(words[0], names)));
}

// False once it has printed help or the version.
bool parse_words(CLI::App& app, std::vector<std::string> words) {
  std::ranges::reverse(words);
  try {
    app.parse(words);
    return true;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    throw base::InputError(fmt::format("{}; see '{} --help'", error.what(), app.get_name()));
  }
}

void answer_without_command(const std::vector<Command>& commands, std::vector<std::string> words) {
  CLI::App app("Trains vision models on OpenCL devices, alone or under mpirun.", "convoy");
  app.set_version_flag("--version", fmt::format("convoy {}", base::version()));
  app.footer("Each command has its own --help, with an example.");
  for (const Command& command : commands) app.add_subcommand(command.name, command.summary);
  if (parse_words(app, std::move(words))) throw base::InputError("a command must come first; see 'convoy --help'");
}

}  // namespace

std::optional<Invocation> parse_command_line(const std::vector<Command>& commands, std::vector<std::string> words) {
  const Command* command = find_command(commands, words);
  if (command == nullptr) {
    answer_without_command(commands, std::move(words));
    return std::nullopt;
  }
  words.erase(words.begin());
  refuse_unknown_flags(*command, words);

  CLI::App app(command->summary, "convoy " + command->name);
  app.footer("Example:\n  " + command->example);
  for (const Option& option : command->options) declare_option(app, option);
  if (!parse_words(app, std::move(words))) return std::nullopt;

  std::map<std::string, std::vector<std::string>> given;
  for (const Option& option : command->options) {
    if (const CLI::Option* parsed = app.get_option(option.name); parsed->count() > 0) {
      given[option.name] = parsed->results();
    }
    if (option.takes == Takes::many && !option.name.starts_with("--")) {
      std::ranges::remove_copy(app.remaining(), std::back_inserter(given[option.name]), std::string("--"));
    }
  }
  return Invocation{*command, Arguments(std::move(given))};
}

}  // namespace convoy::launcher
