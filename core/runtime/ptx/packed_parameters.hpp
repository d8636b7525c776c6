#pragma once

// On NVIDIA's driver, a sub-buffer adds tens of microseconds to a launch, and each argument a tenth or two. So a
// kernel's PTX is edited to take only the pointers that it uses, and then one array with a slot for each parameter that
// it had. A number's slot holds the number, and a pointer's the bytes to add to it. Naming a buffer twice costs time
// too, so a pointer into the first pointer's buffer may be null, with the complement of its offset in its slot.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace convoy::runtime {

using ParameterSlot = uint64_t;

struct PackedParameters {
  size_t count = 0;              // in the kernel's source
  std::vector<size_t> pointers;  // those of them that it still takes
};

// Text in a form that it does not know comes back unchanged.
std::string with_packed_parameters(const std::string& ptx);

// By kernel. Empty for any binary that was not edited so.
std::map<std::string, PackedParameters> packed_parameters_of(const std::string& ptx);

}  // namespace convoy::runtime
