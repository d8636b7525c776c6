#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace convoy::launcher {

// Safe between tags and in quoted attributes.
std::string escape_html(std::string_view text);

// The first row is the heading. Cells are HTML.
std::string html_table(const std::vector<std::vector<std::string>>& rows);

// `title` and `note` are text, and `body` is HTML.
std::string html_card(std::string_view title, std::string_view note, std::string_view body);

// The image is part of the page.
std::string html_png(std::string_view bytes, std::string_view description);

std::string html_page(std::string_view title, std::string_view body);

// Told apart with the common kinds of colour blindness too.
std::string series_colour(size_t index);
std::string colour_swatch(size_t index);

}  // namespace convoy::launcher
