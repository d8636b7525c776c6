#include "parallel/step/control_flags.hpp"

#include <utility>

#include "parallel/comm/bytes.hpp"

namespace convoy::parallel {

ControlFlags FlagExchange::around(const std::function<void()>& finish_step,
                                  const std::function<ControlFlags()>& my_flags) {
  if (ranks_.size() == 1) {
    finish_step();
    return {};
  }
  if (steps_are_quick_) thread_.post([this, mine = my_flags()] { exchange(mine); });
  finish_step();
  steps_are_quick_ ? thread_.wait() : exchange(my_flags());
  steps_are_quick_ = std::exchange(since_last_step_, {}).seconds() < slow_step_seconds;
  return raised_;
}

void FlagExchange::exchange(ControlFlags mine) {
  raised_ = {};
  for (const ControlFlags& flags : gather_values<ControlFlags>(ranks_, {mine})) {
    raised_.stop |= flags.stop;
    raised_.save |= flags.save;
  }
}

}  // namespace convoy::parallel
