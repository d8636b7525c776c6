#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/backends/variant.hpp"

namespace convoy::backends {

// The best known way to do each site on some devices. docs/tuning.md gives the text form.
struct TuningTable {
  struct Row {
    std::string variant;
    Tuning tuning;

    bool operator==(const Row&) const = default;
  };

  std::vector<std::string> devices;  // it applies to a device whose name holds any of these
  std::map<std::string, Row> rows;   // by site

  bool applies_to(const runtime::Abilities& device) const;
};

std::string describe(const Tuning& tuning);  // as "stages=4 tile_n=128"

std::string format_tuning_table(const TuningTable& table);
// Throws base::InputError, which names `origin` and the line.
TuningTable parse_tuning_table(std::string_view text, std::string_view origin);

// The rows of core/backends/tables that apply to a device.
TuningTable shipped_tunings(const runtime::Abilities& device);

// What `convoy tune` has found for this device and driver; empty if nothing, or if the cache is damaged.
TuningTable local_tunings(const runtime::Abilities& device);
bool store_local_tunings(const runtime::Abilities& device, const TuningTable& table);

}  // namespace convoy::backends
