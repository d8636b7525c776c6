#include "launcher/config/yaml_text.hpp"

#include <algorithm>

#include "core/base/encoding.hpp"

namespace convoy::launcher {
namespace {

constexpr std::string_view no_break_space = "\xc2\xa0";

// yaml-cpp takes a NUL or a Ctrl-D for the end of the file.
bool is_control_character(char byte) { return byte >= 0 && byte < ' ' && byte != '\t'; }

void check_yaml_line(std::string_view line, const Node& here) {
  if (std::ranges::any_of(line, is_control_character)) here.fail("this is not text; a config is a YAML file in UTF-8");
  if (line.starts_with("```")) here.fail("this is a Markdown fence, not YAML; remove it and the closing one");
  const std::string_view indent = line.substr(0, line.find_first_not_of(" \t"));
  if (indent.find('\t') != std::string_view::npos) here.fail("this line is indented with a tab; YAML needs spaces");
  const size_t odd_space = line.find(no_break_space);
  if (odd_space < line.find('#') && (odd_space == indent.size() || line[odd_space - 1] == ':')) {
    here.fail("this line has a no-break space, as text copied from a web page may; type a plain space");
  }
}

bool opens_a_quote(std::string_view text, size_t at) {
  if (text[at] != '"' && text[at] != '\'') return false;
  const size_t before = text.substr(0, at).find_last_not_of(" \t");
  if (before == std::string_view::npos) return true;
  const std::string_view marks = before + 1 < at ? "\n[{,:-" : "\n[{,";
  return marks.find(text[before]) != std::string_view::npos;
}

size_t find_closing_quote(std::string_view text, size_t opening) {
  const char quote = text[opening];
  for (size_t at = opening + 1; at < text.size(); ++at) {
    const bool escape = quote == '"' ? text[at] == '\\' : text.substr(at, 2) == "''";
    if (escape) {
      ++at;
    } else if (text[at] == quote) {
      return at;
    }
  }
  return std::string_view::npos;
}

// A long quoted value may be folded over lines, but one that takes in another key has lost its end.
bool swallows_a_key(std::string_view quoted) {
  const size_t line_end = quoted.find('\n');
  return quoted.find(": ", line_end) != std::string_view::npos ||
         quoted.find(":\n", line_end) != std::string_view::npos;
}

void refuse_open_quotes(std::string_view text, Node here) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '#' && (at == 0 || std::string_view(" \t\n").find(text[at - 1]) != std::string_view::npos)) {
      at = text.find('\n', at);
    } else if (opens_a_quote(text, at)) {
      const size_t closing = find_closing_quote(text, at);
      if (closing == std::string_view::npos || swallows_a_key(text.substr(at, closing - at))) {
        here.line = 1 + static_cast<int>(std::ranges::count(text.substr(0, at), '\n'));
        here.fail("a quote is opened here and not closed");
      }
      at = closing;
    }
  }
}

}  // namespace

std::string clean_yaml_text(std::string_view bytes, const std::shared_ptr<const Source>& source) {
  const std::string decoded = base::without_byte_order_mark(bytes);  // PowerShell and Notepad write UTF-16
  std::string clean;
  Node here{.source = source};
  for (std::string_view rest = decoded; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (!line.empty() && line[line.find_first_not_of(" \t")] == '#') line = "";
    ++here.line;
    check_yaml_line(line, here);
    clean.append(line).append("\n");
  }
  refuse_open_quotes(clean, here);
  return clean;
}

}  // namespace convoy::launcher
