#pragma once

#include "core/runtime/device.hpp"

namespace convoy::runtime {

// Row-major f32 c = op(a) * op(b) + beta * c through CLBlast. Offsets and strides count elements.
template <typename Memory>
struct MatrixProductIn {
  struct Matrix {
    Memory memory;
    size_t offset = 0, stride = 0;
    bool transposed = false;
  };
  size_t m = 0, n = 0, k = 0;
  Matrix a, b, c;
  float beta = 0;
};
using MatrixProduct = MatrixProductIn<Buffer>;

// The room that CLBlast needs for padded copies. The matrices need no memory yet.
size_t workspace_bytes(const Device& device, const MatrixProduct& product);

// Products on one queue may share a workspace. CLBlast compiles its kernels at the first launch.
Kernel bind_product(const Device& device, const MatrixProduct& product, const Buffer& workspace);

}  // namespace convoy::runtime
