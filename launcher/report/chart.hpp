#pragma once

#include "launcher/report/run_data.hpp"

namespace convoy::launcher {

struct Curve {
  std::string label;
  size_t colour = 0;
  bool faint = false;   // in the background
  bool marked = false;  // a dot for each point, which shows its value under the pointer
  std::vector<Point> points;
};

// An SVG line chart. A long curve is averaged down, so the file stays small.
std::string line_chart(std::vector<Curve> curves, std::string_view x_label, bool from_zero);

}  // namespace convoy::launcher
