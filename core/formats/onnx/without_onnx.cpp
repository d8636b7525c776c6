#include "core/base/error.hpp"
#include "core/formats/onnx/file.hpp"

namespace convoy::formats {
namespace {

[[noreturn]] void refuse_without_onnx(const std::string& what) {
  throw base::InputError(
      what + ": this convoy was built without ONNX; install libonnx-dev and libprotobuf-dev, and build it again");
}

}  // namespace

layers::OnnxGraph read_onnx(const std::filesystem::path& path) { refuse_without_onnx(path.string()); }

std::string onnx_bytes(const layers::OnnxGraph& /*graph*/) { refuse_without_onnx("export"); }

}  // namespace convoy::formats
