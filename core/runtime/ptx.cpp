#include "core/runtime/ptx.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "core/runtime/device.hpp"

namespace convoy::runtime {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

std::vector<std::string> words_of(std::string line) {
  std::replace_if(
      line.begin(), line.end(), [](char c) { return c == ',' || c == ';' || c == '[' || c == ']' || c == '+'; }, ' ');
  std::istringstream stream(line);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

bool has_word(const std::vector<std::string>& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

}  // namespace

std::string with_register_cap(std::string ptx, const ProgramSource& source) {
  if (const auto resident = source.defines.find("RESIDENT_GROUPS"); resident != source.defines.end()) {
    replace_all(ptx, ".reqntid ", fmt::format(".minnctapersm {}\n.reqntid ", resident->second));
  }
  return ptx;
}

std::string retargeted_to_sm90a(std::string ptx) {
  replace_all(ptx, "//HOPPER ", "");
  replace_all(ptx, ".target sm_90,", ".target sm_90a,");
  replace_all(ptx, ".target sm_90\n", ".target sm_90a\n");
  if (ptx.find(".target sm_90a") == std::string::npos) throw BuildError("the driver's binary is not PTX for sm_90");
  return ptx;
}

std::string with_offset_parameters(const std::string& ptx) {
  // The driver ends the text with a zero byte, which stays last.
  const size_t length = std::min(ptx.find('\0'), ptx.size());
  std::istringstream lines(ptx.substr(0, length));
  std::string edited;
  std::vector<std::string> pointers;  // the current kernel's
  bool in_parameters = false;
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> words = words_of(line);
    const auto is_pointer = [&](const std::string& word) { return has_word(pointers, word); };
    if (has_word(words, ".entry")) {
      pointers.clear();
      in_parameters = line.ends_with('(');
      if (!in_parameters && !line.ends_with("()")) return ptx;
    } else if (in_parameters && line == ")") {
      edited.pop_back();
      for (const std::string& pointer : pointers) edited += fmt::format(",\n\t.param .u64 {}_offset", pointer);
      edited += '\n';
      in_parameters = false;
    } else if (in_parameters) {
      if (has_word(words, ".global") || has_word(words, ".const")) pointers.push_back(words.back());
    } else if (std::any_of(words.begin(), words.end(), is_pointer)) {
      if (words.size() != 3 || (words[0] != "ld.param.u64" && words[0] != "ld.param.b64")) return ptx;
      line += fmt::format("\n\t{{ .reg .b64 offset; ld.param.u64 offset, [{0}_offset]; add.s64 {1}, {1}, offset; }}",
                          words[2], words[1]);
    }
    edited.append(line).append("\n");
  }
  return in_parameters ? ptx : edited + ptx.substr(length);
}

}  // namespace convoy::runtime
