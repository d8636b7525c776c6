#include "core/formats/onnx/export.hpp"
#include "core/formats/onnx/file.hpp"
#include "core/formats/onnx/import.hpp"
#include "tests/fuzz/target.hpp"

void convoy::fuzz::parse(const data::FileBytes& input) {
  const formats::ModelFile model = formats::read_onnx_model(as_file(input.bytes), base::ImageShape{3, 8, 8});
  formats::onnx_bytes(formats::onnx_graph(model, input.name));
  layers::training_graph(formats::with_classes(formats::network_of(model, input.name), 3, 0, {}), {}, {});
}
