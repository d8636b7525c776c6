#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/formats/onnx/export.hpp"
#include "core/formats/onnx/file.hpp"
#include "core/layers/tensor_info.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/run/saved_model.hpp"

namespace convoy::launcher {
namespace {

ExitStatus run_export(const Arguments& arguments) {
  const std::string source = arguments.text("MODEL"), target = arguments.text("OUT.onnx");
  check_file_to_write(target, ".onnx");
  const layers::OnnxGraph graph = formats::onnx_graph(read_saved_model(source), source);
  const std::string bytes = formats::onnx_bytes(graph);
  base::write_atomically(target, bytes);
  print_line(fmt::format("wrote {} ({}): {} Nx{} to {} Nx{}", target, base::format_bytes(bytes.size()),
                         graph.input.name, layers::format_sizes(graph.input.sizes), graph.output.name,
                         layers::format_sizes(graph.output.sizes)));
  return ExitStatus::done;
}

}  // namespace

Command export_command() {
  return {"export",
          "Write a trained model as ONNX",
          "convoy export runs/fashion_cnn/model.safetensors fashion.onnx",
          {model_option(), {"OUT.onnx", "The file to write"}},
          run_export};
}

}  // namespace convoy::launcher
