#pragma once

#include <atomic>

#include "parallel/comm/communicator.hpp"
#include "parallel/comm/ticker.hpp"

namespace convoy::parallel {

// Names this rank when it is alive but gets nowhere: a hung device, a read that never returns. A rank that is frozen
// as a whole is the communicator's to find.
class Watchdog {
 public:
  // A CPU's work and a compiler's show as processor time, however slow they are. A GPU's driver may spin on a hang.
  enum class Evidence { beats, beats_or_processor_time };

  // Watches while it lives. `activity` completes "while ...".
  class Watch {
   public:
    Watch(Watchdog& watchdog, const char* activity, Evidence evidence, double least_timeout = 0);
    ~Watch();

   private:
    friend Watchdog;
    void tick();

    Watchdog& watchdog_;
    Watch* outer_ = nullptr;
    const char* const activity_;
    const Evidence evidence_;
    const double timeout_;
    uint64_t beats_seen_ = 0;
    double still_seconds_ = -Ticker::seconds;  // the first tick may come at once
    double processor_seconds_seen_ = 0;
  };

  Watchdog(Communicator& communicator, double timeout);

  void beat() { beats_.fetch_add(1, std::memory_order_relaxed); }

 private:
  Communicator& communicator_;
  const double timeout_;
  std::atomic<uint64_t> beats_ = 0;
  std::mutex mutex_;  // guards the watches
  Watch* innermost_ = nullptr;
  Ticker ticker_;  // one for all of them, since starting a thread would slow a small prediction
};

}  // namespace convoy::parallel
