#pragma once

#include <map>

#include "core/base/numbers.hpp"
#include "core/plan/executable.hpp"

namespace convoy::plan {

// The most that a device can do.
struct Ceilings {
  double flops_per_second = 0, bytes_per_second = 0;

  double floor_seconds(double flops, double bytes) const;
};

// Estimated from the compute units and their clock.
double peak_flops_per_second(const runtime::Abilities& device, base::DType storage_type, bool with_matrix_units);
// Memory is measured with a large copy.
Ceilings find_ceilings(const runtime::Device& device, base::DType storage_type, bool with_matrix_units);

// A launch, or a sum of launches.
struct ProfileRow {
  std::string layer, variant, kernel, work;
  int launches = 1;
  double seconds = 0;
  // A recipe's work is on its longest launch, and is measured against the time of all its launches.
  double flops = 0, bytes = 0, recipe_seconds = 0, floor_seconds = 0;
};

struct Profile {
  Ceilings ceilings;
  std::vector<ProfileRow> launches;  // one step's, in order

  // Largest time first.
  std::vector<ProfileRow> by_kernel() const;
  ProfileRow total() const;
};

// Each launch's median time, over the steps that have as many launches as the last.
Profile make_profile(const std::vector<std::vector<LaunchRecord>>& steps, const Ceilings& ceilings);

// By name, each reference kernel's share of the time that these plans take. Runs each once more, on its last inputs.
std::map<std::string, double> reference_shares(const std::vector<std::pair<runtime::Device, Executable>>& plans);

}  // namespace convoy::plan
