#include "parallel/replica/snapshot.hpp"

#include <set>

#include "core/base/text.hpp"
#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {
namespace {

bool holds_weights(const std::string& slot) { return slot.empty() || slot == unaveraged_slot; }

}  // namespace

Snapshot::Snapshot(const Replica& replica, bool with_optimizer) : replica_(replica) {
  for (int stage = 0; stage < std::ssize(replica_); ++stage) {
    const auto add = [&](const std::string& slot, const runtime::Buffer& buffer) {
      arrays_.push_back({stage, slot, buffer, replica_[stage].device.allocate_pinned(buffer.size())});
    };
    for (const auto& bucket : replica_[stage].model().buckets) add({}, bucket.master);
    for (const auto& bucket : replica_[stage].parameters.buckets) {
      if (replica_[stage].average && bucket.gradient) add(unaveraged_slot, bucket.master);
    }
    if (!with_optimizer) continue;
    for (const plan::OptimizerState::Slot& slot : replica_[stage].optimizer->slots) {
      for (const runtime::Buffer& buffer : slot.buckets) add(slot.name, buffer);
    }
  }
}

void Snapshot::take() {
  for (const Array& array : arrays_) replica_[array.stage].queue.read(array.buffer, 0, array.copy.bytes());
  taken_.clear();
  for (const Stage& stage : replica_) taken_.push_back(stage.queue.mark());
}

void Snapshot::wait() const {
  for (const runtime::Event& event : taken_) event.wait();
}

uint64_t Snapshot::weights_checksum() const {
  wait();
  uint64_t digest = 0;
  for (const Array& array : arrays_) {
    if (holds_weights(array.slot)) digest = base::hash_bytes(as_text<std::byte>(array.copy.bytes()), digest);
  }
  return digest;
}

base::NamedTensors Snapshot::tensors_of(const std::string& slot) const {
  wait();
  base::NamedTensors tensors;
  for (int stage = 0; stage < std::ssize(replica_); ++stage) {
    const plan::ParameterLayout& layout = replica_[stage].parameters.layout;
    std::vector<std::span<const float>> buckets;
    for (const Array& array : arrays_) {
      if (array.stage == stage && array.slot == slot) buckets.push_back(as_floats(array.copy.bytes()));
    }
    buckets.resize(layout.buckets.size());
    tensors.merge(plan::unflatten(layout, buckets));
    for (const ir::Parameter& parameter : layout.parameters) {
      if (!holds_weights(slot) && parameter.role == ir::ParameterRole::running_statistic) tensors.erase(parameter.name);
    }
  }
  return tensors;
}

base::NamedTensors Snapshot::optimizer_state() const {
  std::set<std::string> slots;
  for (const Array& array : arrays_) slots.insert(array.slot);
  slots.erase("");
  base::NamedTensors state;
  for (const std::string& slot : slots) {
    for (auto& [name, tensor] : tensors_of(slot)) state[slot + "/" + name] = std::move(tensor);
  }
  return state;
}

}  // namespace convoy::parallel
