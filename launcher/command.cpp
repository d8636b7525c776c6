#include "launcher/command.hpp"

#include <fmt/core.h>

#include <limits>

#include "core/base/error.hpp"
#include "core/config/scalars.hpp"

namespace convoy::launcher {

ExitStatus status_of(const std::exception& error) {
  return dynamic_cast<const base::InputError*>(&error) != nullptr ? ExitStatus::bad_input : ExitStatus::failed;
}

std::string Arguments::text(const std::string& name) const { return has(name) ? given_.at(name).back() : ""; }

std::vector<std::string> Arguments::texts(const std::string& name) const {
  return has(name) ? given_.at(name) : std::vector<std::string>{};
}

std::optional<int> Arguments::positive_integer(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  const auto value = config::parse_integer(text(name));
  if (value && *value > 0 && *value <= std::numeric_limits<int>::max()) return static_cast<int>(*value);
  throw base::InputError(fmt::format("{}: needs a whole number above 0, not '{}'", name, text(name)));
}

std::optional<double> Arguments::positive_real(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  if (const auto value = config::parse_real(text(name)); value && *value > 0) return value;
  throw base::InputError(fmt::format("{}: needs a number above 0, not '{}'", name, text(name)));
}

}  // namespace convoy::launcher
