#pragma once

#include <string_view>

namespace convoy::base {

std::string_view version();

}  // namespace convoy::base
