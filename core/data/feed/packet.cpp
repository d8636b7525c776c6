#include "core/data/feed/packet.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace convoy::data {
namespace {

template <typename Value>
std::byte* put(std::byte* out, const Value& value) {
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

}  // namespace

PacketWriter::PacketWriter(const Dataset& dataset, const Augmentation& augmentation, int capacity, bool with_labels,
                           int floats_for_label)
    : dataset_(dataset),
      augmentation_(augmentation),
      capacity_(capacity),
      labels_offset_(sizeof(ir::StepState) +
                     (capacity + 1) * (sizeof(uint32_t) + sizeof(Draw) * augmentation.stages().size())),
      target_(dataset.info().target.is_label() ? floats_for_label : dataset.info().target.shape.count()),
      partner_target_(target_) {
  if (with_labels)
    label_words_ = static_cast<int>(target_.empty() ? sizeof(ir::Label) / sizeof(uint32_t) : target_.size());
}

void PacketWriter::write(const ir::StepState& state, const SampleList& list, std::byte* packet) {
  std::byte* out = put(packet, state);
  float partner_share = 0;
  for (int row = 0; row < std::ssize(list.entries); ++row) {
    out = write_record(list.entries[row], list.epoch, partner_share, out);
    if (row < list.live && label_words_ > 0) {
      write_label(list, row, partner_share, packet + labels_offset_ + sizeof(uint32_t) * label_words_ * row);
    }
  }
  // Where the partner was skipped or there is none, the kernels may still look at its record.
  if (std::ssize(list.entries) == list.live) write_record({}, list.epoch, partner_share, out);
}

std::byte* PacketWriter::write_record(const SampleList::Entry& entry, int epoch, float& partner_share,
                                      std::byte* out) const {
  out = put(out, entry.image);
  for (const Stage& stage : augmentation_.stages()) {
    const bool blend = stage.kind == StageKind::blend;
    const Draw draw = blend && !entry.precedes_partner ? Draw{} : augmentation_.draw(stage, epoch, entry.ticket);
    if (blend) partner_share = augmentation_.partner_share(draw.region);
    out = put(out, draw);
  }
  return out;
}

void PacketWriter::write_label(const SampleList& list, int row, float partner_share, std::byte* out) {
  const int64_t sample = list.entries[row].sample;
  const int64_t partner = partner_share > 0 ? list.entries[row + 1].sample : sample;
  if (target_.empty()) {
    const int own = dataset_.label(sample);
    put(out, ir::Label{own, partner == sample ? own : dataset_.label(partner), partner_share});
    return;
  }
  read_as_floats(dataset_, sample, target_);
  if (partner != sample) read_as_floats(dataset_, partner, partner_target_);
  for (size_t at = 0; at < target_.size(); ++at) {
    const bool has_no_class = dataset_.info().target.is_label() && std::min(target_[at], partner_target_[at]) < 0;
    const bool blends = partner != sample && !has_no_class;
    out = put(out, blends ? std::lerp(target_[at], partner_target_[at], partner_share) : target_[at]);
  }
}

}  // namespace convoy::data
