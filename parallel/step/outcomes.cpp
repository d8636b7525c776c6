#include "parallel/step/outcomes.hpp"

#include <cstring>

#include "parallel/step/control_flags.hpp"

namespace convoy::parallel {
namespace {

constexpr size_t ring_bytes = ir::outcome_slots * sizeof(ir::StepOutcome);
constexpr double seconds_between_reads = 0.005;

}  // namespace

OutcomeReader::OutcomeReader(const Stage& stage, runtime::Buffer outcomes, int64_t steps_done, bool reads_every_step,
                             Handler handler)
    : queue_(stage.queue),
      outcomes_(std::move(outcomes)),
      memory_(stage.device.allocate_pinned(2 * ring_bytes)),
      reads_every_step_(reads_every_step),
      handler_(std::move(handler)),
      enqueued_(steps_done),
      requested_(steps_done),
      handled_(steps_done) {}

OutcomeReader::~OutcomeReader() { settle(queue_); }

void OutcomeReader::after_step() {
  const int64_t unread = ++enqueued_ - requested_;
  if (!reads_every_step_ && unread < ir::outcome_slots / 2 &&
      static_cast<double>(unread) * step_seconds_ < seconds_between_reads)
    return;
  start_read();
  collect(step_seconds_ < slow_step_seconds ? 1 : 0);
}

void OutcomeReader::drain() {
  if (requested_ < enqueued_) start_read();
  collect(0);
}

void OutcomeReader::start_read() {
  requested_ = enqueued_;
  Read& read =
      reads_.emplace_back(Read{requested_, {}, memory_.bytes().subspan(reads_started_++ % 2 * ring_bytes, ring_bytes)});
  queue_.read(outcomes_, 0, read.slots, &read.done);
  queue_.flush();
}

void OutcomeReader::collect(size_t reads_left) {
  while (reads_.size() > reads_left) {
    const Read read = std::move(reads_.front());
    reads_.pop_front();
    read.done.wait();
    // Two reads that end together say nothing of a step's time, so the estimate falls by degrees.
    const double measured = since_collected_.seconds() / static_cast<double>(read.last_step - handled_);
    step_seconds_ = std::max(measured, step_seconds_ / 4);
    since_collected_ = {};
    while (handled_ < read.last_step) {
      ir::StepOutcome outcome;
      std::memcpy(&outcome, &read.slots[++handled_ % ir::outcome_slots * sizeof outcome], sizeof outcome);
      handler_(handled_, outcome);
    }
  }
}

}  // namespace convoy::parallel
