#include "core/base/error.hpp"
#include "launcher/onnx/onnx_bytes.hpp"

namespace convoy::launcher {

std::string onnx_bytes(const layers::OnnxGraph& /*graph*/) {
  throw base::InputError(
      "export: this convoy was built without ONNX; install libonnx-dev and libprotobuf-dev, and build it again");
}

}  // namespace convoy::launcher
