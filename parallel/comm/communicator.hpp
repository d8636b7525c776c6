#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace convoy::parallel {

// One fixed way to add up arrays that lie on several ranks. The parts are numbered through the ranks in order.
struct SumOrder {
  struct Addition {
    int into = 0, from = 0;
  };
  std::vector<int> parts_of_rank;
  std::vector<Addition> additions;  // leaves the whole sum in part 0
};

// The ranks of a job. Collectives block, and one thread at a time may call them.
class Communicator {
 public:
  virtual ~Communicator() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual std::vector<std::string> gather_all(std::string_view mine) = 0;
  virtual std::string broadcast(std::string bytes, int root) = 0;
  // The same ranks, for use by another thread at the same time. Collective.
  virtual std::shared_ptr<Communicator> duplicate() = 0;

  // Sums leave the same bits on every rank.
  virtual void sum(std::span<float> values) = 0;
  // Sends bf16 and adds in fp32.
  virtual void sum_compressed(std::span<float> values) = 0;
  // `mine` holds this rank's parts back to back, or room for one if it has none. The sum replaces the first.
  virtual void sum_in_order(std::span<float> mine, const SumOrder& order) = 0;

  // The rest may be called from any thread, and holds for all duplicates too.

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

// Runs `work`, which makes no collective call, on every rank. If it throws on any, all throw the first one's error,
// and the communicator stays in use.
void on_every_rank(Communicator& communicator, const std::function<void()>& work);

std::string host_name();

// As in "rank 2 on node07".
std::string name_rank(int rank, const std::string& host = host_name());

}  // namespace convoy::parallel
