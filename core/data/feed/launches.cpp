#include "core/data/feed/launches.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace convoy::data {
namespace {

int run_length(base::ImageShape shape) { return shape.channels <= 4 && shape.width % 4 == 0 ? 4 : 1; }

// A CPU does best with long loops in few items.
int group_items(const runtime::Abilities& device) {
  return device.kind == runtime::DeviceKind::cpu ? 1 : std::min(device.max_work_group, 256);
}

runtime::ProgramSource delivery_source(const StoreInputs& inputs) {
  const DatasetInfo& info = inputs.dataset->info();
  const std::vector<Stage>& stages = inputs.augmentation.stages();
  constexpr const char* stage_macros[] = {"SHIFT",  "REFLECT", "ZOOM",   "FLIP", "VERTICAL_FLIP", "WARP", "SMOOTH_WARP",
                                          "CUTOUT", "ERASE",   "JITTER", "HUE",  "TONE",          "BLEND"};
  constexpr const char* source_types[] = {"uchar", "ushort", "float"};
  constexpr int full_scales[] = {255, 65535, 1};
  std::string chain;
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    chain += fmt::format("{}({}, {}) ", stage_macros[static_cast<int>(stages[stage].kind)], stage, stage + 1);
  }
  const auto type = static_cast<int>(info.pixel_type);
  runtime::ProgramSource source{"data/deliver.cl", {{"SOURCE", source_types[type]}, {"STAGES", chain}}};
  return source.define("FULL_SCALE", full_scales[type])
      .define("STAGE_COUNT", std::ssize(stages))
      .define("CHANNELS", info.shape.channels)
      .define("TARGET_CHANNELS", inputs.stores_targets ? info.target.shape.channels : 0)
      .define("TARGET_PADDING", info.target.is_mask() ? config::no_class : 0)
      .define("RUN", run_length(info.shape))
      .define("STORAGE_BF16", inputs.options.storage_type == base::DType::bf16)
      .define("STORAGE_F16", inputs.options.storage_type == base::DType::f16)
      .define("STORAGE_F64", inputs.options.storage_type == base::DType::f64);
}

runtime::Grid delivery_grid(const StoreInputs& inputs) {
  const base::ImageShape shape = inputs.dataset->info().shape;
  const int64_t items = group_items(inputs.device.abilities()), rows = inputs.options.capacity;
  if (items == 1) return {.groups = {1, 1, static_cast<size_t>(rows)}};
  const int64_t across = std::min<int64_t>(shape.width / run_length(shape), items);
  const int64_t down = std::min<int64_t>(shape.height, items / across);
  // Enough groups to fill any GPU. Beyond that, each item takes several lines and reads its record once for them all.
  constexpr int64_t plenty_of_groups = 4096;
  const int64_t bands = std::min(base::ceil_div(shape.height, down), base::ceil_div(plenty_of_groups, rows));
  return {.groups = {1, static_cast<size_t>(bands), static_cast<size_t>(rows)},
          .group_size = {static_cast<size_t>(across), static_cast<size_t>(down), 1}};
}

}  // namespace

size_t tone_table_bytes(const StoreInputs& inputs) {
  constexpr size_t levels = 256;
  const auto tone_stages = std::ranges::count(inputs.augmentation.stages(), StageKind::tone, &Stage::kind);
  return tone_stages * inputs.most_entries() * inputs.dataset->info().shape.channels * levels;
}

std::vector<runtime::Kernel> bind_delivery(const StoreInputs& inputs, const DeliveryBuffers& buffers) {
  const runtime::ProgramSource source = delivery_source(inputs);
  const base::ImageShape shape = inputs.dataset->info().shape;
  std::vector<runtime::KernelArgument> arguments{buffers.packet, buffers.stored, buffers.normalize,
                                                 buffers.tables, shape.height,   shape.width};
  std::vector<runtime::Kernel> kernels;
  const std::vector<Stage>& stages = inputs.augmentation.stages();
  size_t tone_stages = 0;
  for (int stage = 0; stage < std::ssize(stages); ++stage) {
    const bool is_tone = stages[stage].kind == StageKind::tone;
    if (!is_tone && stages[stage].kind != StageKind::jitter) continue;
    const int lanes = group_items(inputs.device.abilities());
    runtime::ProgramSource measuring = source;
    measuring.define("MEASURED_STAGE", stage).define("LANES", lanes).define("BLENDS", inputs.augmentation.blends());
    if (is_tone) measuring.define("FIRST_TABLE", static_cast<int64_t>(tone_stages++ * inputs.most_entries()));
    if (!is_tone) measuring.define("MEASURES_GRAY");
    const runtime::Grid grid{{inputs.most_entries(), 1, 1}, {static_cast<size_t>(lanes), 1, 1}};
    kernels.push_back(inputs.device.bind(measuring, is_tone ? "make_tables" : "measure_gray", arguments, grid));
  }
  const FeedTargets& targets = buffers.targets;
  if (inputs.stores_targets) {
    kernels.push_back(inputs.device.bind(source, "deliver_targets",
                                         {buffers.packet, buffers.stored, shape.height, shape.width, targets.labels},
                                         delivery_grid(inputs)));
  }
  arguments.insert(arguments.end(), {buffers.label_words, targets.state, targets.images, targets.labels});
  kernels.push_back(inputs.device.bind(source, "deliver", arguments, delivery_grid(inputs)));
  return kernels;
}

}  // namespace convoy::data
