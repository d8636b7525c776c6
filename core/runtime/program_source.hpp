#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

namespace convoy::runtime {

// What decides a program's binary. Lines of the form `#include "common/types.cl"` name other embedded files.
struct ProgramSource {
  std::string file;                            // an embedded file, as "plain/convolution.cl"; for `text`, its label
  std::map<std::string, std::string> defines;  // placed before the source as #define lines; a key may be "F(a, b)"
  std::string text;                            // a user's own source, used in place of an embedded file
  // NVIDIA compiles OpenCL C for sm_90, which lacks wgmma. If set, the PTX is taken from that build, its "//HOPPER "
  // marks are removed, and it is built again for sm_90a.
  bool retarget_to_sm90a = false;
  bool exact_division = false;       // correctly rounded float division and sqrt, where the device has them
  bool large_register_file = false;  // for Intel's GPUs with XMX: twice the registers, and half the threads

  ProgramSource& define(const std::string& name, int64_t value = 1) {
    defines[name] = std::to_string(value);
    return *this;
  }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the comparison with 0 for a pointer
  auto operator<=>(const ProgramSource&) const = default;
};

// The whole text that the compiler sees: defines, then the source with each include expanded.
std::string expand_source(const ProgramSource& source);

}  // namespace convoy::runtime
