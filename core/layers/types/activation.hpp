#pragma once

#include <string>
#include <vector>

namespace convoy::layers {

// The layers that can also be another layer's `activation`.
std::vector<std::string> activation_names();

}  // namespace convoy::layers
