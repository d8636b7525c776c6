// usage: write_tile_sources FOLDER [--all]
// Writes the matrix programs that the planner chooses for some networks on each kind of GPU, as FOLDER/GPU/NAME.cl.
// Without --all, programs that share a kernel, a pass and a tile are written once.

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "core/backends/binding.hpp"
#include "core/base/text.hpp"
#include "core/layers/network.hpp"
#include "core/plan/stages.hpp"
#include "core/runtime/matrix_units.hpp"

namespace convoy {
namespace {

using base::DType;

runtime::Abilities gpu(const std::string& platform, const std::string& name, int compute_units) {
  return {.name = name,
          .platform = platform,
          .kind = runtime::DeviceKind::gpu,
          .compute_units = compute_units,
          .max_work_group = 256,
          .local_bytes = 64 << 10,
          .global_bytes = uint64_t{64} << 30,
          .max_allocation = uint64_t{16} << 30};
}

// Each is named as its compiler knows it.
std::vector<runtime::Abilities> gpus() {
  std::vector<runtime::Abilities> all;
  for (const auto& [name, units] : {std::pair{"gfx90a", 104}, {"gfx942", 304}, {"gfx1100", 48}, {"gfx1201", 32}})
    note_amd_units(all.emplace_back(gpu("AMD", name, units)));
  for (const auto& [name, size] : {std::pair{"dg2", size_t{8}}, {"pvc", size_t{16}}})
    note_intel_units(all.emplace_back(gpu("Intel", name, 512)), {&size, 1});
  for (const auto& [sm, units] : {std::pair{75, 40}, {86, 82}, {89, 128}, {120, 170}})
    note_nvidia_units(all.emplace_back(gpu("NVIDIA", fmt::format("sm_{}", sm), units)), sm / 10, sm % 10);
  return all;
}

std::string name_of(const runtime::ProgramSource& source, bool all) {
  const auto value = [&](const char* key) { return source.defines.contains(key) ? source.defines.at(key) : "0"; };
  std::string name = std::filesystem::path(source.file).stem();
  name += value("BACKWARD") == "1" ? "-backward" : "";
  if (source.defines.contains("COLUMNS"))
    name += fmt::format("-{}x{}x{}x{}", value("WARPGROUPS"), value("BLOCKS"), value("COLUMNS"), value("STAGES"));
  return all ? fmt::format("{}-{:08x}", name, base::hash_bytes(expand_source(source)) >> 32) : name;
}

void write_programs(const std::filesystem::path& folder, const backends::Target& target, const char* preset, DType type,
                    bool all) {
  const layers::Network network = layers::make_network({.preset = preset}, {3, 224, 224}, 1000);
  const ir::Graph graph = plan::rewritten(layers::training_graph(network, {}, {128, type}), target, {});
  const backends::Sites sites(graph, target);
  std::filesystem::create_directories(folder);
  for (const plan::Choice& choice : plan::select(sites, {plan::variants_for(target)})) {
    for (const runtime::ProgramSource& source : backends::programs_of(choice.recipe)) {
      if (!source.defines.contains("WAVE")) continue;
      const auto path = folder / fmt::format("{}-{}.cl", base::name_of(type), name_of(source, all));
      if (exists(path)) continue;
      // What the plan counts on, for the script to hold against the compiler's report.
      std::ofstream(path) << fmt::format("// {} groups in {} bytes\n",
                                         choice.tuning.contains("resident") ? choice.tuning.at("resident") : 1,
                                         target.device.unit_local_bytes)
                          << expand_source(source);
    }
  }
}

}  // namespace
}  // namespace convoy

int main(int argc, char** argv) {
  using namespace convoy;
  const bool all = argc == 3 && argv[2] == std::string("--all");
  if (argc != 2 && !all) {
    fmt::print(stderr, "usage: write_tile_sources FOLDER [--all]\n");
    return 2;
  }
  for (const runtime::Abilities& device : gpus()) {
    for (const DType type : {DType::bf16, DType::f16}) {
      for (const char* preset : {"resnet50", "resnet18", "mobilenet_v2", "vit_small_patch16_224"})
        write_programs(std::filesystem::path(argv[1]) / device.name, {device}, preset, type, all);
    }
  }
}
