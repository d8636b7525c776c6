#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::parallel {

// The ranks of a job. Collectives block, and one thread at a time may call them.
class Communicator {
 public:
  virtual ~Communicator() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual std::vector<std::string> gather_all(std::string_view mine) = 0;
  virtual std::string broadcast(std::string bytes, int root) = 0;

  // The ranks that name the same group, sorted by `order`; null for a negative group. Another thread may use the
  // result at the same time.
  virtual std::shared_ptr<Communicator> split(int group, int order) = 0;
  virtual std::shared_ptr<Communicator> split_by_host() = 0;
  std::shared_ptr<Communicator> duplicate() { return split(0, rank()); }

  // Transfers run side by side, and cannot be called off. So they are started, and waited for, inside
  // when_all_have_come. Each returns the function that waits for it.
  using Transfer = std::function<void()>;
  virtual void when_all_have_come(const std::function<void()>& work) = 0;
  // Sends an equal part of `outgoing` to each rank, and receives `bytes_from` each, back to back.
  virtual Transfer start_all_to_all(std::span<const std::byte> outgoing, std::span<std::byte> incoming,
                                    const std::vector<int>& bytes_from) = 0;
  // `all` has an equal part for each rank, with this one's filled in.
  virtual Transfer start_all_gather(std::span<std::byte> all) = 0;

  // MPI_Allreduce, to compare the transports with.
  virtual void plain_all_reduce(std::span<float> values) = 0;

  // The rest may be called from any thread, and holds for all splits too.

  // Waits for what other ranks do outside MPI. `pause` must return within moments, so that the wait can be called off.
  virtual void wait_until(const std::function<bool()>& done, const std::function<void()>& pause) = 0;
  void throw_if_abandoned() {
    wait_until([] { return true; }, nullptr);
  }
  // A rank that gives no sign of life for this long is named, and the job given up.
  virtual void set_timeout(double seconds) = 0;
  virtual bool is_waiting_for_others() const = 0;
  // For a rank that cannot keep its place in the order of collectives: from now on they throw base::RunError.
  virtual void abandon(const std::string& reason) = 0;
  // For a rank that is stuck: a Session's job ends here, and any other is abandoned.
  virtual void give_up(const std::string& reason) = 0;
};

using StallHandler = std::function<void(const std::string& reason)>;

std::shared_ptr<Communicator> single_process(StallHandler on_stall = nullptr);

// Runs `work` on rank 0. Every rank returns its result or throws its error.
std::string on_first_rank(Communicator& communicator, const std::function<std::string()>& work);

// Runs `work`, on every rank. If it throws on any, all throw the first one's error, and the communicator stays in
// use. `work` may make only collective calls that fail in this way themselves.
void on_every_rank(Communicator& communicator, const std::function<void()>& work);

std::string host_name();

// As in "rank 2 on node07".
std::string name_rank(int rank, const std::string& host = host_name());

}  // namespace convoy::parallel
