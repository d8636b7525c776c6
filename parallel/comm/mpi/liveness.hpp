#pragma once

#include <atomic>
#include <optional>

#include "parallel/comm/communicator.hpp"
#include "parallel/comm/mpi/calls.hpp"
#include "parallel/comm/ticker.hpp"

namespace convoy::parallel::mpi {

// Keeps a job from hanging. Each rank sends heartbeats to the next in a ring, so a frozen rank has one accuser, and
// all waiting for other ranks happens here, where it can be called off.
class Liveness {
 public:
  Liveness(MPI_Comm ranks, StallHandler on_stall);
  ~Liveness();

  // `pause` must return within moments, so that the wait can be called off.
  void wait_until(const std::function<bool()>& done, const std::function<void()>& pause);
  // Runs MPI collectives once all of `ranks` have come, because they cannot be called off.
  void when_all_have_come(MPI_Comm ranks, const std::function<void()>& calls);
  // Whether the other ranks can be counted on to join in freeing what they share.
  bool can_part_in_order() const;

  void set_timeout(double seconds) { timeout_ = seconds; }
  bool is_waiting() const { return waiters_ > 0; }
  void abandon(const std::string& reason);
  void give_up(const std::string& reason);

 private:
  enum Tag { heartbeat, farewell, alarm };

  void tick();
  void receive(const MPI_Status& message);
  void send(std::string_view text, int rank, Tag tag) const;
  bool record_reason(const std::string& reason);
  void close();

  StallHandler on_stall_;
  MPI_Comm ring_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1, finalize_hook_ = MPI_KEYVAL_INVALID;
  std::string previous_name_;
  double silent_seconds_ = 0;
  bool previous_has_left_ = false;
  std::atomic<double> timeout_ = 300;
  std::atomic<int> waiters_ = 0;
  std::mutex reason_mutex_;
  std::string reason_;  // never changes once `abandoned_` is set
  std::atomic<bool> abandoned_ = false;
  std::optional<Ticker> ticker_;
};

}  // namespace convoy::parallel::mpi
