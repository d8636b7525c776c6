#include "parallel/step/schedule.hpp"

#include <algorithm>
#include <set>

namespace convoy::parallel {
namespace {

class ScheduleWriter {
 public:
  using Kind = Action::Kind;

  ScheduleWriter(Schedule& schedule, const StageOutline& outline, int stage, int turn, bool computes)
      : schedule_(schedule), outline_(outline), stage_(stage), turn_(turn) {
    if (!computes) return;
    segments_ = backward_from_ = static_cast<int>(outline.segments.size());
    for (int segment = 0; segment < segments_; ++segment) {
      if (outline.segments[segment].ends_forward) backward_from_ = segment + 1;
    }
  }

  void forward() {
    add(stage_ == 0 ? Kind::load : Kind::receive, Pass::forward);
    for (int segment = 0; segment < backward_from_; ++segment) add_segment(Kind::compute, Pass::forward, segment);
    add(Kind::send, Pass::forward);
  }

  void repeat_forward() {
    add(Kind::receive, Pass::forward);
    for (int segment = 0; segment < backward_from_; ++segment) add_segment(Kind::recompute, Pass::forward, segment);
  }

  void backward() {
    add(Kind::receive, Pass::backward);
    std::set<int> finished;
    int released = 0;
    for (int segment = 0; segment < segments_; ++segment) {
      const std::vector<int>& buckets = outline_.segments[segment].finished_buckets;
      finished.insert(buckets.begin(), buckets.end());
      if (segment < backward_from_) continue;
      add_segment(Kind::compute, Pass::backward, segment);
      // The last bucket holds the totals, which must be sent to the other stages before anything is added to them.
      while (released + 1 < outline_.buckets && finished.contains(released))
        add(Kind::release, Pass::backward, released++);
    }
    add(Kind::send, Pass::backward);
    add(Kind::end_backward, Pass::backward);
    while (released < outline_.buckets) add(Kind::release, Pass::backward, released++);
  }

 private:
  void add(Kind kind, Pass pass, int index = 0) { schedule_.push_back({kind, stage_, turn_, pass, index}); }

  void add_segment(Kind kind, Pass pass, int segment) {
    add(kind, pass, segment);
    if (outline_.segments[segment].exchange) add(Kind::exchange, pass, segment);
  }

  Schedule& schedule_;
  const StageOutline& outline_;
  const int stage_, turn_;
  int segments_ = 0, backward_from_ = 0;
};

}  // namespace

Schedule make_schedule(std::span<const StageOutline> stages, int micro_batches, bool others_need_statistics) {
  const int turns = std::max(micro_batches, 1), last_stage = static_cast<int>(stages.size()) - 1;
  const bool computes = micro_batches > 0 || others_need_statistics;
  Schedule schedule;
  for (int tick = 0; tick < turns + last_stage; ++tick) {
    for (int stage = 0; stage <= last_stage; ++stage) {
      if (tick < turns) ScheduleWriter(schedule, stages[stage], stage, tick, computes).forward();
      const int returned = tick - (last_stage - stage);
      if (returned < 0 || returned >= turns) continue;
      ScheduleWriter writer(schedule, stages[stage], stage, returned, computes);
      const bool holds_its_activations = stage == last_stage || turns == 1;
      if (!holds_its_activations) writer.repeat_forward();
      writer.backward();
    }
  }
  return schedule;
}

}  // namespace convoy::parallel
