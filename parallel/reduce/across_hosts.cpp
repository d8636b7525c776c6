#include "parallel/reduce/across_hosts.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace convoy::parallel {
namespace {

// A message too large to be sent eagerly waits for a go-ahead, which TCP queues behind the data coming the other way,
// so that a link's two directions take turns. Gradients therefore travel as many small messages.
constexpr int64_t eager_bytes = 60 << 10, messages_in_flight = 32;

}  // namespace

void AllReduceAcrossHosts::run(Communicator& rail, base::DType type, const SumOrder& order,
                               const std::vector<std::byte*>& parts, size_t count, std::byte* result) {
  if (count == 0) return;
  const int64_t hosts = rail.size(), own_parts = std::ssize(parts);
  const auto value_bytes = static_cast<int64_t>(base::size_of(type)), values = static_cast<int64_t>(count);
  const int64_t longest_slice = std::max<int64_t>(eager_bytes / value_bytes / std::ranges::max(order.parts_of_host), 1);
  // Equal pieces leave the last with the least padding.
  const int64_t slice = base::ceil_div(values, hosts * base::ceil_div(values, hosts * longest_slice));
  const int64_t slice_bytes = slice * value_bytes, piece_bytes = hosts * slice_bytes, bytes = values * value_bytes;
  const int64_t pieces = base::ceil_div(bytes, piece_bytes);
  const int64_t lag = std::clamp<int64_t>(messages_in_flight / hosts, 1, pieces), ring = 2 * lag + 1;
  if (std::ssize(pieces_) < ring) pieces_.resize(ring);
  std::vector<int> bytes_from;
  for (const int sent : order.parts_of_host) bytes_from.push_back(static_cast<int>(sent * slice_bytes));

  const auto scatter = [&](Piece& piece, int64_t at) {
    piece.outgoing.resize(own_parts * piece_bytes);
    piece.incoming.resize(std::reduce(bytes_from.begin(), bytes_from.end()));
    for (int64_t host = 0; host < hosts && at < bytes; ++host, at += slice_bytes) {
      for (int64_t part = 0; part < own_parts; ++part) {
        std::memcpy(&piece.outgoing[(host * own_parts + part) * slice_bytes], parts[part] + at,
                    std::min(slice_bytes, bytes - at));
      }
    }
    piece.transfer = rail.start_all_to_all(piece.outgoing, piece.incoming, bytes_from);
  };
  const auto add_and_gather = [&](Piece& piece) {
    piece.transfer();
    piece.sums.resize(piece_bytes);
    std::vector<std::byte*> slices;
    for (size_t at = 0; at < piece.incoming.size(); at += slice_bytes) slices.push_back(&piece.incoming[at]);
    add_in_order(type, slices, order.across_hosts, slice, &piece.sums[rail.rank() * slice_bytes]);
    piece.transfer = rail.start_all_gather(piece.sums);
  };
  const auto take_sums = [&](Piece& piece, int64_t at) {
    piece.transfer();
    std::memcpy(result + at, piece.sums.data(), std::min(piece_bytes, bytes - at));
  };
  rail.when_all_have_come([&] {
    for (int64_t turn = 0; turn < pieces + 2 * lag; ++turn) {
      if (turn < pieces) scatter(pieces_[turn % ring], turn * piece_bytes);
      if (turn >= lag && turn - lag < pieces) add_and_gather(pieces_[(turn - lag) % ring]);
      if (turn >= 2 * lag) take_sums(pieces_[(turn - 2 * lag) % ring], (turn - 2 * lag) * piece_bytes);
    }
  });
}

}  // namespace convoy::parallel
