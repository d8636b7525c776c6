#include "parallel/reduce/gradient_bucket.hpp"

#include <algorithm>

#include "core/ir/step_state.hpp"

namespace convoy::parallel {
namespace {

std::vector<uint32_t> places_of_exact_values(const plan::ParameterLayout& layout, int bucket) {
  std::vector<uint32_t> places;
  const auto add = [&](plan::ParameterLayout::Place start, int64_t count) {
    for (int64_t i = 0; i < count && start.bucket == bucket; ++i) places.push_back(start.offset + i);
  };
  for (size_t i = 0; i < layout.parameters.size(); ++i) {
    const ir::Parameter& parameter = layout.parameters[i];
    if (parameter.role == ir::ParameterRole::running_statistic) add(layout.places[i], parameter.count() + 1);
  }
  add(layout.totals, ir::total_count);
  return places;
}

}  // namespace

GradientBucket::GradientBucket(const Stage& stage, int bucket, bool compresses)
    : stage_(stage),
      slots_{stage.parameters.buckets[bucket].gradient},
      count_(stage.parameters.layout.buckets[bucket].count) {
  if (!compresses) return;
  rounded_ = stage.device.allocate(count_ * base::size_of(base::DType::bf16));
  decompression_.push_back(bind("reduce/compress.cl", "widen", {slots_[0], rounded_, count_}, count_));
  const std::vector<uint32_t> places = places_of_exact_values(stage.parameters.layout, bucket);
  if (places.empty()) return;
  exact_count_ = places.size();
  exact_ = stage.device.allocate(exact_count_ * sizeof(float));
  exact_places_ = stage.device.allocate(exact_count_ * sizeof(uint32_t));
  stage.queue.write_and_wait(exact_places_, 0, std::as_bytes(std::span(places)));
  decompression_.push_back(
      bind("reduce/compress.cl", "restore_exact", {slots_[0], exact_places_, exact_, exact_count_}, exact_count_));
}

runtime::Kernel GradientBucket::bind(const char* file, const char* kernel,
                                     const std::vector<runtime::KernelArgument>& arguments, uint64_t items) const {
  const size_t group = std::min(stage_.device.abilities().max_work_group, 256);
  return stage_.device.bind({.file = file}, kernel, arguments, {{(items + group - 1) / group, 1, 1}, {group, 1, 1}});
}

void GradientBucket::prepare(const Accumulation& plan) {
  for (const std::vector<Accumulation::Move>& moves : plan.after_micro_batch) {
    for (const Accumulation::Move& move : moves) {
      while (std::ssize(slots_) <= move.into) slots_.push_back(stage_.device.allocate(slots_[0].size()));
      if (!move.adds || additions_.contains({move.into, move.from})) continue;
      const uint64_t vectors = count_ / 4;
      additions_[{move.into, move.from}] =
          bind("reduce/add.cl", "add_into", {slots_[move.into], slots_[move.from], vectors}, vectors);
    }
  }
  for (const int part : plan.parts) {
    if (!rounded_ || compressions_.contains(part)) continue;
    compressions_[part] = bind("reduce/compress.cl", "compress",
                               {slots_[part], rounded_, count_, exact_places_, exact_, exact_count_}, count_);
  }
}

uint64_t GradientBucket::device_bytes() const {
  return (slots_.size() - 1) * slots_[0].size() + rounded_.size() + exact_.size() + exact_places_.size();
}

void GradientBucket::accumulate(const std::vector<Accumulation::Move>& moves) const {
  for (const Accumulation::Move& move : moves) {
    if (move.adds) {
      stage_.queue.launch(additions_.at({move.into, move.from}));
    } else {
      stage_.queue.copy(slots_[move.from], slots_[move.into], slots_[0].size());
    }
  }
}

void GradientBucket::compress(int slot) const { stage_.queue.launch(compressions_.at(slot)); }

void GradientBucket::decompress() const {
  for (const runtime::Kernel& kernel : decompression_) stage_.queue.launch(kernel);
}

}  // namespace convoy::parallel
