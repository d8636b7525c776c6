#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/config/experiment.hpp"
#include "core/plan/device_parameters.hpp"
#include "core/plan/launch_record.hpp"

namespace convoy::optim {

// What the update leaves for the host, in slot StepState::step % outcome_slots.
struct StepOutcome {
  int32_t step = 0;
  int32_t non_finite = 0;  // if set, nothing was changed
  float loss_sum = 0, correct = 0, samples = 0;
  float gradient_norm = 0;  // before clipping
  int32_t updates = 0;      // applied so far, this one included; Adam's bias correction counts these
};
inline constexpr int outcome_slots = 64;

// Where one model has several updaters, the partial norms of those before and after this one.
struct OtherPartials {
  int32_t before = 0, after = 0;
};

// Applies the summed gradients on the device: weights, their bf16 copies and running statistics. Gradients are
// rescaled by batch_samples / total_samples, so skipped samples leave a true mean; with no sample, nothing moves.
// A non-finite loss or gradient changes nothing. Under OnNonFinite::stop no later step changes anything either.
class Updater {
 public:
  // `state` holds a StepState.
  Updater(const runtime::Device& device, const plan::DeviceParameters& parameters, const runtime::Buffer& state,
          const config::OptimizerSpec& spec, config::OnNonFinite on_non_finite, OtherPartials others = {});

  void enqueue(const runtime::Queue& queue, std::vector<plan::LaunchRecord>* records = nullptr) const;
  size_t launch_count() const;
  uint64_t device_bytes() const;
  const runtime::Buffer& outcomes() const;

  // enqueue() in two halves. Measuring writes partial_count() floats of partials(), from OtherPartials::before on.
  // Clipping and the non-finite gate then follow the whole array, so the caller copies in the other updaters' parts.
  void enqueue_measure(const runtime::Queue& queue, std::vector<plan::LaunchRecord>* records = nullptr) const;
  void enqueue_apply(const runtime::Queue& queue, std::vector<plan::LaunchRecord>* records = nullptr) const;
  const runtime::Buffer& partials() const;
  static int32_t partial_count(const plan::ParameterLayout& layout);

  // The optimizer's state, for checkpoints: one f32 buffer for each bucket that is not frozen.
  struct Slot {
    std::string name;  // "momentum", "exp_avg", "exp_avg_sq"
    std::vector<runtime::Buffer> buckets;
  };
  const std::vector<Slot>& slots() const;
  // Sets the count of applied updates and clears a stop. Waits for the queue.
  void restart_from(const runtime::Queue& queue, int32_t updates) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace convoy::optim
