#pragma once

#include <map>

#include "parallel/reduce/sum_order.hpp"
#include "parallel/replica/replicas.hpp"

namespace convoy::parallel {

// One bucket of one replica, on that replica's own queue: the sums of its micro-batches, and their compression.
class GradientBucket {
 public:
  GradientBucket(const Stage& stage, int bucket, bool compresses);

  // Allocates and binds what the plan needs.
  void prepare(const Accumulation& plan);
  uint64_t device_bytes() const;

  const runtime::Buffer& slot(int number) const { return slots_[number]; }
  void accumulate(const std::vector<Accumulation::Move>& moves) const;

  // Under compression a slot travels as these two. Losses, running statistics and their counts are no gradients:
  // rounding them would bias results, not add noise. So they are also in `exact`, which is empty if there are none.
  const runtime::Buffer& rounded() const { return rounded_; }
  const runtime::Buffer& exact() const { return exact_; }
  void compress(int slot) const;
  void decompress() const;  // into slot 0

 private:
  runtime::Kernel bind(const char* file, const char* kernel, const std::vector<runtime::KernelArgument>& arguments,
                       uint64_t items) const;

  const Stage& stage_;
  std::vector<runtime::Buffer> slots_;
  uint64_t count_, exact_count_ = 0;
  runtime::Buffer rounded_, exact_, exact_places_;
  std::map<std::pair<int, int>, runtime::Kernel> additions_;  // by their two slots
  std::map<int, runtime::Kernel> compressions_;
  std::vector<runtime::Kernel> decompression_;
};

}  // namespace convoy::parallel
