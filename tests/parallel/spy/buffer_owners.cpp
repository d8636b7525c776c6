// Holds a run to the rule for several devices, which PoCL would let it break unnoticed: a buffer, with all its
// sub-buffers, is touched by one device only. Even reading is barred, because ROCm does not mark a parent as changed by
// a write through a sub-buffer, so a second GPU can read stale values.

#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "tests/parallel/spy/spy.hpp"

namespace convoy::spy {
namespace {

struct Books {
  std::mutex mutex;
  std::map<cl_mem, cl_mem> roots;
  std::map<cl_mem, cl_device_id> owners;  // by root
  std::map<cl_kernel, std::map<cl_uint, cl_mem>> arguments;
  std::set<cl_device_id> devices;
};

Books& books() {
  static auto* const instance = new Books;
  return *instance;
}

void touch(cl_command_queue queue, const std::string& command, const std::vector<cl_mem>& buffers) {
  cl_device_id device = nullptr;
  REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, nullptr);
  const std::lock_guard lock(books().mutex);
  if (books().devices.insert(device).second) std::fprintf(stderr, "spy: %zu devices\n", books().devices.size());
  for (cl_mem buffer : buffers) {
    const auto root = books().roots.find(buffer);
    if (root == books().roots.end() || books().owners.try_emplace(root->second, device).first->second == device)
      continue;
    std::fprintf(stderr, "spy: broken: %s touches another device's buffer\n", command.c_str());
  }
}

cl_mem adopt(cl_mem buffer, cl_mem parent) {
  const std::lock_guard lock(books().mutex);
  books().roots[buffer] = parent != nullptr ? parent : buffer;
  books().owners.erase(buffer);
  return buffer;
}

}  // namespace
}  // namespace convoy::spy

using namespace convoy::spy;

extern "C" {

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host, cl_int* status) {
  return adopt(REAL(clCreateBuffer)(context, flags, size, host, status), nullptr);
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void* region,
                         cl_int* status) {
  return adopt(REAL(clCreateSubBuffer)(parent, flags, type, region, status), parent);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  const std::lock_guard lock(books().mutex);
  if (index == 0) books().arguments.erase(kernel);
  cl_mem buffer = size == sizeof(void*) && value != nullptr ? *static_cast<const cl_mem*>(value) : nullptr;
  if (books().roots.contains(buffer)) books().arguments[kernel][index] = buffer;
  return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                              const size_t* items, const size_t* group, cl_uint count, const cl_event* waits,
                              cl_event* done) {
  if (is_sabotaged(kernel)) return clEnqueueMarkerWithWaitList(queue, count, waits, done);
  std::vector<cl_mem> buffers;
  {
    const std::lock_guard lock(books().mutex);
    for (const auto& argument : books().arguments[kernel]) buffers.push_back(argument.second);
  }
  touch(queue, name_of(kernel), buffers);
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, count, waits, done);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool block, size_t offset, size_t size, void* to,
                           cl_uint count, const cl_event* waits, cl_event* done) {
  touch(queue, "a read", {buffer});
  return REAL(clEnqueueReadBuffer)(queue, buffer, block, offset, size, to, count, waits, done);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool block, size_t offset, size_t size,
                            const void* from, cl_uint count, const cl_event* waits, cl_event* done) {
  touch(queue, "a write", {buffer});
  return REAL(clEnqueueWriteBuffer)(queue, buffer, block, offset, size, from, count, waits, done);
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool block, cl_map_flags flags, size_t offset,
                         size_t size, cl_uint count, const cl_event* waits, cl_event* done, cl_int* status) {
  touch(queue, "a map", {buffer});
  return REAL(clEnqueueMapBuffer)(queue, buffer, block, flags, offset, size, count, waits, done, status);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                           size_t size, cl_uint count, const cl_event* waits, cl_event* done) {
  touch(queue, "a copy", {from, to});
  return REAL(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, size, count, waits, done);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint count, const cl_event* waits, cl_event* done) {
  touch(queue, "a fill", {buffer});
  return REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset, size, count, waits, done);
}
}
