#include "core/runtime/ptx/target.hpp"

#include <fmt/core.h>

#include "core/runtime/device.hpp"

namespace convoy::runtime {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

}  // namespace

std::string with_register_cap(std::string ptx, const ProgramSource& source) {
  if (const auto resident = source.defines.find("RESIDENT_GROUPS"); resident != source.defines.end()) {
    replace_all(ptx, ".reqntid ", fmt::format(".minnctapersm {}\n.reqntid ", resident->second));
  }
  return ptx;
}

std::string retargeted_to_sm90a(std::string ptx) {
  replace_all(ptx, "//HOPPER ", "");
  replace_all(ptx, ".target sm_90,", ".target sm_90a,");
  replace_all(ptx, ".target sm_90\n", ".target sm_90a\n");
  if (ptx.find(".target sm_90a") == std::string::npos) throw BuildError("the driver's binary is not PTX for sm_90");
  return ptx;
}

}  // namespace convoy::runtime
