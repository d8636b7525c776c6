#include "core/optim/updater.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

namespace convoy::optim {
namespace {

// These mirror kernels/optim/tiles.cl.
struct Tile {
  uint64_t offset = 0;
  int32_t count = 0;
  int32_t is_statistic = 0;
  float rate = 0;
  int32_t unused = 0;
};
struct Progress {
  int32_t updates = 0, stopped = 0;
};

constexpr int64_t sum_lanes = 1024;
constexpr int64_t smallest_tile = 2 * sum_lanes;
constexpr int64_t tiles_aimed_at = 4096;  // every work-group reads a partial sum for each

struct Tiling {
  std::vector<Tile> tiles;
  std::vector<int32_t> bucket_starts;  // for each bucket that is not frozen, and then the end
};

// The parameters that have gradients, in the order that they lie.
std::vector<size_t> updated_parameters(const plan::ParameterLayout& layout) {
  std::vector<size_t> order(layout.parameters.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return layout.buckets[layout.places[i].bucket].frozen; });
  const auto position = [&](size_t i) { return std::pair(layout.places[i].bucket, layout.places[i].offset); };
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return position(a) < position(b); });
  return order;
}

Tiling cut_into_tiles(const plan::ParameterLayout& layout, const config::OptimizerSpec& spec) {
  const std::vector<size_t> order = updated_parameters(layout);
  int64_t total = 0;
  for (const size_t i : order) total += layout.parameters[i].count();
  const int64_t tile_size = std::max(smallest_tile, base::round_up(total / tiles_aimed_at, sum_lanes));

  Tiling tiling{.bucket_starts = {0}};
  auto next = order.begin();
  for (int bucket = 0; bucket < std::ssize(layout.buckets) && !layout.buckets[bucket].frozen; ++bucket) {
    for (; next != order.end() && layout.places[*next].bucket == bucket; ++next) {
      const ir::Parameter& parameter = layout.parameters[*next];
      const bool is_statistic = parameter.role == ir::ParameterRole::running_statistic;
      const bool decays = parameter.role == ir::ParameterRole::weight || spec.decay_norm_and_bias;
      const auto rate = static_cast<float>(is_statistic ? parameter.momentum : decays ? spec.weight_decay : 0);
      const int64_t count = parameter.count(), step = is_statistic ? count : tile_size;
      for (int64_t start = 0; start < count; start += step) {
        tiling.tiles.push_back({static_cast<uint64_t>(layout.places[*next].offset + start),
                                static_cast<int32_t>(std::min(step, count - start)), is_statistic, rate});
      }
    }
    tiling.bucket_starts.push_back(static_cast<int32_t>(tiling.tiles.size()));
  }
  return tiling;
}

std::vector<std::string> slot_names(const config::OptimizerSpec& spec) {
  if (spec.type != config::OptimizerType::sgd) return {"exp_avg", "exp_avg_sq"};
  if (spec.momentum != 0) return {"momentum"};
  return {};
}

// A CPU runs a few lone work-items with wide vectors, and a GPU a group for each tile.
struct LaunchShape {
  explicit LaunchShape(const runtime::Abilities& device)
      : is_cpu(device.kind == runtime::DeviceKind::cpu),
        group_size(is_cpu ? 1 : std::bit_floor<size_t>(std::min(256, device.max_work_group))),
        most_groups(is_cpu ? 4 * device.compute_units : std::numeric_limits<int32_t>::max()) {}

  runtime::ProgramSource source(const std::string& file) const {
    return runtime::ProgramSource{.file = file, .exact_division = true}
        .define("LANES", sum_lanes)
        .define("WIDTH", is_cpu ? 8 : 4)
        .define("GROUP_SIZE", static_cast<int64_t>(group_size));
  }
  runtime::Grid grid(int32_t tiles) const {
    return {{static_cast<size_t>(std::clamp(tiles, 1, most_groups)), 1, 1}, {group_size, 1, 1}};
  }

  bool is_cpu;
  size_t group_size;
  int32_t most_groups;
};

runtime::ProgramSource apply_source(const LaunchShape& shape, const config::OptimizerSpec& spec) {
  const bool has_momentum = spec.type == config::OptimizerType::sgd && spec.momentum != 0;
  return shape.source("optim/apply.cl")
      .define("OUTCOME_SLOTS", outcome_slots)
      .define("ADAM", spec.type != config::OptimizerType::sgd)
      .define("DECOUPLED_DECAY", spec.type == config::OptimizerType::adamw)
      .define("MOMENTUM", has_momentum)
      .define("NESTEROV", has_momentum && spec.nesterov);
}

void enqueue_each(const runtime::Queue& queue, const std::vector<plan::BoundLaunch>& launches,
                  std::vector<plan::LaunchRecord>* records) {
  for (const plan::BoundLaunch& launch : launches) launch.enqueue(queue, records);
}

}  // namespace

struct Updater::State {
  runtime::Buffer partials, progress, outcomes;
  std::vector<Slot> slots;
  std::vector<plan::BoundLaunch> measures, applies;
  uint64_t device_bytes = 0;

