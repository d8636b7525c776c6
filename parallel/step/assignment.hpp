#pragma once

// From a step's number to its batch, and from a batch to each replica's micro-batches.

#include <cstdint>
#include <vector>

#include "parallel/reduce/sum_order.hpp"

namespace convoy::parallel {

// Consecutive positions in an epoch's order.
struct Batch {
  int epoch = 1;
  int64_t first = 0, samples = 0;

  Batch micro_batch(int index, int size) const;
};

struct Epochs {
  int64_t samples = 0, batch_size = 1;

  int64_t steps_each() const;
  // Steps count from 1. Step 0 is a warm-up without samples.
  Batch batch_of(int64_t step) const;
};

// The assignment that ends soonest if each replica takes so many seconds for a micro-batch.
Assignment assign_micro_batches(int micro_batches, const std::vector<double>& seconds_each);

double seconds_for(const Assignment& assignment, const std::vector<double>& seconds_each);

// Assigns micro-batches by the speeds that it was last told of; at first they are equal.
class Assigner {
 public:
  Assigner(int replicas, int micro_batch) : micro_batch_(micro_batch), seconds_each_(replicas, 1) {}

  int micro_batch() const { return micro_batch_; }
  const std::vector<double>& seconds_each() const { return seconds_each_; }
  // A batch without samples gives each replica one empty micro-batch.
  Assignment assign(const Batch& batch) const;
  // Takes the speeds only if they make `batch` clearly faster, so that noise does not change the assignment. Says if it
  // did.
  bool adopt(const std::vector<double>& seconds_each, const Batch& batch);

 private:
  int micro_batch_;
  std::vector<double> seconds_each_;
};

}  // namespace convoy::parallel
