#pragma once

#include <span>
#include <vector>

#include "core/base/named_tensors.hpp"
#include "core/plan/parameter_layout.hpp"
#include "core/runtime/device.hpp"

namespace convoy::plan {

// One replica's parameters. Its training and inference plans both point into it.
struct DeviceParameters {
  struct Bucket {
    runtime::Buffer master;
    runtime::Buffer rounded_copy;  // only with 16-bit storage
    runtime::Buffer gradient;      // only if not frozen
  };

  ParameterLayout layout;
  base::DType storage_type = base::DType::f32;
  std::vector<Bucket> buckets;
};

// The memory is not touched until upload_weights and clear_gradients, so a model that only predicts never pays for
// its gradients.
DeviceParameters allocate_parameters(const runtime::Device& device, const ParameterLayout& layout,
                                     base::DType storage_type);

// Room for other values of the same parameters, with no gradients. The frozen buckets are the same buffers.
DeviceParameters allocate_average(const runtime::Device& device, const DeviceParameters& of);

// Between named tensors in PyTorch's order and one flat f32 array for each bucket in the device's order.
// flatten leaves zeros for a missing tensor, and unflatten passes over buckets whose array is empty.
using FlatArrays = std::vector<std::vector<float>>;
FlatArrays flatten(const ParameterLayout& layout, const base::NamedTensors& tensors);
base::NamedTensors unflatten(const ParameterLayout& layout, std::span<const std::span<const float>> buckets);

// These wait for the queue. Uploading refreshes the rounded copies too.
void upload_weights(const runtime::Queue& queue, const DeviceParameters& to, const base::NamedTensors& weights);
void clear_gradients(const runtime::Queue& queue,
                     const DeviceParameters& parameters);  // before the first backward pass
base::NamedTensors download_weights(const runtime::Queue& queue, const DeviceParameters& from);
base::NamedTensors download_gradients(const runtime::Queue& queue, const DeviceParameters& from);

}  // namespace convoy::plan
