#include "parallel/comm/mpi/wrap.hpp"

#include <algorithm>
#include <climits>

#include "core/base/error.hpp"
#include "parallel/comm/mpi/liveness.hpp"

namespace convoy::parallel::mpi {
namespace {

class MpiCommunicator final : public Communicator {
 public:
  // Takes `ranks` over.
  MpiCommunicator(MPI_Comm ranks, std::shared_ptr<Liveness> liveness) : liveness_(std::move(liveness)), ranks_(ranks) {
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }

  ~MpiCommunicator() override {
    if (liveness_->can_part_in_order()) MPI_Comm_free(&ranks_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::vector<std::string> gather_all(std::string_view mine) override {
    std::vector<std::string> all;
    when_all_have_come([&] {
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
    when_all_have_come([&] {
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

  std::shared_ptr<Communicator> split(int group, int order) override {
    MPI_Comm part = MPI_COMM_NULL;
    when_all_have_come([&] { check(MPI_Comm_split(ranks_, group < 0 ? MPI_UNDEFINED : group, order, &part)); });
    return group < 0 ? nullptr : std::make_shared<MpiCommunicator>(part, liveness_);
  }

  std::shared_ptr<Communicator> split_by_host() override {
    MPI_Comm host = MPI_COMM_NULL;
    when_all_have_come([&] { check(MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host)); });
    return std::make_shared<MpiCommunicator>(host, liveness_);
  }

  void when_all_have_come(const std::function<void()>& work) override { liveness_->when_all_have_come(ranks_, work); }

  Transfer start_all_to_all(std::span<const std::byte> outgoing, std::span<std::byte> incoming,
                            const std::vector<int>& bytes_from) override {
    // MPI reads these until the transfer is done.
    struct Layout {
      std::vector<int> sent, sent_at, received, received_at;
    };
    const int each = static_cast<int>(outgoing.size() / size_);
    const auto layout = std::make_shared<Layout>(Layout{.sent = std::vector(size_, each), .received = bytes_from});
    for (int rank = 0, at = 0; rank < size_; at += bytes_from[rank++]) {
      layout->sent_at.push_back(rank * each);
      layout->received_at.push_back(at);
    }
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Ialltoallv(outgoing.data(), layout->sent.data(), layout->sent_at.data(), MPI_BYTE, incoming.data(),
                         layout->received.data(), layout->received_at.data(), MPI_BYTE, ranks_, &request));
    return [request, layout]() mutable { wait_idly(request); };
  }

  Transfer start_all_gather(std::span<std::byte> all) override {
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), static_cast<int>(all.size() / size_), MPI_BYTE, ranks_,
                         &request));
    return [request]() mutable { wait_idly(request); };
  }

  void plain_all_reduce(std::span<float> values) override {
    check(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM, ranks_));
  }

  void wait_until(const std::function<bool()>& done, const std::function<void()>& pause) override {
    liveness_->wait_until(done, pause);
  }
  void set_timeout(double seconds) override { liveness_->set_timeout(seconds); }
  bool is_waiting_for_others() const override { return liveness_->is_waiting(); }
  void abandon(const std::string& reason) override { liveness_->abandon(reason); }
  void give_up(const std::string& reason) override { liveness_->give_up(reason); }

 private:
  std::shared_ptr<Liveness> liveness_;
  MPI_Comm ranks_;
  int rank_ = 0, size_ = 1;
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
  MPI_Comm own = MPI_COMM_NULL;
  check(MPI_Comm_dup(ranks, &own));
  return std::make_shared<MpiCommunicator>(own, std::make_shared<Liveness>(ranks, std::move(on_stall)));
}

}  // namespace convoy::parallel::mpi
