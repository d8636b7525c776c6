#include "parallel/comm/mpi/wrap.hpp"

#include <climits>
#include <deque>

#include "core/base/error.hpp"
#include "parallel/comm/mpi/host_window.hpp"
#include "parallel/comm/mpi/scattered_sum.hpp"
#include "parallel/reduce/sum_order.hpp"

namespace convoy::parallel::mpi {
namespace {

void all_reduce(MPI_Comm ranks, std::span<float> values) {
  int size = 0;
  MPI_Comm_size(ranks, &size);
  // From four ranks up, Open MPI sends a piece as one message for each rank.
  const size_t piece = eager_bytes / sizeof(float) * (size < 4 ? 1 : size);
  std::deque<MPI_Request> requests;
  for (size_t first = 0; first < values.size() || !requests.empty(); requests.pop_front()) {
    for (; first < values.size() && requests.size() < messages_in_flight; first += piece) {
      const int count = static_cast<int>(std::min(piece, values.size() - first));
      check(MPI_Iallreduce(MPI_IN_PLACE, &values[first], count, MPI_FLOAT, MPI_SUM, ranks, &requests.emplace_back()));
    }
    wait_idly(requests.front());
  }
}

class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator(MPI_Comm ranks, std::shared_ptr<Liveness> liveness) : liveness_(std::move(liveness)) {
    check(MPI_Comm_dup(ranks, &ranks_));
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }

  ~MpiCommunicator() override {
    window_.reset();
    for (MPI_Comm* ranks : {&across_hosts_, &host_, &ranks_}) {
      if (*ranks != MPI_COMM_NULL && liveness_->can_part_in_order()) MPI_Comm_free(ranks);
    }
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::vector<std::string> gather_all(std::string_view mine) override {
    std::vector<std::string> all;
    liveness_->together(ranks_, [&] {
      const uint64_t my_size = mine.size();
      std::vector<uint64_t> sizes(size_);
      check(MPI_Allgather(&my_size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, ranks_));
      std::vector<int> counts, offsets;
      uint64_t total = 0;
      for (const uint64_t size : sizes) {
        if (total + size > INT_MAX) throw base::RunError("the ranks' results exceed 2 GiB; ask for fewer at a time");
        counts.push_back(static_cast<int>(size));
        offsets.push_back(static_cast<int>(total));
        total += size;
      }
      std::string bytes(total, ' ');
      check(MPI_Allgatherv(mine.data(), counts[rank_], MPI_CHAR, bytes.data(), counts.data(), offsets.data(), MPI_CHAR,
                           ranks_));
      for (int rank = 0; rank < size_; ++rank) all.push_back(bytes.substr(offsets[rank], counts[rank]));
    });
    return all;
  }

  std::string broadcast(std::string bytes, int root) override {
    liveness_->together(ranks_, [&] {
      uint64_t size = bytes.size();
      check(MPI_Bcast(&size, 1, MPI_UINT64_T, root, ranks_));
      bytes.resize(size);
      constexpr uint64_t piece = 1 << 30;
      for (uint64_t first = 0; first < size; first += piece) {
        check(MPI_Bcast(&bytes[first], static_cast<int>(std::min(piece, size - first)), MPI_CHAR, root, ranks_));
      }
    });
    return bytes;
  }

  std::shared_ptr<Communicator> duplicate() override {
    std::shared_ptr<Communicator> copy;
    liveness_->together(ranks_, [&] { copy = std::make_shared<MpiCommunicator>(ranks_, liveness_); });
    return copy;
  }

  void sum(std::span<float> values) override {
    find_hosts();
    if (!window_) return liveness_->together(ranks_, [&] { all_reduce(ranks_, values); });
    if (host_size_ == size_) return window_->sum(values, rank_by_rank(size_), nullptr);
    // Each slice then crosses the network once for its host, not once for each rank.
    window_->sum(values, rank_by_rank(host_size_), [&](std::span<float> slice) {
      liveness_->together(across_hosts_, [&] { all_reduce(across_hosts_, slice); });
    });
  }

  void sum_compressed(std::span<float> values) override {
    liveness_->together(ranks_, [&] { scattered_sum(ranks_, values, rank_by_rank(size_), config::Compression::bf16); });
  }

  void sum_in_order(std::span<float> mine, const SumOrder& order) override {
    find_hosts();
    if (window_ && host_size_ == size_) return window_->sum(mine, order, nullptr);
    liveness_->together(ranks_, [&] { scattered_sum(ranks_, mine, order, config::Compression::none); });
  }

  void set_timeout(double seconds) override { liveness_->set_timeout(seconds); }
  bool is_waiting_for_others() const override { return liveness_->is_waiting(); }
  void abandon(const std::string& reason) override { liveness_->abandon(reason); }
  void give_up(const std::string& reason) override { liveness_->give_up(reason); }

 private:
  // The window serves where every host has the same number of ranks, so that their slices match.
  void find_hosts() {
    if (host_ != MPI_COMM_NULL) return;
    liveness_->together(ranks_, [&] {
      check(MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host_));
      int place = 0, most = 0;
      MPI_Comm_rank(host_, &place);
      MPI_Comm_size(host_, &host_size_);
      check(MPI_Allreduce(&host_size_, &most, 1, MPI_INT, MPI_MAX, ranks_));
      if (!on_all(ranks_, host_size_ == most && most > 1)) return;
      check(MPI_Comm_split(ranks_, place, rank_, &across_hosts_));
      window_ = HostWindow::open(host_, *liveness_);
      if (!on_all(ranks_, window_ != nullptr)) window_.reset();
    });
  }

  std::shared_ptr<Liveness> liveness_;
  MPI_Comm ranks_ = MPI_COMM_NULL, host_ = MPI_COMM_NULL, across_hosts_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1, host_size_ = 1;
  std::unique_ptr<HostWindow> window_;
};

}  // namespace

std::shared_ptr<Communicator> wrap(MPI_Comm ranks, StallHandler on_stall) {
  int started = 0, level = MPI_THREAD_SINGLE, size = 0;
  MPI_Initialized(&started);
  if (started != 0) MPI_Query_thread(&level);
  if (level < MPI_THREAD_MULTIPLE) {
    throw base::InputError(
        "gradients travel on a thread of their own, so MPI must be started by MPI_Init_thread with "
        "MPI_THREAD_MULTIPLE, and be built to provide it");
  }
  if (ranks == MPI_COMM_NULL) throw base::InputError("the communicator is MPI_COMM_NULL");
  check(MPI_Comm_size(ranks, &size));
  if (size == 1) return single_process(std::move(on_stall));
  return std::make_shared<MpiCommunicator>(ranks, std::make_shared<Liveness>(ranks, std::move(on_stall)));
}

}  // namespace convoy::parallel::mpi
