#include "core/backends/check/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/backends/binding.hpp"

namespace convoy::backends {
namespace {

constexpr uint8_t poison = 0xff;  // NaN in every float type
constexpr size_t guard_bytes = 1024;
constexpr double seconds_for_timing = 0.01;
constexpr int most_timed_runs = 25;

// In 16 bits a fused kernel skips roundings that the reference kernels make, which moves values by a few units in the
// last place and breaks near-ties in another way.
double tolerance(base::DType storage_type, Content content) {
  const bool is_integer = content == Content::mask || content == Content::choice;
  if (storage_type == base::DType::bf16) return is_integer ? 0.04 : 0.02;
  if (storage_type == base::DType::f16) return is_integer ? 0.01 : 0.004;
  return storage_type == base::DType::f64 ? 1e-9 : 2e-4;
}

std::vector<Recipe> reference_recipes(const Sites& sites, const OpRange& range) {
  std::vector<Recipe> recipes;
  for (size_t index = range.first; index < range.end(); ++index) {
    const Site site = sites.at({range.prepare, index, 1});
    recipes.push_back(plain_variant(site.ops.front()).build(site, {}));
  }
  return recipes;
}

std::string name_of(Content content) {
  if (content == Content::mask) return "mask";
  if (content == Content::choice) return "choice";
  if (content == Content::totals) return "totals";
  return content == Content::gradient ? "parameter gradient" : "result";
}

}  // namespace

Trial::Trial(const runtime::Device& device, const Sites& sites, const OpRange& range, int live)
    : device_(device),
      queue_(device.make_queue(true)),
      sites_(sites),
      range_(range),
      site_(sites.at(range)),
      kernels_(device_, queue_, site_, live) {
  const std::vector<ValueId> inputs = inputs_of(site_);
  for (const Op& op : site_.ops) {
    for (const Operand& operand : operands_of(op)) {
      if (inputs_.contains(operand.id) || std::count(inputs.begin(), inputs.end(), operand.id) == 0) continue;
      inputs_[operand.id] = poisoned(site_.value(operand.id).bytes());
      kernels_.make_up(op, operand, inputs_[operand.id].buffer);
    }
  }
  const StepState state{.random_key = 0x5eed, .first_sample = 11, .live = live, .batch_samples = 2};
  const Guarded& step = inputs_[site_.graph.state] = poisoned(sizeof state);
  queue_.write_and_wait(step.buffer, 0, std::as_bytes(std::span(&state, 1)));
}

Trial::Guarded Trial::poisoned(size_t bytes) const {
  const size_t padded = std::min<size_t>(base::round_up(bytes, 16) + guard_bytes, device_.abilities().max_allocation);
  Guarded guarded{device_.allocate(std::max(bytes, padded)), bytes};
  queue_.fill(guarded.buffer, poison);
  return guarded;
}

bool Trial::is_overrun(const Guarded& guarded) const {
  std::vector<std::byte> guard(guarded.buffer.size() - guarded.bytes);
  queue_.read_and_wait(guarded.buffer, guarded.bytes, guard);
  return std::count(guard.begin(), guard.end(), std::byte{poison}) != std::ssize(guard);
}

Trial::Bound Trial::bind(std::span<const Recipe> recipes) const {
  Bound bound;
  const auto buffer_of = [&](ValueId id) {
    if (inputs_.contains(id)) return inputs_.at(id).buffer;
    if (!bound.written.contains(id)) bound.written[id] = poisoned(site_.value(id).bytes());
    return bound.written[id].buffer;
  };
  const runtime::Buffer counters = allocate_counters(device_, queue_);
  for (const Recipe& recipe : recipes) {
    RecipeMemory memory{.value = buffer_of, .counters = counters};
    for (const size_t bytes : recipe.scratch_bytes) {
      memory.scratch.push_back(bound.scratch.emplace_back(poisoned(bytes)).buffer);
    }
    if (const size_t bytes = workspace_bytes(device_, recipe); bytes > 0) memory.workspace = device_.allocate(bytes);
    for (const runtime::Kernel& kernel : bind_recipe(device_, recipe, memory)) bound.kernels.push_back(kernel);
  }
  return bound;
}

void Trial::run(const Bound& bound) const {
  for (const runtime::Kernel& kernel : bound.kernels) queue_.launch(kernel);
  queue_.finish();
}

const Trial::Values& Trial::expected() {
  if (!expected_) {
    Bound reference = bind(reference_recipes(sites_, range_));
    run(reference);
    std::erase_if(reference.written, [&](const auto& entry) { return !site_.escapes(entry.first, range_.count); });
    expected_ = reference.written;
  }
  return *expected_;
}

void Trial::judge(const Op& op, const Operand& operand, const Values& actual, Verdict& verdict) {
  const auto blame = [&](std::string_view fault) {
    if (verdict.passed()) verdict.fault = fmt::format("the {} of {} {}", name_of(operand.content), describe(op), fault);
  };
  const auto stored = actual.find(operand.id);
  if (stored != actual.end() && is_overrun(stored->second)) blame("is written past its end");
  if (!site_.escapes(operand.id, range_.count)) return;
  if (stored == actual.end()) return blame("is never stored");
  const double error = kernels_.difference(operand, stored->second.buffer, expected().at(operand.id).buffer);
  if (operand.content != Content::mask && operand.content != Content::choice)
    verdict.error = std::max(verdict.error, error);
  const double allowed = tolerance(site_.graph.storage_type, operand.content);
  if (std::isinf(error)) blame("has values that are not finite or were never written");
  if (error > allowed) blame(fmt::format("is off by {:.2g}, and {} is allowed", error, allowed));
}

Verdict Trial::check(std::span<const Recipe> recipes) {
  // The reference kernels run second, so that they show any damage to the inputs.
  const Bound bound = bind(recipes);
  run(bound);
  Verdict verdict;
  if (std::any_of(bound.scratch.begin(), bound.scratch.end(), [&](const Guarded& each) { return is_overrun(each); })) {
    verdict.fault = fmt::format("the scratch of {} is written past its end", describe(site_));
  }
  for (const Op& op : site_.ops) {
    for (const Operand& operand : operands_of(op)) {
      if (operand.written) judge(op, operand, bound.written, verdict);
    }
  }
  return verdict;
}

double Trial::seconds(std::span<const Recipe> recipes, double enough) {
  const Bound bound = bind(recipes);
  const auto median_of = [&](int runs) {
    std::vector<std::vector<runtime::Event>> events(runs);
    for (auto& of_run : events) {
      for (const runtime::Kernel& kernel : bound.kernels) queue_.launch(kernel, &of_run.emplace_back());
    }
    queue_.finish();
    std::vector<double> times(runs);
    for (int run = 0; run < runs; ++run) {
      for (const runtime::Event& event : events[run]) {
        const auto [start, end] = event.start_and_end_ns();
        times[run] += 1e-9 * static_cast<double>(end - start);
      }
    }
    std::sort(times.begin(), times.end());
    return times[runs / 2];
  };
  run(bound);
  const double first = median_of(1);
  if (first > enough) return first;
  return median_of(static_cast<int>(std::clamp<double>(seconds_for_timing / first, 3, most_timed_runs)));
}

int short_batch(const Graph& graph) { return std::max(1, graph.samples - 1 - graph.samples / 4); }

Verdict check_recipes(const runtime::Device& device, const Sites& sites, const OpRange& range,
                      std::span<const Recipe> recipes) {
  try {
    Verdict full = Trial(device, sites, range, sites.graph().samples).check(recipes);
    const int live = short_batch(sites.graph());
    if (!full.passed() || live >= sites.graph().samples) return full;
    const Verdict part = Trial(device, sites, range, live).check(recipes);
    return {std::max(full.error, part.error),
            part.passed() ? "" : fmt::format("with {} live samples, {}", live, part.fault)};
  } catch (const base::RunError& error) {
    return {INFINITY, error.what()};
  }
}

}  // namespace convoy::backends
