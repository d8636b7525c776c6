#include "core/backends/tuning_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "core/base/text.hpp"
#include "core/runtime/disk_cache.hpp"
#include "core/runtime/embedded_files.hpp"

namespace convoy::backends {
namespace {

constexpr std::string_view table_heading = "convoy-tuning 1";
constexpr std::string_view device_prefix = "device ";
constexpr std::string_view row_separator = " => ";
constexpr std::string_view tuning_shelf = "tuning";

std::string local_key(const runtime::Abilities& device) {
  return fmt::format("{}{} units\n{}", runtime::cache_key_of(device), device.compute_units, table_heading);
}

TuningTable::Row parse_choice(const std::string& text, const std::string& place) {
  TuningTable::Row row;
  std::istringstream words(text);
  words >> row.variant;
  for (std::string word; words >> word;) {
    const size_t equals = word.find('=');
    const char* end = word.data() + word.size();
    int value = 0;
    const auto parsed = std::from_chars(word.data() + equals + 1, end, value);
    if (equals == std::string::npos || parsed.ec != std::errc{} || parsed.ptr != end) {
      throw base::InputError(fmt::format("{}: '{}' is not of the form NAME=NUMBER", place, word));
    }
    row.tuning[word.substr(0, equals)] = value;
  }
  return row;
}

}  // namespace

bool TuningTable::applies_to(const runtime::Abilities& device) const {
  return std::any_of(devices.begin(), devices.end(),
                     [&](const std::string& model) { return device.name.find(model) != std::string::npos; });
}

std::string describe(const Tuning& tuning) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : tuning) parts.push_back(fmt::format("{}={}", name, value));
  return base::join(parts, " ");
}

std::string format_tuning_table(const TuningTable& table) {
  std::string text = fmt::format("{}\n", table_heading);
  for (const std::string& device : table.devices) text += fmt::format("{}{}\n", device_prefix, device);
  for (const auto& [site, row] : table.rows) {
    text += fmt::format("{}{}{}{}{}\n", site, row_separator, row.variant, row.tuning.empty() ? "" : " ",
                        describe(row.tuning));
  }
  return text;
}

TuningTable parse_tuning_table(std::string_view text, std::string_view origin) {
  std::istringstream lines{std::string(text)};
  std::string line;
  const auto next_line = [&] {
    if (!std::getline(lines, line)) return false;
    if (line.ends_with('\r')) line.pop_back();
    return true;
  };
  if (!next_line() || line != table_heading) {
    throw base::InputError(
        fmt::format("{}:1: not a tuning table of this version, which starts with '{}'", origin, table_heading));
  }
  TuningTable table;
  for (int number = 2; next_line(); ++number) {
    const std::string place = fmt::format("{}:{}", origin, number);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with(device_prefix)) {
      table.devices.push_back(line.substr(device_prefix.size()));
    } else if (const size_t split = line.find(row_separator); split != std::string::npos) {
      table.rows[line.substr(0, split)] = parse_choice(line.substr(split + row_separator.size()), place);
    } else {
      throw base::InputError(fmt::format("{}: expected 'device NAME' or 'SITE => VARIANT NAME=NUMBER...'", place));
    }
  }
  return table;
}

TuningTable shipped_tunings(const runtime::Abilities& device) {
  TuningTable merged;
  for (const runtime::EmbeddedFile& file : runtime::embedded_tables()) {
    TuningTable table = parse_tuning_table(file.text, file.path);
    if (table.applies_to(device)) merged.rows.merge(table.rows);
  }
  return merged;
}

TuningTable local_tunings(const runtime::Abilities& device) {
  const auto text = runtime::load_cached(tuning_shelf, local_key(device));
  return text ? parse_tuning_table(*text, "the tuning cache") : TuningTable{.devices = {device.name}};
}

bool store_local_tunings(const runtime::Abilities& device, const TuningTable& table) {
  return runtime::store_cached(tuning_shelf, local_key(device), format_tuning_table(table));
}

}  // namespace convoy::backends
