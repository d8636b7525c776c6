#pragma once

#include <string>

#include "launcher/config/node.hpp"

namespace convoy::launcher {

// UTF-8 with no byte-order mark, and LF line ends with no blanks before them. Throws base::InputError for what
// yaml-cpp would misread or report in the wrong place: tabs, odd spaces, open quotes and binary files.
std::string clean_yaml_text(std::string_view bytes, const std::shared_ptr<const Source>& source);

}  // namespace convoy::launcher
