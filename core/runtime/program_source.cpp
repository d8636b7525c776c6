#include "core/runtime/program_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "core/runtime/device.hpp"
#include "core/runtime/embedded_files.hpp"

namespace convoy::runtime {
namespace {

const EmbeddedFile* find_embedded(std::string_view path) {
  const auto files = embedded_kernels();
  const auto found = std::find_if(files.begin(), files.end(), [&](const auto& file) { return file.path == path; });
  return found == files.end() ? nullptr : &*found;
}

// Any other include is left for the compiler to find or to report.
const EmbeddedFile* included_by(std::string_view line) {
  constexpr std::string_view directive = "#include \"";
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (!line.starts_with(directive)) return nullptr;
  line.remove_prefix(directive.size());
  return find_embedded(line.substr(0, line.find('"')));
}

// #line marks make the compiler's log name the real file and line.
void append_expanded(const EmbeddedFile& file, std::vector<std::string_view> open_files, std::string& text) {
  if (std::find(open_files.begin(), open_files.end(), file.path) != open_files.end()) return;
  open_files.push_back(file.path);
  text += fmt::format("#line 1 \"{}\"\n", file.path);
  std::string_view rest = file.text;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (const EmbeddedFile* included = included_by(line)) {
      append_expanded(*included, open_files, text);
      text += fmt::format("#line {} \"{}\"\n", number + 1, file.path);
    } else {
      text.append(line).push_back('\n');
    }
  }
}

}  // namespace

std::string expand_source(const ProgramSource& source) {
  const EmbeddedFile own{source.file, source.text};
  const EmbeddedFile* file = source.text.empty() ? find_embedded(source.file) : &own;
  if (file == nullptr) throw BuildError(fmt::format("there is no embedded kernel file '{}'", source.file));
  std::string text;
  for (const auto& [name, value] : source.defines) text += fmt::format("#define {} {}\n", name, value);
  append_expanded(*file, {}, text);
  return text;
}

}  // namespace convoy::runtime
