#pragma once

#include <optional>

#include "core/backends/cpu/launch.hpp"

namespace convoy::backends::cpu {

// The elementwise ops that a kernel applies to its result on the way out: an Add, then an Activate or an
// ActivateGradient. Any of them may be missing.
struct Tail {
  ValueId result = no_value;  // what is stored in the end
  size_t end = 0;             // the count of the site's ops up to the tail's last
  ValueId addend = no_value, saved = no_value;
  std::optional<Activation> function;

  int32_t function_code() const { return function ? static_cast<int32_t>(*function) : -1; }
  // TAIL_PARAMETERS of kernels/cpu/tail.cl.
  Arguments arguments() const;
  // `source`, able to apply this tail.
  runtime::ProgramSource added_to(runtime::ProgramSource source) const;
};

// The longest tail that starts at op `first` and takes in `value`, which no later op may need unless it is an input
// of the site.
Tail find_tail(const Site& site, size_t first, ValueId value);

}  // namespace convoy::backends::cpu
