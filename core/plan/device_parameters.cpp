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

void require_size(const ir::Parameter& parameter, const std::vector<float>& values) {
  if (std::ssize(values) == parameter.count()) return;
  throw base::InputError(fmt::format("tensor '{}' has {} values, and the model needs {}", parameter.name, values.size(),
                                     parameter.count()));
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
  const size_t real_size = base::size_of(ir::real_type_of(storage_type));
  for (const ParameterLayout::Bucket& bucket : layout.buckets) {
    DeviceParameters::Bucket& buffers = parameters.buckets.emplace_back();
    buffers.master = device.allocate(bucket.count * real_size);
    if (base::has_16_bits(storage_type))
      buffers.rounded_copy = device.allocate(bucket.count * base::size_of(storage_type));
    if (!bucket.frozen) buffers.gradient = device.allocate(bucket.count * real_size);
  }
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
    require_size(parameter, values);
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
    require_size(parameter, weights.at(parameter.name).values);
  }
  for (const DeviceParameters::Bucket& bucket : to.buckets) {
    queue.fill(bucket.master, 0);
    queue.fill(bucket.rounded_copy, 0);
  }
  // One tensor at a time, since fresh host memory for all of them takes longer to get than to fill.
  std::vector<float> reordered;
  for (size_t i = 0; i < to.layout.parameters.size(); ++i) {
    const ir::Parameter& parameter = to.layout.parameters[i];
    const ParameterLayout::Place& place = to.layout.places[i];
    reordered.resize(parameter.count());
    transpose_filters(parameter, parameter.taps, weights.at(parameter.name).values.data(), reordered.data());
    const auto write = [&](const runtime::Buffer& buffer, base::DType type) {
      const size_t size = base::size_of(type);
      if (buffer) write_as<float>(queue, buffer.slice(place.offset * size, reordered.size() * size), type, reordered);
    };
    write(to.buckets[place.bucket].master, ir::real_type_of(to.storage_type));
    write(to.buckets[place.bucket].rounded_copy, to.storage_type);
  }
  queue.finish();
}

void clear_gradients(const runtime::Queue& queue, const DeviceParameters& parameters) {
  for (const DeviceParameters::Bucket& bucket : parameters.buckets) queue.fill(bucket.gradient, 0);
  queue.finish();
}

base::NamedTensors download_weights(const runtime::Queue& queue, const DeviceParameters& from) {
  return download(queue, from, &DeviceParameters::Bucket::master);
}

base::NamedTensors download_gradients(const runtime::Queue& queue, const DeviceParameters& from) {
  return download(queue, from, &DeviceParameters::Bucket::gradient);
}

}  // namespace convoy::plan
