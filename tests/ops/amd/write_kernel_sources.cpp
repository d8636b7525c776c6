// usage: write_kernel_sources FOLDER
// Writes a whole program for each kind of standard kernel, as the planner would build it for an AMD GPU.

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "core/backends/binding.hpp"
#include "core/backends/cases.hpp"
#include "core/layers/network.hpp"
#include "core/plan/selection.hpp"
#include "core/runtime/embedded_files.hpp"

namespace convoy {
namespace {

using base::DType;
using runtime::ProgramSource;

class SourceFolder {
 public:
  explicit SourceFolder(std::string path) : path_(std::move(path)) {}

  // Programs that differ only in the layer's size are written once.
  void add(const ProgramSource& source) {
    std::string name = source.file.substr(0, source.file.rfind(".cl"));
    std::replace(name.begin(), name.end(), '/', '-');
    const bool is_cpu = source.file.starts_with("cpu/");
    for (const char* key : {"STORAGE_BF16", "STORAGE_F16", "PASS_DATA_GRADIENT", "PASS_WEIGHT_GRADIENT", "TILE_ROWS",
                            "TILE_COLUMNS", "TILE_DEPTH", "ITEM_ROWS", "WIDTH"}) {
      const auto found = source.defines.find(key);
      if (!is_cpu && found != source.defines.end() && found->second != "0")
        name += fmt::format(".{}_{}", key, found->second);
    }
    if (!names_.insert(name).second) return;
    const std::string text = runtime::expand_source(source);
    std::ofstream(fmt::format("{}/{}.cl", path_, name)) << text;
    all_text_ += text;
  }

  void add(const ir::Graph& graph, const backends::Target& target, bool plain_only = false) {
    const backends::Sites sites(graph, target);
    const plan::SelectionRules rules =
        plain_only ? plan::SelectionRules{} : plan::SelectionRules{plan::variants_for(target)};
    for (const plan::Choice& choice : plan::select(sites, rules)) {
      for (const runtime::ProgramSource& program : backends::programs_of(choice.recipe)) add(program);
    }
  }

  bool holds(const runtime::EmbeddedFile& file) const {
    return all_text_.find(file.text.substr(0, file.text.find('\n'))) != std::string::npos;
  }

 private:
  std::string path_, all_text_;
  std::set<std::string> names_;
};

backends::Target amd_target(runtime::DeviceKind kind, config::ConvAlgorithm algorithm = {}) {
  return {{.kind = kind,
           .compute_units = kind == runtime::DeviceKind::cpu ? 2 : 104,
           .max_work_group = 256,
           .local_bytes = 64 << 10,
           .global_bytes = uint64_t{64} << 30,
           .max_allocation = uint64_t{16} << 30},
          algorithm,
          config::KernelSet::portable};
}

void add_planned(SourceFolder& folder) {
  const backends::Target gpu = amd_target(runtime::DeviceKind::gpu);
  for (const auto& [preset, type] : {std::pair{"resnet50", DType::f32},
                                     {"resnet18", DType::bf16},
                                     {"mobilenet_v2", DType::bf16},
                                     {"resnet9", DType::f16},
                                     {"vgg16", DType::f32}}) {
    const layers::Network network = layers::make_network({.preset = preset}, {3, 128, 128}, 1000);
    folder.add(layers::training_graph(network, {}, {.samples = 128, .storage_type = type}), gpu);
  }
  for (const backends::OpCase& op_case : backends::op_cases()) {
    const ir::Graph graph = op_case.graph(DType::f32);
    folder.add(graph, gpu);
    folder.add(graph, amd_target(runtime::DeviceKind::cpu));
    folder.add(graph, amd_target(runtime::DeviceKind::cpu, config::ConvAlgorithm::winograd));
    folder.add(graph, gpu, true);
    folder.add(graph, amd_target(runtime::DeviceKind::gpu, config::ConvAlgorithm::im2col));
  }
}

// The kernels that no plan holds.
void add_unplanned(SourceFolder& folder) {
  folder.add({"data/jpeg/decode.cl", {{"LANES", "256"}, {"BLOCK_LANES", "64"}}});
  folder.add({"data/resize.cl", {{"CHANNELS", "3"}}});
  folder.add({"data/deliver.cl",
              {{"SOURCE", "uchar"},
               {"FULL_SCALE", "255"},
               {"CHANNELS", "3"},
               {"RUN", "4"},
               {"TARGET_CHANNELS", "1"},
               {"TARGET_PADDING", "-1"},
               {"MEASURED_STAGE", "11"},
               {"FIRST_TABLE", "0"},
               {"LANES", "256"},
               {"BLENDS", "1"},
               {"STAGE_COUNT", "12"},
               {"STAGES",
                "SHIFT(0, 1) ZOOM(1, 2) FLIP(2, 3) CUTOUT(3, 4) JITTER(4, 5) BLEND(5, 6) REFLECT(6, 7) "
                "VERTICAL_FLIP(7, 8) WARP(8, 9) ERASE(9, 10) HUE(10, 11) TONE(11, 12)"}}});
  for (const char* file :
       {"reduce/add.cl", "reduce/compress.cl", "check/held_kinks.cl", "check/check.cl", "check/copy.cl"})
    folder.add({file});
  // In a CPU's sizes, their blocks outgrow a GPU's stack.
  for (const char* file : {"cpu/pair_convolve.cl", "cpu/pair_gradient.cl"}) {
    runtime::ProgramSource source{file, {{"WIDTH", "16"}, {"VECTORS", "2"}}};
    for (const char* name : {"STORAGE_BF16", "AMX", "EMULATED", "MOST_SLICES"}) source.define(name);
    for (const char* name : {"STRIP", "TILE_ROWS", "MOST_ROWS", "MOST_COLUMNS", "MOST_FILTERS"})
      source.define(name, 32);
    folder.add(source);
  }
  for (const char* file :
       {"plain/measure_gradients.cl", "plain/apply_gradients.cl", "plain/directions.cl", "plain/move_averages.cl"}) {
    runtime::ProgramSource source{file, {{"LANES", "1024"}, {"WIDTH", "4"}, {"GROUP_SIZE", "256"}}};
    for (const char* name :
         {"OUTCOME_SLOTS", "IN_F16", "STEPS_TO_DOUBLE", "ADAM", "DECOUPLED_DECAY", "MOMENTUM", "NESTEROV", "BY_TENSOR"})
      source.define(name);
    folder.add(source);
  }
}

}  // namespace
}  // namespace convoy

int main(int argc, char** argv) {
  if (argc != 2) {
    fmt::print(stderr, "usage: write_kernel_sources FOLDER\n");
    return 2;
  }
  convoy::SourceFolder folder(argv[1]);
  convoy::add_planned(folder);
  convoy::add_unplanned(folder);
  int status = 0;
  for (const auto& file : convoy::runtime::embedded_kernels()) {
    // check_tiles.py compiles the first, and the others are only frames around a user's code.
    if (file.path.starts_with("matrix/") || file.path.starts_with("common/custom_") || folder.holds(file)) continue;
    fmt::print(stderr, "no program holds kernels/{}: add an op case that uses it, or list it in {}\n", file.path,
               __FILE__);
    status = 1;
  }
  return status;
}
