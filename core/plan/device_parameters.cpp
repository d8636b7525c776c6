#include "core/plan/device_parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/plan/host_values.hpp"

namespace convoy::plan {
namespace {

int64_t filter_size(const ir::Parameter& parameter) {
  return parameter.transposed ? parameter.count() : parameter.count() / parameter.shape[0];
}

// Each of the parameter's filters is a matrix with `columns` columns in `from`, and is transposed into `to`.
void transpose_filters(const ir::Parameter& parameter, int64_t columns, const float* from, float* to) {
  const int64_t count = parameter.count();
  if (parameter.taps == 1) {
    std::copy_n(from, count, to);
    return;
  }
  const int64_t size = filter_size(parameter), rows = size / columns;
  for (int64_t start = 0; start < count; start += size) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        to[start + column * rows + row] = from[start + row * columns + column];
      }
    }
  }
}

base::NamedTensors download(const runtime::Queue& queue, const DeviceParameters& from,
                            runtime::Buffer DeviceParameters::Bucket::*member) {
  FlatArrays arrays(from.buckets.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    const runtime::Buffer& buffer = from.buckets[i].*member;
    if (buffer)
      arrays[i] = read_as<float>(queue, buffer, ir::real_type_of(from.storage_type), from.layout.buckets[i].count);
  }
  const std::vector<std::span<const float>> views(arrays.begin(), arrays.end());
  return unflatten(from.layout, views);
}

}  // namespace

DeviceParameters allocate_parameters(const runtime::Device& device, const ParameterLayout& layout,
                                     base::DType storage_type) {
  DeviceParameters parameters{layout, storage_type};
  const runtime::Queue queue = device.make_queue();
  for (const ParameterLayout::Bucket& bucket : layout.buckets) {
    const auto zeros = [&](base::DType type) {
      runtime::Buffer buffer = device.allocate(bucket.count * base::size_of(type));
      queue.fill(buffer, 0);
      return buffer;
    };
    DeviceParameters::Bucket& buffers = parameters.buckets.emplace_back();
    buffers.master = zeros(ir::real_type_of(storage_type));
    if (base::has_16_bits(storage_type)) buffers.rounded_copy = zeros(storage_type);
    if (!bucket.frozen) buffers.gradient = zeros(ir::real_type_of(storage_type));
  }
  queue.finish();
  return parameters;
}

DeviceParameters allocate_average(const runtime::Device& device, const DeviceParameters& of) {
  DeviceParameters average = of;
  for (DeviceParameters::Bucket& bucket : average.buckets) {
    if (!std::exchange(bucket.gradient, {})) continue;
    bucket.master = device.allocate(bucket.master.size());
    if (bucket.rounded_copy) bucket.rounded_copy = device.allocate(bucket.rounded_copy.size());
  }
  return average;
}

FlatArrays flatten(const ParameterLayout& layout, const base::NamedTensors& tensors) {
  FlatArrays arrays;
  for (const ParameterLayout::Bucket& bucket : layout.buckets) arrays.emplace_back(bucket.count);
  for (size_t i = 0; i < layout.parameters.size(); ++i) {
    const ir::Parameter& parameter = layout.parameters[i];
    const ParameterLayout::Place& place = layout.places[i];
    const auto found = tensors.find(parameter.name);
    if (found == tensors.end()) continue;
    const std::vector<float>& values = found->second.values;
    if (std::ssize(values) != parameter.count()) {
      throw base::InputError(fmt::format("tensor '{}' has {} values, and the model needs {}", parameter.name,
                                         values.size(), parameter.count()));
    }
    transpose_filters(parameter, parameter.taps, values.data(), &arrays[place.bucket][place.offset]);
  }
  return arrays;
}

base::NamedTensors unflatten(const ParameterLayout& layout, std::span<const std::span<const float>> buckets) {
  base::NamedTensors tensors;
  for (size_t i = 0; i < layout.parameters.size(); ++i) {
    const ir::Parameter& parameter = layout.parameters[i];
    const ParameterLayout::Place& place = layout.places[i];
    if (place.bucket >= std::ssize(buckets) || buckets[place.bucket].empty()) continue;
    base::HostTensor& tensor = tensors[parameter.name] = {parameter.shape, std::vector<float>(parameter.count())};
    const int64_t channels = filter_size(parameter) / parameter.taps;
    transpose_filters(parameter, channels, &buckets[place.bucket][place.offset], tensor.values.data());
  }
  return tensors;
}

void upload_weights(const runtime::Queue& queue, const DeviceParameters& to, const base::NamedTensors& weights) {
  for (const ir::Parameter& parameter : to.layout.parameters) {
    if (!weights.contains(parameter.name))
      throw base::InputError(fmt::format("tensor '{}' is missing", parameter.name));
  }
  const FlatArrays arrays = flatten(to.layout, weights);
  for (size_t i = 0; i < arrays.size(); ++i) {
    write_as<float>(queue, to.buckets[i].master, ir::real_type_of(to.storage_type), arrays[i]);
    if (to.buckets[i].rounded_copy) write_as<float>(queue, to.buckets[i].rounded_copy, to.storage_type, arrays[i]);
  }
}

base::NamedTensors download_weights(const runtime::Queue& queue, const DeviceParameters& from) {
  return download(queue, from, &DeviceParameters::Bucket::master);
}

base::NamedTensors download_gradients(const runtime::Queue& queue, const DeviceParameters& from) {
  return download(queue, from, &DeviceParameters::Bucket::gradient);
}

}  // namespace convoy::plan
