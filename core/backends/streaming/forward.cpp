#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/backends/op_run.hpp"
#include "core/backends/streaming/passes.hpp"
#include "core/backends/streaming/span.hpp"

namespace convoy::backends::streaming {
namespace {

// Channel c of the pass's input is channel c + offset of the part that has one.
struct Part {
  ValueId tensor;
  int channels, offset;
};

struct ForwardRun {
  OpRun run;
  Pass pass{"streaming/forward.cl", "stream_forward"};  // its extent is the output's
  std::vector<Part> parts;
  const Normalize* normalize = nullptr;
  const Normalize* addend_norm = nullptr;
  const GroupNormalize* group_normalize = nullptr;
  const Pool* pool = nullptr;
  const Activate* activate = nullptr;
  const Dropout* dropout = nullptr;
  ValueId addend = no_value;
  bool adds_before = false;
  ValueId y = no_value;
  const Pool* last_pool = nullptr;  // of y
};

void match_parts(ForwardRun& match) {
  constexpr size_t most_parts = 48;  // any device takes 1 KiB of arguments
  OpRun& run = match.run;
  if (const auto* join = run.next<JoinChannels>(); join != nullptr && join->parts.size() <= most_parts) {
    match.pass.extent = run.read(&JoinChannels::whole)->extent;
    int first = 0;
    for (size_t i = 0; i < join->parts.size(); first += join->part_channels[i++]) {
      match.parts.push_back({join->parts[i], join->part_channels[i], -first});
    }
  } else if (const auto* slice = run.read(&SliceChannels::part)) {
    match.pass.extent = slice->extent;
    match.parts.push_back({slice->whole, slice->whole_channels, slice->first});
  } else if (const auto* rotation = run.read(&RotateChannels::y)) {
    const int channels = rotation->extent.channels;
    match.pass.extent = rotation->extent;
    match.parts = {{rotation->x, channels, rotation->by}, {rotation->x, channels, rotation->by - channels}};
  }
  for (const Part& part : match.parts)
    match.pass.widest = std::gcd(match.pass.widest, std::gcd(part.channels, part.offset));
  run.store_tip();
}

// The first op that has channels sets the extent, and any other must agree: a reshape between ops is free.
template <typename T>
const T* match_norm(ForwardRun& match) {
  const T* norm = match.run.next<T>();
  if (norm == nullptr || (match.run.count() > 0 && norm->extent != match.pass.extent)) return nullptr;
  match.pass.extent = norm->extent;
  return match.run.pass(&T::x, &T::y);
}

void match_norm_and_pool(const Site& site, ForwardRun& match) {
  OpRun& run = match.run;
  match.normalize = match_norm<Normalize>(match);
  // A group norm's moments take a pass of their own, over a tensor that must be in memory.
  if (const auto* norm = site.op<GroupNormalize>(); norm != nullptr && streams_by_sample(norm->extent)) {
    match.group_normalize = match_norm<GroupNormalize>(match);
    match.pass.groups = norm->groups;
    match.pass.by_sample = true;
    match.pass.descending = false;
  }
  const Pool* pool = run.next<Pool>();
  if (pool == nullptr || !match.parts.empty() || !streams(site, pool->shape)) return;
  if (pool->picked == no_value || pool->source == run.first_input()) match.pool = run.pass(&Pool::x, &Pool::y);
  if (match.pool != nullptr) match.pass.extent = pool->shape.output;
  match.pass.pool = match.pool != nullptr ? &pool->shape : nullptr;
}

// As where a U-Net keeps a level's result for its way up.
void match_last_pool(const Site& site, ForwardRun& match) {
  const Pool* pool = match.run.next<Pool>();
  if (pool == nullptr || match.pool != nullptr || match.activate == nullptr || pool->picked != no_value ||
      pool->shape.input != match.pass.extent || !is_halving_max_pool(pool->shape) ||
      !site.escapes(match.y, match.run.count() + 1)) {
    return;
  }
  match.last_pool = match.run.read(&Pool::x);
  if (match.last_pool == nullptr) return;
  match.pass.pool = &pool->shape;
  match.pass.side = 2;
}

ForwardRun match_forward(const Site& site) {
  ForwardRun match{OpRun(site)};
  OpRun& run = match.run;
  match_parts(match);
  match_norm_and_pool(site, match);
  if (run.count() == 0) {
    if (const auto* add = run.next<Add>()) match.pass.extent = add->extent;
    if (const auto* activate = run.next<Activate>()) match.pass.extent = activate->extent;
    if (const auto* dropout = run.next<Dropout>()) match.pass.extent = dropout->extent;
  }
  if (match.pool == nullptr && match.normalize != nullptr) match.addend_norm = run.normalized_add(match.pass.extent);
  if (match.pool == nullptr) match.addend = match.addend_norm != nullptr ? match.addend_norm->x : run.add();
  match.adds_before = match.addend != no_value;
  if (const auto* next = run.next<Activate>(); next != nullptr && (next->mask == no_value || match.pass.width() == 8)) {
    match.activate = run.pass(&Activate::x, &Activate::y);
  }
  match.dropout = run.pass(&Dropout::x, &Dropout::y);
  if (!match.adds_before) match.addend = run.add();
  match.y = run.tip();
  match_last_pool(site, match);
  return match;
}

Arguments norm_arguments(const GroupNormalize& op) {
  return {Tensor{op.moments}, Tensor{op.scale}, Tensor{op.shift}, static_cast<float>(op.eps), Tensor{}, Tensor{}};
}

Arguments norm_arguments(const Normalize* op) {
  if (op == nullptr) return {Tensor{}, Tensor{}, Tensor{}, 0.0F, Tensor{}, Tensor{}};
  return {Tensor{op->moments},         Tensor{op->scale},       Tensor{op->shift},
          static_cast<float>(op->eps), Tensor{op->mean_update}, Tensor{op->variance_update}};
}

Arguments dropout_arguments(const Dropout* op, int width) {
  if (op == nullptr) return {1, 0, 0.0F, 0.0F};
  return {static_cast<uint32_t>(op->extent.pixels() * op->extent.channels / width), op->stream,
          static_cast<float>(op->rate), static_cast<float>(op->rate < 1 ? 1 / (1 - op->rate) : 0)};
}

void add_parts(KernelLaunch& launch, const Site& site, const ForwardRun& match) {
  const ValueId joined = match.run.first_input();
  const bool stores = !match.parts.empty() && joined != match.run.tip() && site.escapes(joined, match.run.count());
  launch.source.define("JOINS", !match.parts.empty()).define("STORE_JOINED", stores);
  add_arguments(launch, {Tensor{stores ? joined : no_value}});
  std::string& each_part = launch.source.defines["EACH_PART(F)"];
  for (size_t i = 0; i < match.parts.size(); ++i) {
    const Part& part = match.parts[i];
    each_part += fmt::format("F({}) ", i);
    add_arguments(launch, {Tensor{part.tensor}, part.channels / match.pass.width(), part.offset / match.pass.width()});
  }
}

}  // namespace

size_t covers_forward(const Site& site) {
  const ForwardRun match = match_forward(site);
  const auto is_short = [&](const Part& part) { return site.value(part.tensor).count < int64_t{1} << 32; };
  return streams(site, match.pass.extent) && std::all_of(match.parts.begin(), match.parts.end(), is_short)
             ? match.run.count()
             : 0;
}

Recipe build_forward(const Site& site, const Tuning& tuning) {
  const ForwardRun match = match_forward(site);
  Recipe recipe;
  if (const GroupNormalize* op = match.group_normalize) {
    finish_group_moments(recipe, site, *op, sum_moments(recipe, site, tuning, op->extent, op->groups, op->x));
  }
  const Tensor mask = tensor_of(match.activate, &Activate::mask);
  const Tensor choice = tensor_of(match.pool != nullptr ? match.pool : match.last_pool, &Pool::choice);
  const Tensor picked = tensor_of(match.pool, &Pool::picked);
  KernelLaunch launch = launch_pass(site, match.pass, tuning);
  if (match.last_pool != nullptr) launch.source.define("POOL", 0);
  launch.source.define("NORMALIZE", match.normalize != nullptr || match.group_normalize != nullptr)
      .define("NORMALIZE_ADDEND", match.addend_norm != nullptr)
      .define("ADD_BEFORE", match.adds_before)
      .define("ADD_AFTER", match.addend != no_value && !match.adds_before)
      .define("ACTIVATION", activation_code(match.activate))
      .define("DROPOUT", match.dropout != nullptr)
      .define("WRITE_MASK", mask.id != no_value)
      .define("WRITE_CHOICE", choice.id != no_value)
      .define("WRITE_PICKED", picked.id != no_value);
  const Arguments norm =
      match.group_normalize != nullptr ? norm_arguments(*match.group_normalize) : norm_arguments(match.normalize);
  const Tensor x{match.parts.empty() ? match.run.first_input() : match.parts.front().tensor};
  add_arguments(launch, Arguments{x, Tensor{match.addend}, Tensor{match.y}, mask, choice, picked,
                                  tensor_of(match.last_pool, &Pool::y)} +
                            norm + norm_arguments(match.addend_norm) + Arguments{Tensor{site.graph.state}} +
                            dropout_arguments(match.dropout, match.pass.width()));
  add_parts(launch, site, match);
  recipe.launches.emplace_back(std::move(launch));
  return recipe;
}

}  // namespace convoy::backends::streaming
