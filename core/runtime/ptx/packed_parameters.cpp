#include "core/runtime/ptx/packed_parameters.hpp"

#include <fmt/format.h>

#include <optional>
#include <regex>
#include <set>
#include <sstream>

namespace convoy::runtime {
namespace {

// The compiler calls parameter i of a kernel KERNEL_param_i.
const std::regex& declaration() {
  static const std::regex form(R"(\t\.param \.\w+( \.ptr \.(?:global|const) \.align \d+)? \w+_param_(\d+),?)");
  return form;
}

const std::regex& slots_declaration() {
  static const std::regex form(R"(\t\.param \.align 8 \.b8 \w+_slots\[(\d+)\])");
  return form;
}

const std::regex& load() {
  static const std::regex form(R"(\t(ld\.param\.(\w+))\s+(%\w+), \[\w+_param_(\d+)\];)");
  return form;
}

// Its text runs from its ".entry" to the next kernel's.
struct Entry {
  std::string name;
  std::vector<std::string> parameters;
  std::string body;  // from the parenthesis that ends the parameters
};

constexpr std::string_view entry_mark = "\n.entry ";

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::vector<Entry> kernels_of(const std::string& ptx) {
  std::vector<Entry> kernels;
  for (size_t start = ptx.find(entry_mark); start != std::string::npos;) {
    const size_t name = start + entry_mark.size(), open = ptx.find('(', name), close = ptx.find(')', open);
    if (close == std::string::npos) return {};
    start = ptx.find(entry_mark, close);
    Entry& kernel =
        kernels.emplace_back(Entry{ptx.substr(name, open - name), lines_of(ptx.substr(open + 1, close - open - 1)),
                                   ptx.substr(close, start - close)});
    std::erase(kernel.parameters, "");
  }
  return kernels;
}

// The functions that follow a kernel have parameters of their own.
bool names_parameter(const std::string& line, const Entry& kernel) {
  const size_t at = line.find(kernel.name + "_param_");
  return at != std::string::npos && at > 0 && std::string_view("[ \t,").find(line[at - 1]) != std::string_view::npos;
}

// The PTX that turns a loaded pointer into its address.
std::string pointer_code(const std::string& pointer, const std::string& slot, const std::string& first_pointer) {
  const std::string sharing = fmt::format(
      ".reg .b64 shares, first; shr.s64 shares, offset, 63; xor.b64 offset, offset, shares; ld.param.u64 first, [{1}]; "
      "and.b64 first, first, shares; or.b64 {0}, {0}, first; ",
      pointer, first_pointer);
  return fmt::format("\t{{ .reg .b64 offset; ld.param.u64 offset, {1}; {2}add.s64 {0}, {0}, offset; }}", pointer, slot,
                     first_pointer.empty() ? "" : sharing);
}

// Nothing if a parameter has an unknown form.
std::optional<std::set<size_t>> used_pointers(const Entry& kernel, const std::vector<std::string>& body) {
  std::set<size_t> pointers, used;
  std::smatch match;
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    if (!std::regex_match(kernel.parameters[index], match, declaration()) || std::stoul(match[2]) != index) return {};
    if (match[1].matched) pointers.insert(index);
  }
  for (const std::string& line : body) {
    if (!names_parameter(line, kernel)) continue;
    if (!std::regex_match(line, match, load())) return {};
    if (!pointers.contains(std::stoul(match[4]))) continue;
    if (!match.str(2).ends_with("64")) return {};
    used.insert(std::stoul(match[4]));
  }
  return used;
}

std::optional<std::string> packed(const Entry& kernel) {
  if (kernel.parameters.empty()) return fmt::format("{}{}({}", entry_mark, kernel.name, kernel.body);
  std::vector<std::string> body = lines_of(kernel.body + "\n");
  const std::optional<std::set<size_t>> pointers = used_pointers(kernel, body);
  if (!pointers) return {};
  for (std::string& line : body) {
    std::smatch match;
    if (!names_parameter(line, kernel) || !std::regex_match(line, match, load())) continue;
    const size_t index = std::stoul(match[4]);
    const std::string slot = fmt::format("[{}_slots+{}]", kernel.name, index * sizeof(ParameterSlot));
    if (pointers->contains(index)) {
      const size_t first = *pointers->begin();
      line += "\n" + pointer_code(match[3], slot, index == first ? "" : fmt::format("{}_param_{}", kernel.name, first));
    } else {
      line = fmt::format("\t{} {}, {};", match.str(1), match.str(3), slot);
    }
  }
  std::string text = fmt::format("{}{}(\n", entry_mark, kernel.name);
  for (const size_t index : *pointers)
    text += kernel.parameters[index] + (index + 1 < kernel.parameters.size() ? "\n" : ",\n");
  return text + fmt::format("\t.param .align 8 .b8 {}_slots[{}]\n{}", kernel.name,
                            kernel.parameters.size() * sizeof(ParameterSlot), fmt::join(body, "\n"));
}

}  // namespace

std::string with_packed_parameters(const std::string& ptx) {
  const std::vector<Entry> kernels = kernels_of(ptx);
  if (kernels.empty()) return ptx;
  std::string edited = ptx.substr(0, ptx.find(entry_mark));
  for (const Entry& kernel : kernels) {
    const std::optional<std::string> text = packed(kernel);
    if (!text) return ptx;
    edited += *text;
  }
  return edited;
}

std::map<std::string, PackedParameters> packed_parameters_of(const std::string& ptx) {
  std::map<std::string, PackedParameters> found;
  for (const Entry& kernel : kernels_of(ptx)) {
    std::smatch match;
    if (kernel.parameters.empty() || !std::regex_match(kernel.parameters.back(), match, slots_declaration())) continue;
    PackedParameters& parameters = found[kernel.name] = {.count = std::stoul(match[1]) / sizeof(ParameterSlot)};
    for (const std::string& line : kernel.parameters) {
      if (std::regex_match(line, match, declaration())) parameters.pointers.push_back(std::stoul(match[2]));
    }
  }
  return found;
}

}  // namespace convoy::runtime