  runtime::Buffer zeros(const runtime::Device& device, const runtime::Queue& queue, size_t bytes) {
    runtime::Buffer buffer = device.allocate(bytes);
    queue.fill(buffer, 0);
    device_bytes += bytes;
    return buffer;
  }
  runtime::Buffer slot(size_t index, size_t bucket) const {
    return index < slots.size() ? slots[index].buckets[bucket] : runtime::Buffer{};
  }
};

Updater::Updater(const runtime::Device& device, const plan::DeviceParameters& parameters, const runtime::Buffer& state,
                 const config::OptimizerSpec& spec, config::OnNonFinite on_non_finite, OtherPartials others) {
  if (parameters.storage_type == base::DType::f64) throw base::RunError("the optimizer needs f32 master weights");
  const plan::ParameterLayout& layout = parameters.layout;
  const Tiling tiling = cut_into_tiles(layout, spec);
  const size_t bucket_count = tiling.bucket_starts.size() - 1;
  const int32_t all_partials = others.before + tiling.bucket_starts.back() + others.after;

  const auto self = std::make_shared<State>();
  const runtime::Queue queue = device.make_queue();
  const runtime::Buffer tiles = self->zeros(device, queue, tiling.tiles.size() * sizeof(Tile));
  self->partials = self->zeros(device, queue, base::round_up(all_partials + 1, sum_lanes) * sizeof(float));
  self->progress = self->zeros(device, queue, 2 * sizeof(Progress));
  self->outcomes = self->zeros(device, queue, outcome_slots * sizeof(StepOutcome));
  for (const std::string& name : slot_names(spec)) {
    Slot& slot = self->slots.emplace_back(Slot{name});
    for (size_t i = 0; i < bucket_count; ++i) {
      slot.buckets.push_back(self->zeros(device, queue, parameters.buckets[i].master.size()));
    }
  }
  queue.write_and_wait(tiles, 0, std::as_bytes(std::span(tiling.tiles)));

  const LaunchShape shape(device.abilities());
  const auto single = [](double value) { return static_cast<float>(value); };
  for (size_t i = 0; i < bucket_count; ++i) {
    const plan::DeviceParameters::Bucket& bucket = parameters.buckets[i];
    const int32_t first = tiling.bucket_starts[i], end = tiling.bucket_starts[i + 1];
    const auto bind = [&](const runtime::ProgramSource& source, const std::string& kernel, size_t bytes,
                          std::vector<runtime::KernelArgument> arguments) -> plan::BoundLaunch {
      arguments.insert(arguments.begin(), {tiles, first, end, bucket.gradient});
      const std::string work = kernel + " " + std::to_string(layout.buckets[i].count);
      return {device.bind(source, kernel, arguments, shape.grid(end - first)),
              {"optimizer", "update", kernel, work, 0, static_cast<double>(bytes)}};
    };
    self->measures.push_back(bind(shape.source("optim/measure.cl"), "measure_gradients", bucket.gradient.size(),
                                  {self->partials, others.before, self->progress}));
    self->applies.push_back(
        bind(apply_source(shape, spec), "apply_gradients",
             bucket.master.size() * (3 + 2 * self->slots.size()) + bucket.bf16_copy.size(),
             {bucket.master, bucket.bf16_copy, self->slot(0, i), self->slot(1, i), self->partials, all_partials,
              parameters.buckets[layout.totals.bucket].gradient, static_cast<uint64_t>(layout.totals.offset), state,
              self->progress, i + 1 == bucket_count ? self->outcomes : runtime::Buffer{},
              int32_t{on_non_finite == config::OnNonFinite::stop},
              single(spec.clip_norm.value_or(std::numeric_limits<double>::infinity())), single(spec.momentum),
              single(1 - spec.betas[0]), single(1 - spec.betas[1]), single(spec.eps)}));
  }
  state_ = self;
}

int32_t Updater::partial_count(const plan::ParameterLayout& layout) {
  return cut_into_tiles(layout, {}).bucket_starts.back();
}

void Updater::enqueue(const runtime::Queue& queue, std::vector<plan::LaunchRecord>* records) const {
  enqueue_measure(queue, records);
  enqueue_apply(queue, records);
}

void Updater::enqueue_measure(const runtime::Queue& queue, std::vector<plan::LaunchRecord>* records) const {
  enqueue_each(queue, state_->measures, records);
}

void Updater::enqueue_apply(const runtime::Queue& queue, std::vector<plan::LaunchRecord>* records) const {
  enqueue_each(queue, state_->applies, records);
}

size_t Updater::launch_count() const { return state_->measures.size() + state_->applies.size(); }

uint64_t Updater::device_bytes() const { return state_->device_bytes; }

const runtime::Buffer& Updater::outcomes() const { return state_->outcomes; }

const runtime::Buffer& Updater::partials() const { return state_->partials; }

const std::vector<Updater::Slot>& Updater::slots() const { return state_->slots; }

void Updater::restart_from(const runtime::Queue& queue, int32_t updates) const {
  const Progress progress[] = {{updates}, {updates}};
  queue.write_and_wait(state_->progress, 0, std::as_bytes(std::span(progress)));
}

}  // namespace convoy::optim
