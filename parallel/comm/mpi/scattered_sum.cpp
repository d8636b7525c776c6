#include "parallel/comm/mpi/scattered_sum.hpp"

#include <algorithm>

#include "parallel/comm/mpi/calls.hpp"
#include "parallel/reduce/sum_order.hpp"

namespace convoy::parallel::mpi {
namespace {

void convert(std::span<const float> from, float* to) { std::copy(from.begin(), from.end(), to); }
void convert(std::span<const float> from, uint16_t* to) {
  std::transform(from.begin(), from.end(), to, [](float value) { return base::to_bf16(value); });
}
void convert(std::span<const uint16_t> from, float* to) {
  std::transform(from.begin(), from.end(), to, [](uint16_t value) { return base::from_bf16(value); });
}

// The array passes in pieces of one slice for each rank. A piece is scattered, added up and gathered, and several are
// at each of those stages at once.
template <typename AllReduce>
class ScatteredSum {
 public:
  ScatteredSum(MPI_Datatype type, MPI_Comm ranks, std::span<float> mine, const SumOrder& order)
      : type_(type), ranks_(ranks), mine_(mine), order_(order), size_(order.parts_of_rank.size()) {
    MPI_Comm_rank(ranks, &rank_);
    my_parts_ = order.parts_of_rank[rank_];
    count_ = mine.size() / std::max(my_parts_, 1);
    const int most_parts = *std::max_element(order.parts_of_rank.begin(), order.parts_of_rank.end());
    slice_ = std::min((count_ + size_ - 1) / size_, eager_bytes / sizeof(AllReduce) / most_parts);
    const int slice = static_cast<int>(slice_);
    int all_parts = 0;
    for (const int parts : order.parts_of_rank) {
      sent_at_.push_back(static_cast<int>(sent_.size()) * my_parts_ * slice);
      sent_.push_back(my_parts_ * slice);
      received_at_.push_back(all_parts * slice);
      received_.push_back(parts * slice);
      all_parts += parts;
    }
    widened_.resize(all_parts * slice_);
    for (int part = 0; part < all_parts; ++part) parts_.push_back(&widened_[part * slice_]);
  }

  void run() {
    const size_t pieces = (count_ + piece_length() - 1) / piece_length();
    const size_t lag = std::min(pieces, std::max<size_t>(messages_in_flight / size_, 1));
    ring_.resize(2 * lag + 1);
    for (size_t turn = 0; turn < pieces + 2 * lag; ++turn) {
      if (turn < pieces) scatter(turn);
      if (turn >= lag && turn - lag < pieces) add_and_gather(turn - lag);
      if (turn >= 2 * lag) take_sums(turn - 2 * lag);
    }
  }

 private:
  struct Piece {
    std::vector<AllReduce> outgoing, incoming, sums;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  size_t piece_length() const { return slice_ * size_; }
  Piece& piece_at(size_t index) { return ring_[index % ring_.size()]; }

  void scatter(size_t index) {
    Piece& piece = piece_at(index);
    piece.outgoing.resize(my_parts_ * piece_length());
    piece.incoming.resize(widened_.size());
    for (size_t rank = 0, at = index * piece_length(); rank < size_ && at < count_; ++rank, at += slice_) {
      for (int part = 0; part < my_parts_; ++part) {
        convert(mine_.subspan(part * count_ + at, std::min(slice_, count_ - at)),
                &piece.outgoing[(rank * my_parts_ + part) * slice_]);
      }
    }
    check(MPI_Ialltoallv(piece.outgoing.data(), sent_.data(), sent_at_.data(), type_, piece.incoming.data(),
                         received_.data(), received_at_.data(), type_, ranks_, &piece.request));
  }

  void add_and_gather(size_t index) {
    Piece& piece = piece_at(index);
    wait_idly(piece.request);
    convert(piece.incoming, widened_.data());
    const std::span<float> my_sums(widened_.data(), slice_);
    add_in_order(parts_, order_.additions, my_sums);
    piece.sums.resize(piece_length());
    convert(my_sums, &piece.sums[rank_ * slice_]);
    check(MPI_Iallgather(MPI_IN_PLACE, 0, type_, piece.sums.data(), static_cast<int>(slice_), type_, ranks_,
                         &piece.request));
  }

  void take_sums(size_t index) {
    Piece& piece = piece_at(index);
    wait_idly(piece.request);
    const size_t first = index * piece_length();
    convert(std::span(piece.sums).first(std::min(piece_length(), count_ - first)), &mine_[first]);
  }

  MPI_Datatype type_;
  MPI_Comm ranks_;
  std::span<float> mine_;
  const SumOrder& order_;
  int rank_ = 0, my_parts_ = 0;
  size_t size_, count_ = 0, slice_ = 0;
  std::vector<int> sent_, sent_at_, received_, received_at_;
  std::vector<float> widened_;  // this rank's slice of every part
  std::vector<const float*> parts_;
  std::vector<Piece> ring_;
};

}  // namespace

void scattered_sum(MPI_Comm ranks, std::span<float> mine, const SumOrder& order, config::Compression wire) {
  if (mine.empty()) return;
  if (wire == config::Compression::bf16) return ScatteredSum<uint16_t>(MPI_UINT16_T, ranks, mine, order).run();
  ScatteredSum<float>(MPI_FLOAT, ranks, mine, order).run();
}

}  // namespace convoy::parallel::mpi
