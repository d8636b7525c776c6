#pragma once

#include <string>
#include <vector>

#include "core/data/checks.hpp"

namespace convoy::launcher {

struct Tile {
  std::vector<float> pixels;  // HWC, and not normalised. The first three channels show, or else the first as gray
  std::vector<float> mask;    // class numbers, which tint the pixels; may be empty
  std::vector<std::string> caption;  // its lines
};

struct SheetLayout {
  int columns = 1;
  int longer_side = 256;  // of a tile
};

// A PNG of tiles in the shapes of a dataset, row by row. `range` runs from black to white, but is at least 0 to 1.
std::string draw_sheet(const std::vector<Tile>& tiles, const data::DatasetInfo& info, data::PixelRange range,
                       SheetLayout layout);

// A class's name, or its number if the name cannot be lettered.
std::string class_caption(const std::vector<std::string>& names, size_t index);

}  // namespace convoy::launcher
