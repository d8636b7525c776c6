#include "launcher/command.hpp"

#include <fmt/core.h>

#include <limits>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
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

void check_file_to_write(const std::filesystem::path& target, const std::string& extension) {
  if (base::lower_case(target.extension().string()) != extension) {
    throw base::InputError(fmt::format("{}: the file to write must end in {}", target.string(), extension));
  }
  if (target.has_parent_path() && !std::filesystem::is_directory(target.parent_path())) {
    throw base::InputError(fmt::format("{}: its folder does not exist; make it first", target.string()));
  }
}

}  // namespace convoy::launcher
