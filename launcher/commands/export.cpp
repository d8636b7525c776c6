#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/formats/onnx_export.hpp"
#include "core/layers/tensor_info.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/onnx/onnx_bytes.hpp"
#include "launcher/run/saved_model.hpp"

namespace convoy::launcher {
namespace {

void check_export_target(const std::filesystem::path& target) {
  // This also keeps swapped arguments from replacing a model.
  if (base::lower_case(target.extension().string()) != ".onnx") {
    throw base::InputError(fmt::format("{}: the file to write must end in .onnx", target.string()));
  }
  if (target.has_parent_path() && !std::filesystem::is_directory(target.parent_path())) {
    throw base::InputError(fmt::format("{}: its folder does not exist; make it first", target.string()));
  }
}

ExitStatus run_export(const Arguments& arguments) {
  const std::string source = arguments.text("MODEL"), target = arguments.text("OUT.onnx");
  check_export_target(target);
  const layers::OnnxGraph graph = formats::onnx_graph(read_saved_model(source), source);
  const std::string bytes = onnx_bytes(graph);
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
          {{"MODEL", "A model.safetensors or best.safetensors"}, {"OUT.onnx", "The file to write"}},
          run_export};
}

}  // namespace convoy::launcher
