#include "parallel/comm/mpi/liveness.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "parallel/comm/clock.hpp"

namespace convoy::parallel::mpi {
namespace {

struct Counted {
  explicit Counted(std::atomic<int>& counter) : count(counter) { ++count; }
  ~Counted() { --count; }
  std::atomic<int>& count;
};

bool is_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

}  // namespace

Liveness::Liveness(MPI_Comm ranks, StallHandler on_stall) : on_stall_(std::move(on_stall)) {
  check(MPI_Comm_dup(ranks, &ring_));
  MPI_Comm_rank(ring_, &rank_);
  MPI_Comm_size(ring_, &size_);
  const std::string name = name_rank(rank_);
  char previous[512] = {};
  check(MPI_Sendrecv(name.data(), static_cast<int>(name.size()), MPI_CHAR, (rank_ + 1) % size_, heartbeat, previous,
                     sizeof previous - 1, MPI_CHAR, (rank_ + size_ - 1) % size_, heartbeat, ring_, MPI_STATUS_IGNORE));
  previous_name_ = previous;

  // MPI_Finalize deletes MPI_COMM_SELF's attributes first, which ends the thread while MPI still works.
  const auto on_delete = [](MPI_Comm, int, void* self, void*) {
    static_cast<Liveness*>(self)->close();
    return MPI_SUCCESS;
  };
  check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &finalize_hook_, nullptr));
  check(MPI_Comm_set_attr(MPI_COMM_SELF, finalize_hook_, this));
  ticker_.emplace([this] { tick(); });
}

Liveness::~Liveness() {
  if (is_finalized()) return;
  MPI_Comm_delete_attr(MPI_COMM_SELF, finalize_hook_);
  MPI_Comm_free_keyval(&finalize_hook_);
}

void Liveness::wait_until(const std::function<bool()>& done, const std::function<void()>& pause) {
  const Counted waiter(waiters_);
  for (; !abandoned_; pause()) {
    if (done()) return;
  }
  throw base::RunError(reason_);
}

void Liveness::when_all_have_come(MPI_Comm ranks, const std::function<void()>& calls) {
  if (abandoned_) throw base::RunError(reason_);
  const Counted waiter(waiters_);
  MPI_Request arrival = MPI_REQUEST_NULL;
  check(MPI_Ibarrier(ranks, &arrival));
  // The others may take this rank at its word until they hear that the job is abandoned, so it waits that long.
  constexpr double seconds_to_hear = 10 * Ticker::seconds;
  std::optional<Stopwatch> since_abandoned;
  for (const Stopwatch waited; !is_done(arrival); back_off(waited)) {
    if (abandoned_ && !since_abandoned) since_abandoned.emplace();
    if (since_abandoned && since_abandoned->seconds() > seconds_to_hear) throw base::RunError(reason_);
  }
  calls();
}

bool Liveness::can_part_in_order() const { return !abandoned_ && std::uncaught_exceptions() == 0 && !is_finalized(); }

void Liveness::abandon(const std::string& reason) {
  // With a handler, its owner ends the other ranks.
  if (!record_reason(reason) || on_stall_) return;
  for (int rank = 0; rank < size_; ++rank) {
    if (rank != rank_) send(reason_, rank, alarm);
  }
}

void Liveness::give_up(const std::string& reason) {
  if (on_stall_) on_stall_(reason);
  abandon(reason);
}

bool Liveness::record_reason(const std::string& reason) {
  const std::lock_guard lock(reason_mutex_);
  if (abandoned_) return false;
  reason_ = reason;
  abandoned_ = true;
  return true;
}

void Liveness::send(std::string_view text, int rank, Tag tag) const {
  MPI_Request request = MPI_REQUEST_NULL;
  if (MPI_Isend(text.data(), static_cast<int>(text.size()), MPI_CHAR, rank, tag, ring_, &request) == MPI_SUCCESS) {
    MPI_Request_free(&request);
  }
}

void Liveness::receive(const MPI_Status& message) {
  int length = 0;
  MPI_Get_count(&message, MPI_CHAR, &length);
  std::string text(length, ' ');
  MPI_Recv(text.data(), length, MPI_CHAR, message.MPI_SOURCE, message.MPI_TAG, ring_, MPI_STATUS_IGNORE);
  if (message.MPI_TAG == heartbeat) silent_seconds_ = 0;
  if (message.MPI_TAG == farewell) previous_has_left_ = true;
  if (message.MPI_TAG == alarm) record_reason(text);
}

void Liveness::tick() {
  send({}, (rank_ + 1) % size_, heartbeat);
  if (!previous_has_left_ || is_waiting()) silent_seconds_ += Ticker::seconds;
  // A probe that finds nothing may itself bring messages in, so it takes two in a row to be sure.
  for (int misses = 0; misses < 2;) {
    int found = 0;
    MPI_Status message;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, ring_, &found, &message);
    misses = found != 0 ? 0 : misses + 1;
    if (found != 0) receive(message);
  }
  if (silent_seconds_ > timeout_ && !abandoned_) {
    give_up(fmt::format("{} has given no sign of life for {:g} s (parallel.timeout); it is frozen or cut off",
                        previous_name_, timeout_.load()));
  }
}

// A heartbeat left in flight could reach a later communicator, so the ring is either drained or never freed.
void Liveness::close() {
  ticker_.reset();
  if (!can_part_in_order()) return;
  send({}, (rank_ + 1) % size_, farewell);
  while (!previous_has_left_ && !abandoned_) {
    MPI_Status message;
    if (MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, ring_, &message) != MPI_SUCCESS) return;
    receive(message);
  }
  if (!abandoned_) MPI_Comm_free(&ring_);
}

}  // namespace convoy::parallel::mpi
