#pragma once

#include "parallel/replica/replicas.hpp"

namespace convoy::parallel {

uint64_t parameter_bytes(const JobContext& job, const plan::ParameterLayout& layout, base::DType storage_type);

// By stage. Throws base::InputError.
void require_room_for_parameters(const JobContext& job, const std::vector<plan::ParameterLayout>& layouts,
                                 base::DType storage_type);

struct MemoryUse {
  int64_t batch_size = 0;  // 0: no training
  bool infers = false;
  int training_limit = INT32_MAX, inference_limit = INT32_MAX;  // for a plan that is smaller than the micro-batch
};

// The bytes left on this rank's fullest device. If there are none, throws base::InputError with a micro-batch that
// fits.
uint64_t require_room(JobContext& job, const Replicas& replicas, int micro_batch, const MemoryUse& use);

}  // namespace convoy::parallel
