#include "core/base/version.hpp"

namespace convoy::base {

std::string_view version() { return CONVOY_VERSION; }

}  // namespace convoy::base
