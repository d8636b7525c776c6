#pragma once

#include <vector>

#include "parallel/comm/communicator.hpp"
#include "parallel/reduce/sum_order.hpp"

namespace convoy::parallel {

// Completes a sum among the ranks of a rail, in the order's own bits: MPI only moves the data. It is a reduce-scatter
// and an allgather, so each of n hosts sends 2 (n - 1) / n of the array, which is the least possible.
class AllReduceAcrossHosts {
 public:
  // Collective. `parts` are this host's order.sent, of `count` values each. `result` may be the first of them.
  void run(Communicator& rail, base::DType type, const SumOrder& order, const std::vector<std::byte*>& parts,
           size_t count, std::byte* result);

 private:
  // The array passes in pieces that have a slice for each host, and several pieces are under way at once.
  struct Piece {
    std::vector<std::byte> outgoing, incoming, sums;
    Communicator::Transfer transfer;
  };

  std::vector<Piece> pieces_;  // kept, so that later calls allocate nothing
};

}  // namespace convoy::parallel
