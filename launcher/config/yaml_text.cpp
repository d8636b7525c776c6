#include "launcher/config/yaml_text.hpp"

#include <algorithm>

namespace convoy::launcher {
namespace {

constexpr std::string_view no_break_space = "\xc2\xa0";

void append_utf8(std::string& text, uint32_t point) {
  const int tail = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  constexpr uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(leads[tail] | point >> 6 * tail);
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
}

// PowerShell and Notepad write UTF-16.
std::string decode_to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xef\xbb\xbf")) return std::string(bytes.substr(3));
  const bool little_endian = bytes.starts_with("\xff\xfe");
  if (!little_endian && !bytes.starts_with("\xfe\xff")) return std::string(bytes);
  const auto unit = [&](size_t at) -> uint32_t {
    return static_cast<uint8_t>(bytes[at + little_endian]) << 8 | static_cast<uint8_t>(bytes[at + !little_endian]);
  };
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    uint32_t point = unit(at);
    if (point >> 10 == 0x36 && at + 3 < bytes.size()) {
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, point);
  }
  return text;
}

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
  const std::string decoded = decode_to_utf8(bytes);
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
