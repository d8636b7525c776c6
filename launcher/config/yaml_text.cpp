#include "launcher/config/yaml_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/encoding.hpp"
#include "core/base/text.hpp"

namespace convoy::launcher {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr std::string_view no_break_space = "\xc2\xa0", colon_and_no_break_space = ":\xc2\xa0";
constexpr std::string_view open_quote = "a quote is opened here and not closed";
constexpr std::string_view odd_space_cure =
    "this line has a no-break space, as text copied from a web page may; type a plain space";

// yaml-cpp lets an open quote run to the end of the file. This last comment then shows in the quoted text.
constexpr std::string_view end_mark = "#\x01";

// yaml-cpp takes a NUL or a Ctrl-D for the end of the file.
bool is_control_character(unsigned char byte) { return byte < ' ' && byte != '\t'; }

size_t indentation(std::string_view line) { return std::min(line.find_first_not_of(" \t"), line.size()); }

// yaml-cpp refuses tabs in a line that holds nothing or a comment. What looks like one may end a quoted text, though.
std::string_view without_ignored_text(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  if (!line.substr(indentation(line)).starts_with('#')) return line;
  const bool has_odd_byte = std::ranges::any_of(line, [](unsigned char byte) { return byte < ' '; });
  return has_odd_byte || line.find_first_of("\"'") == nowhere ? "" : line;
}

bool has_odd_space(std::string_view line) {
  return line.substr(indentation(line)).starts_with(no_break_space) ||
         line.find(colon_and_no_break_space) < line.find('#');
}

}  // namespace

YamlText::YamlText(std::string_view bytes, const std::shared_ptr<const config::Source>& source) {
  const std::string decoded = base::without_byte_order_mark(bytes);  // PowerShell and Notepad write UTF-16
  config::Node here{.source = source};
  for (std::string_view rest = decoded; !rest.empty();) {
    const std::string_view whole = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(whole.size());
    if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
    ++here.line;
    if (std::ranges::any_of(lines_.emplace_back(without_ignored_text(whole)), is_control_character)) {
      here.fail("this is not text; a config is a YAML file in UTF-8");
    }
  }
}

std::string YamlText::for_parser() const {
  const std::string text = base::join(lines_, "\n") + "\n";
  return text.find_first_of("\"'") == nowhere ? text : fmt::format("{}{}\n", text, end_mark);
}

std::string_view YamlText::line(int number) const {
  return number >= 1 && number <= std::ssize(lines_) ? lines_[number - 1] : std::string_view();
}

// A quoted text may go on over lines, but those must be indented further than the line that it starts in.
bool YamlText::quote_swallows_a_key(int number, size_t column) const {
  const std::string_view first = line(number);
  const char quote = column < first.size() ? first[column] : ' ';
  if ((quote != '"' && quote != '\'') || first.find(quote, column + 1) != nowhere) return false;
  while (++number <= std::ssize(lines_)) {
    const std::string_view quoted = line(number).substr(0, line(number).find(quote));
    const bool has_key = quoted.find(": ") != nowhere || quoted.ends_with(':');
    if (has_key && indentation(quoted) <= indentation(first)) return true;
    if (quoted.size() < line(number).size()) break;
  }
  return false;
}

void YamlText::check_scalar(const config::Node& scalar, size_t column, bool is_key) const {
  const std::string_view text = scalar.text;
  if (text.find(end_mark) != nowhere || quote_swallows_a_key(scalar.line, column)) scalar.fail(open_quote);
  if (scalar.is_string) return;
  const bool may_be_key = is_key || line(scalar.line).find_first_not_of(" -") == column;
  if ((is_key && text.starts_with(no_break_space)) ||
      (may_be_key && text.find(colon_and_no_break_space) < text.find(' '))) {
    scalar.fail(odd_space_cure);
  }
}

void YamlText::explain_error(config::Node place, std::string_view complaint) const {
  place.line = std::clamp<int>(place.line, 1, std::max<int>(1, std::ssize(lines_)));
  const std::string_view text = line(place.line);
  if (text.find('\t') < indentation(text)) place.fail("this line is indented with a tab; YAML needs spaces");
  // The parser notices these only at a later line.
  for (config::Node earlier = place; earlier.line > 0; --earlier.line) {
    if (has_odd_space(line(earlier.line))) earlier.fail(odd_space_cure);
    if (quote_swallows_a_key(earlier.line, indentation(line(earlier.line)))) earlier.fail(open_quote);
    if (line(earlier.line).starts_with("```")) {
      earlier.fail("this is a Markdown fence, not YAML; remove it and the closing one");
    }
  }
  // The marks of a glob, or of a range of shards, have other meanings in YAML.
  const bool has_pattern = text.find_first_of("*[{", text.find("path:")) != nowhere;
  place.fail(fmt::format("this is not valid YAML: {}; {}", complaint,
                         has_pattern ? "put quotes round a path that holds *, [ or {, and check the brackets"
                                     : "check the indentation, quotes and brackets here and just above"));
}

}  // namespace convoy::launcher
