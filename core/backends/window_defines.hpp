#pragma once

#include "core/backends/variant.hpp"

namespace convoy::backends {

// For kernels that are built for one shape: IN_H, IN_W, OUT_H, OUT_W and the window's fields.
inline void define_window(runtime::ProgramSource& source, const Extent& input, const Extent& output,
                          const Window& window) {
  source.define("IN_H", input.height).define("IN_W", input.width);
  source.define("OUT_H", output.height).define("OUT_W", output.width);
  source.define("WINDOW_H", window.height).define("WINDOW_W", window.width);
  source.define("STRIDE_H", window.stride_h).define("STRIDE_W", window.stride_w);
  source.define("PAD_TOP", window.pad_top).define("PAD_LEFT", window.pad_left);
  source.define("DILATION_H", window.dilation_h).define("DILATION_W", window.dilation_w);
}

// Whether each input lies in at most one window, and each window inside the input.
inline bool is_tiling_max_pool(const PoolShape& pool) {
  const int height = pool.window.height, width = pool.window.width;
  return pool.kind == PoolKind::max && pool.window == Window{height, width, height, width} &&
         pool.output.height * height <= pool.input.height && pool.output.width * width <= pool.input.width;
}

inline bool is_halving_max_pool(const PoolShape& pool) {
  return is_tiling_max_pool(pool) && pool.window.height == 2 && pool.window.width == 2;
}

// Its gradient only spreads a tensor's pixels apart, with zeros between them.
inline bool only_skips_pixels(const PoolShape& pool) {
  const Window& window = pool.window;
  return pool.kind == PoolKind::average && window == Window{1, 1, window.stride_h, window.stride_w} &&
         pool.output.height == base::ceil_div(pool.input.height, window.stride_h) &&
         pool.output.width == base::ceil_div(pool.input.width, window.stride_w);
}

}  // namespace convoy::backends
