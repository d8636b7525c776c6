#include "core/config/target.hpp"

#include <fmt/core.h>

namespace convoy::config {

std::string TargetInfo::text() const {
  if (is_label()) return "integer classes";
  if (is_mask()) return fmt::format("{}x{} masks", shape.height, shape.width);
  if (has_pixels()) return fmt::format("{}x{}x{} float targets", shape.channels, shape.height, shape.width);
  return fmt::format("{} float targets", shape.channels);
}

}  // namespace convoy::config
