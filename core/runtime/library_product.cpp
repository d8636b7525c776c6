#include "core/runtime/library_product.hpp"

#include "core/runtime/opencl.hpp"
// After opencl.hpp, which sets the OpenCL version.
#include <clblast.h>

namespace convoy::runtime {
namespace {

clblast::Transpose transposition(const MatrixProduct::Matrix& matrix) {
  return matrix.transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo;
}

size_t offset_of(const MatrixProduct::Matrix& matrix) {
  return matrix.offset + (matrix.memory ? matrix.memory.state->offset / sizeof(float) : 0);
}

}  // namespace

// CLBlast's cache holds programs, and so their context, until it is cleared.
Context::~Context() {
  if (used_by_library) clblast::ClearCache();
}

size_t workspace_bytes(const Device& device, const MatrixProduct& product) {
  const auto& [m, n, k, a, b, c, beta] = product;
  const Queue queue = device.make_queue();
  size_t bytes = 0;
  const auto status = clblast::GemmTempBufferSize<float>(clblast::Layout::kRowMajor, transposition(a), transposition(b),
                                                         m, n, k, offset_of(a), a.stride, offset_of(b), b.stride,
                                                         offset_of(c), c.stride, &queue.state->queue(), bytes);
  require_success("CLBlast's GemmTempBufferSize", static_cast<cl_int>(status));
  return bytes;
}

Kernel bind_product(const Device& device, const MatrixProduct& product, const Buffer& workspace) {
  device.state->context->used_by_library = true;
  const auto bound = std::make_shared<Kernel::State>();
  bound->library_call = [product, workspace](cl_command_queue queue, cl_event* event) {
    const auto& [m, n, k, a, b, c, beta] = product;
    const auto status = clblast::Gemm<float>(
        clblast::Layout::kRowMajor, transposition(a), transposition(b), m, n, k, 1, a.memory.state->memory(),
        offset_of(a), a.stride, b.memory.state->memory(), offset_of(b), b.stride, beta, c.memory.state->memory(),
        offset_of(c), c.stride, &queue, event, workspace.size() > 0 ? workspace.state->memory() : nullptr);
    require_success("CLBlast's Gemm", static_cast<cl_int>(status));
  };
  return {bound};
}

}  // namespace convoy::runtime
