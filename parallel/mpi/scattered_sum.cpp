#include "parallel/mpi/scattered_sum.hpp"

#include <algorithm>

#include "parallel/mpi/liveness.hpp"
#include "parallel/sum_order.hpp"

namespace convoy::parallel::mpi {
namespace {

void convert(std::span<const float> from, float* to) { std::copy(from.begin(), from.end(), to); }
void convert(std::span<const float> from, uint16_t* to) {
  std::transform(from.begin(), from.end(), to, [](float value) { return base::to_bf16(value); });
}
void convert(std::span<const uint16_t> from, float* to) {
  std::transform(from.begin(), from.end(), to, [](uint16_t value) { return base::from_bf16(value); });
}

template <typename Wire>
void sum_as(MPI_Datatype type, MPI_Comm ranks, std::span<float> mine, const SumOrder& order) {
  int rank = 0;
  MPI_Comm_rank(ranks, &rank);
  const int size = static_cast<int>(order.parts_of_rank.size()), my_parts = order.parts_of_rank[rank];
  const size_t count = mine.size() / std::max(my_parts, 1);
  const int slice = static_cast<int>(base::ceil_div(std::min<int64_t>(static_cast<int64_t>(count), 1 << 20), size));
  const size_t piece = static_cast<size_t>(slice) * size;

  std::vector<int> sent(size, my_parts * slice), sent_at, received, received_at;
  int all_parts = 0;
  for (int other = 0; other < size; ++other) {
    sent_at.push_back(other * my_parts * slice);
    received.push_back(order.parts_of_rank[other] * slice);
    received_at.push_back(all_parts * slice);
    all_parts += order.parts_of_rank[other];
  }
  std::vector<Wire> outgoing(my_parts * piece), incoming(static_cast<size_t>(all_parts) * slice), sums(piece);
  std::vector<float> widened(incoming.size());
  std::vector<const float*> parts;
  for (size_t at = 0; at < widened.size(); at += slice) parts.push_back(&widened[at]);

  for (size_t first = 0; first < count; first += piece) {
    for (size_t at = first, other = 0; at < std::min(first + piece, count); at += slice, ++other) {
      for (int part = 0; part < my_parts; ++part) {
        convert(mine.subspan(part * count + at, std::min<size_t>(slice, count - at)),
                &outgoing[(other * my_parts + part) * slice]);
      }
    }
    check(MPI_Alltoallv(outgoing.data(), sent.data(), sent_at.data(), type, incoming.data(), received.data(),
                        received_at.data(), type, ranks));
    convert(incoming, widened.data());
    const std::span<float> my_sums(widened.data(), slice);
    add_in_order(parts, order.additions, my_sums);
    convert(my_sums, &sums[static_cast<size_t>(rank) * slice]);
    check(MPI_Allgather(MPI_IN_PLACE, 0, type, sums.data(), slice, type, ranks));
    convert(std::span(sums).first(std::min(piece, count - first)), &mine[first]);
  }
}

}  // namespace

void scattered_sum(MPI_Comm ranks, std::span<float> mine, const SumOrder& order, config::Compression wire) {
  if (wire == config::Compression::bf16) return sum_as<uint16_t>(MPI_UINT16_T, ranks, mine, order);
  sum_as<float>(MPI_FLOAT, ranks, mine, order);
}

}  // namespace convoy::parallel::mpi
