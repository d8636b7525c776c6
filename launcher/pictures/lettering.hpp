#pragma once

#include <string_view>

#include "core/data/images/image.hpp"

namespace convoy::launcher {

// In pixels at a scale of 1, with the spacing.
inline constexpr int letter_width = 6, line_height = 10;

// In black capitals, as many as fit. There are only English letters, digits and a few signs; the rest show as '?'.
void draw_text(std::string_view text, int scale, const data::Image& line);

}  // namespace convoy::launcher
