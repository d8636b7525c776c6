#pragma once

#include <functional>

#include "core/plan/stages.hpp"

namespace convoy::plan {

struct SelfTestOptions {
  // Every case that a variant covers and each of its tunings, in place of a few cases spread over the table.
  // Without this or `only`, bf16 and f16 are checked only where matrix units multiply them.
  bool thorough = false;
  std::string only;  // if set, only checks whose "VARIANT TYPE CASE" holds this text
  std::span<const backends::Variant> first_variants;
};

// One variant in one storage type.
struct SelfTestRow {
  std::string variant, storage_type;
  int checks = 0;
  double worst_error = 0;
  std::vector<std::string> faults;  // each names its case and tuning
};

// Checks each variant that the device can run against the reference kernels, on the op cases. One of those has no
// rival: it must build, stay inside its outputs, fill them and repeat its result. Rows are reported as they finish.
void self_test(const runtime::Device& device, const SelfTestOptions& options,
               const std::function<void(const SelfTestRow&)>& report);

}  // namespace convoy::plan
