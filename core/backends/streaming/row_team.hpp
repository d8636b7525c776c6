#pragma once

// The launch shape of kernels/streaming/row_team.cl, in which a team of work-items holds a row in registers.

#include <bit>

#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {

class RowTeam {
 public:
  // The fewest lanes that hold a row with at most `most_pieces` in each.
  RowTeam(const Site& site, const Extent& extent, int most_pieces)
      : site_(site),
        extent_(extent),
        width_(std::gcd(extent.channels, 8)),
        pieces_(extent.channels / width_),
        lanes_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(base::ceil_div(pieces_, most_pieces))))),
        items_(std::max(site.target.device.power_of_two_group(128), lanes_)) {}

  bool fits() const { return streams(site_, extent_) && lanes_ <= site_.target.device.power_of_two_group(256); }

  // The work-groups that give each row a team of its own.
  int64_t groups() const { return base::ceil_div(extent_.rows(), items_ / lanes_); }

  // The kernel takes the count of rows, and then `arguments`.
  KernelLaunch launch(const char* file, const char* kernel, int64_t group_count, const Arguments& arguments) const {
    runtime::ProgramSource source = streaming_source(site_, file);
    source.define("WIDTH", width_).define("PIECES", pieces_).define("LANES", lanes_).define("LINES", items_ / lanes_);
    source.define("SHARE", base::ceil_div(pieces_, lanes_));
    return {source,
            kernel,
            Arguments{static_cast<uint32_t>(extent_.rows())} + arguments,
            {{static_cast<size_t>(group_count), 1, 1}, {static_cast<size_t>(items_), 1, 1}}};
  }

 private:
  const Site& site_;
  Extent extent_;
  int width_, pieces_, lanes_, items_;
};

}  // namespace convoy::backends::streaming
