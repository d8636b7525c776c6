#pragma once

#include "core/data/feed/augment.hpp"
#include "core/ir/step_state.hpp"

namespace convoy::data {

// A micro-batch's samples, and where on the device their images lie.
struct SampleList {
  struct Entry {
    int64_t sample = 0;
    int64_t ticket = 0;  // see Sampler. It keys the augmentation, so a sample that comes twice looks different
    uint32_t image = 0;
    bool precedes_partner = false;  // the next entry is the next sample of the epoch
    int read_ahead = 0;             // above 0: it begins a run of so many samples; see RunOrder
  };

  int epoch = 1;
  int live = 0;
  std::vector<Entry> entries;  // may have one more than `live`: the last sample's partner in a blend
};

// All that the host sends for one micro-batch, laid out as kernels/data/deliver.cl describes.
class PacketWriter {
 public:
  // See FeedTargets for the last.
  PacketWriter(const Dataset& dataset, const Augmentation& augmentation, int capacity, bool with_labels,
               int floats_for_label);

  size_t bytes() const { return labels_offset_ + sizeof(uint32_t) * label_words_ * capacity_; }
  int label_words() const { return label_words_; }

  void write(const ir::StepState& state, const SampleList& list, std::byte* packet);

 private:
  std::byte* write_record(const SampleList::Entry& entry, int epoch, float& partner_share, std::byte* out) const;
  void write_label(const SampleList& list, int row, float partner_share, std::byte* out);

  const Dataset& dataset_;
  const Augmentation& augmentation_;
  int capacity_, label_words_ = 0;
  size_t labels_offset_;
  std::vector<float> target_, partner_target_;
};

}  // namespace convoy::data
