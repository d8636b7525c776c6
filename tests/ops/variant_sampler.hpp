#pragma once

#include <array>
#include <map>

#include "core/backends/cases.hpp"
#include "core/backends/sites.hpp"

namespace convoy::testing {

// The device's abilities as those of a small GPU, so that any device can run the standard GPU kernels.
backends::Target gpu_target(const runtime::Device& device);

// Checks variants against the reference kernels. Building a program costs far more than running it, so each variant
// gets a quota of recipes that need a new one. Successive recipes take turns with storage types and tunings.
class VariantSampler {
 public:
  VariantSampler(runtime::Device device, backends::Target target, int quota,
                 std::array<base::DType, 2> types = {base::DType::f32, base::DType::bf16});

  // In a seeded order, so that the quota is spread over all kinds of case.
  void check(std::span<const backends::Variant> variants, std::vector<backends::OpCase> cases);

  int checked(std::string_view variant) { return tallies_[variant].checked; }

 private:
  struct Tally {
    int checked = 0, built = 0;
  };

  void check_case(const backends::Variant& variant, const backends::OpCase& op_case);
  bool admit(const ir::Recipe& recipe, Tally& tally);

  runtime::Device device_;
  backends::Target target_;
  int quota_;
  std::array<base::DType, 2> types_;
  std::map<std::string_view, Tally> tallies_;
  std::vector<runtime::ProgramSource> programs_;
};

// On a batch with padding.
void expect_matches_reference(const runtime::Device& device, const backends::Sites& sites,
                              const backends::OpRange& range, const ir::Recipe& recipe);

// Checks each kind of streaming pass that adds up its own partial sums beside tensor cores, in its shortest spans.
void expect_passes_finish_their_sums(const runtime::Device& device, const ir::Extent& extent);

const backends::Variant& variant_named(std::string_view name);

}  // namespace convoy::testing
