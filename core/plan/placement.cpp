#include "core/plan/placement.hpp"

#include <algorithm>
#include <numeric>

#include "core/backends/binding.hpp"
#include "core/plan/hoisting.hpp"

namespace convoy::plan {
namespace {

struct Tenant {
  uint64_t offset, end;
  size_t first, last;
};

// The start of the smallest gap that fits among the tenants who meet `lifetime`, or else the end of the last of them.
uint64_t best_offset(const std::vector<Tenant>& tenants_by_offset, const Lifetime& lifetime, uint64_t bytes) {
  uint64_t free_from = 0, best_gap = UINT64_MAX;
  std::optional<uint64_t> best;
  for (const Tenant& tenant : tenants_by_offset) {
    if (tenant.last < lifetime.first || tenant.first > lifetime.last) continue;
    if (tenant.offset >= free_from + bytes && tenant.offset - free_from < best_gap) {
      best_gap = tenant.offset - free_from;
      best = free_from;
    }
    free_from = std::max(free_from, tenant.end);
  }
  return best.value_or(free_from);
}

class Packer {
 public:
  Packer(uint64_t alignment, uint64_t largest_buffer) : alignment_(alignment), largest_buffer_(largest_buffer) {}

  // Takes the arena that grows least, and opens one when none has room.
  Spot add(const Lifetime& lifetime) {
    const uint64_t padded = base::round_up(lifetime.bytes, alignment_);
    Spot spot{buffer_bytes.size(), 0, lifetime.bytes};
    uint64_t least_growth = UINT64_MAX;
    for (size_t buffer = 0; buffer < tenants_.size() && !lifetime.alone; ++buffer) {
      if (tenants_[buffer].empty()) continue;
      const uint64_t offset = best_offset(tenants_[buffer], lifetime, padded);
      const uint64_t end = offset + lifetime.bytes, growth = end - std::min(end, buffer_bytes[buffer]);
      if (end > largest_buffer_ || growth >= least_growth) continue;
      least_growth = growth;
      spot = {buffer, offset, lifetime.bytes};
    }
    if (spot.buffer == buffer_bytes.size()) {
      buffer_bytes.push_back(0);
      tenants_.emplace_back();
    }
    buffer_bytes[spot.buffer] = std::max(buffer_bytes[spot.buffer], spot.offset + spot.bytes);
    if (!lifetime.alone) admit(spot.buffer, {spot.offset, spot.offset + padded, lifetime.first, lifetime.last});
    return spot;
  }

  std::vector<uint64_t> buffer_bytes;

 private:
  void admit(size_t buffer, const Tenant& tenant) {
    std::vector<Tenant>& tenants = tenants_[buffer];
    const auto before = [](const Tenant& a, const Tenant& b) { return a.offset < b.offset; };
    tenants.insert(std::upper_bound(tenants.begin(), tenants.end(), tenant, before), tenant);
  }

  uint64_t alignment_, largest_buffer_;
  std::vector<std::vector<Tenant>> tenants_;  // by buffer; empty for one that is not shared
};

uint64_t total(const std::vector<uint64_t>& sizes) { return std::accumulate(sizes.begin(), sizes.end(), uint64_t{0}); }

template <typename Rank>
Packing pack_in_order(const std::vector<Lifetime>& lifetimes, Packer packer, const Rank& rank) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return rank(lifetimes[a]) > rank(lifetimes[b]); });
  std::vector<Spot> spots(lifetimes.size());
  for (const size_t index : order) spots[index] = packer.add(lifetimes[index]);
  return {packer.buffer_bytes, spots};
}

// By value. What crosses to other devices has a buffer to itself, since OpenCL keeps devices coherent per buffer.
std::vector<std::optional<Lifetime>> value_lifetimes(const ir::Graph& graph, const Selection& selection) {
  std::vector<std::optional<Lifetime>> lifetimes(graph.values.size());
  for (size_t id = 0; id < graph.values.size(); ++id) {
    if (graph.values[id].storage == ir::Storage::kept)
      lifetimes[id] = {.bytes = graph.values[id].bytes(), .alone = true};
  }
  for (size_t time = 0; time < selection.size(); ++time) {
    const Choice& choice = selection[time];
    const auto* exchange = backends::ops_in(graph, choice.range).front().as<ir::Exchange>();
    for (const ir::ValueId id : exchange ? std::vector{exchange->value} : backends::values_named_by(choice.recipe)) {
      if (graph.values[id].storage != ir::Storage::temporary) continue;
      if (!lifetimes[id]) lifetimes[id] = {.bytes = graph.values[id].bytes(), .first = time};
      lifetimes[id]->last = std::max(lifetimes[id]->last, ends_after(selection, time));
      if (exchange) lifetimes[id]->alone = true;
    }
  }
  return lifetimes;
}

}  // namespace

// Largest first suits a chain of short lives. Longest first suits training, whose saved tensors nest like a stack.
Packing pack(const std::vector<Lifetime>& lifetimes, uint64_t alignment, uint64_t largest_buffer) {
  const Packer packer(alignment, largest_buffer);
  const Packing by_size = pack_in_order(
      lifetimes, packer, [](const Lifetime& life) { return std::pair(life.bytes, life.last - life.first); });
  const Packing by_length = pack_in_order(
      lifetimes, packer, [](const Lifetime& life) { return std::pair(life.last - life.first, life.bytes); });
  return total(by_size.buffer_bytes) <= total(by_length.buffer_bytes) ? by_size : by_length;
}

uint64_t Placement::bytes() const { return total(buffer_bytes); }

Placement place(const ir::Graph& graph, const Selection& selection, const runtime::Abilities& device,
                bool separate_buffers) {
  const std::vector<std::optional<Lifetime>> of_values = value_lifetimes(graph, selection);
  std::vector<Lifetime> lifetimes;
  for (const auto& lifetime : of_values) {
    if (lifetime) lifetimes.push_back(*lifetime);
  }
  for (size_t time = 0; time < selection.size(); ++time) {
    const ir::Recipe& recipe = selection[time].recipe;
    const std::set<int> kept = hoisted_from(graph, recipe).scratch;
    for (int index = 0; index < std::ssize(recipe.scratch_bytes); ++index) {
      const uint64_t bytes = recipe.scratch_bytes[index];
      lifetimes.push_back(kept.contains(index) ? Lifetime{bytes, 0, selection.size()}
                                               : Lifetime{bytes, time, ends_after(selection, time)});
    }
  }
  for (Lifetime& lifetime : lifetimes) lifetime.alone = lifetime.alone || separate_buffers;

  const Packing packing = pack(lifetimes, device.sub_buffer_alignment, device.max_allocation);
  Placement placement{.buffer_bytes = packing.buffer_bytes};
  auto spot = packing.spots.begin();
  for (const auto& lifetime : of_values) placement.values.push_back(lifetime ? std::optional(*spot++) : std::nullopt);
  for (const Choice& choice : selection) {
    const auto first = spot;
    spot += std::ssize(choice.recipe.scratch_bytes);
    placement.scratch.emplace_back(first, spot);
  }
  return placement;
}

}  // namespace convoy::plan
