// Holds a run to OpenCL's rules for memory that several devices use, which PoCL would let it break unnoticed:
// - a buffer, with all its sub-buffers, is written by one device;
// - commands of two devices on one buffer, if either writes, are ordered by an event or by a wait on the host.
// Order is tracked with vector clocks. A kernel is taken to write all its arguments, bar the one that add_into reads.

#include <cstdio>
#include <map>
#include <mutex>
#include <vector>

#include "tests/parallel/spy/spy.hpp"

namespace convoy::spy {
namespace {

using Clock = std::map<int, long>;  // by queue: the commands that are known to be complete

struct Access {
  cl_mem buffer;
  bool writes;
};

struct QueueState {
  int number;
  cl_device_id device;
  Clock clock;
};

struct Use {
  cl_device_id device;
  long last = 0, last_write = 0;
};

struct Books {
  std::mutex mutex;
  int queues_made = 0;
  Clock host;
  std::map<cl_command_queue, QueueState> queues;
  std::map<cl_event, Clock> events;
  std::map<cl_mem, cl_mem> roots;
  std::map<cl_mem, std::map<int, Use>> uses;  // by root and queue
  std::map<cl_kernel, std::map<cl_uint, cl_mem>> arguments;
  bool has_seen_hand_over = false;
};

Books& books() {
  static auto* const instance = new Books;
  return *instance;
}

void merge(Clock& into, const Clock& from) {
  for (const auto& [queue, count] : from) into[queue] = std::max(into[queue], count);
}

void check(QueueState& queue, const Access& access, const std::string& command) {
  std::map<int, Use>& uses = books().uses[books().roots[access.buffer]];
  for (const auto& [number, use] : uses) {
    if (use.device == queue.device) continue;
    if (!books().has_seen_hand_over) std::fputs("spy: a buffer was handed over\n", stderr);
    books().has_seen_hand_over = true;
    if (access.writes && use.last_write > 0)
      std::fprintf(stderr, "spy: broken: %s is a second writer\n", command.c_str());
    if (queue.clock[number] < (access.writes ? use.last : use.last_write)) {
      std::fprintf(stderr, "spy: broken: %s does not wait for another device\n", command.c_str());
    }
  }
  Use& mine = uses.try_emplace(queue.number, Use{queue.device}).first->second;
  mine.last = queue.clock[queue.number];
  if (access.writes) mine.last_write = mine.last;
}

struct Ordering {
  cl_uint count;
  const cl_event* waits;
  cl_event* done;
  bool blocked = false;
};

cl_int record(cl_int status, cl_command_queue handle, const std::string& command, const std::vector<Access>& accesses,
              const Ordering& ordering) {
  if (status != CL_SUCCESS) return status;
  const std::lock_guard lock(books().mutex);
  QueueState& queue = books().queues.at(handle);
  merge(queue.clock, books().host);
  for (cl_uint i = 0; i < ordering.count; ++i) merge(queue.clock, books().events[ordering.waits[i]]);
  ++queue.clock[queue.number];
  for (const Access& access : accesses) check(queue, access, command);
  if (ordering.done != nullptr) books().events[*ordering.done] = queue.clock;
  if (ordering.blocked) merge(books().host, queue.clock);
  return status;
}

cl_command_queue adopt(cl_command_queue queue, cl_device_id device) {
  const std::lock_guard lock(books().mutex);
  books().queues[queue] = {books().queues_made++, device};
  return queue;
}

cl_mem adopt(cl_mem buffer, cl_mem parent) {
  const std::lock_guard lock(books().mutex);
  books().roots[buffer] = parent != nullptr ? parent : buffer;
  books().uses.erase(buffer);
  return buffer;
}

}  // namespace
}  // namespace convoy::spy

using namespace convoy::spy;

extern "C" {

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int* status) {
  return adopt(REAL(clCreateCommandQueue)(context, device, properties, status), device);
}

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
  const std::string name = name_of(kernel);
  std::vector<Access> accesses;
  {
    const std::lock_guard lock(books().mutex);
    for (const auto& [index, buffer] : books().arguments[kernel])
      accesses.push_back({buffer, name != "add_into" || index == 0});
  }
  return record(REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items, group, count, waits, done),
                queue, name, accesses, {count, waits, done});
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool block, size_t offset, size_t size, void* to,
                           cl_uint count, const cl_event* waits, cl_event* done) {
  return record(REAL(clEnqueueReadBuffer)(queue, buffer, block, offset, size, to, count, waits, done), queue, "a read",
                {{buffer, false}}, {count, waits, done, block == CL_TRUE});
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool block, size_t offset, size_t size,
                            const void* from, cl_uint count, const cl_event* waits, cl_event* done) {
  return record(REAL(clEnqueueWriteBuffer)(queue, buffer, block, offset, size, from, count, waits, done), queue,
                "a write", {{buffer, true}}, {count, waits, done});
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool block, cl_map_flags flags, size_t offset,
                         size_t size, cl_uint count, const cl_event* waits, cl_event* done, cl_int* status) {
  void* mapped = REAL(clEnqueueMapBuffer)(queue, buffer, block, flags, offset, size, count, waits, done, status);
  record(*status, queue, "a map", {{buffer, true}}, {count, waits, done, block == CL_TRUE});
  return mapped;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void* mapped, cl_uint count,
                               const cl_event* waits, cl_event* done) {
  return record(REAL(clEnqueueUnmapMemObject)(queue, buffer, mapped, count, waits, done), queue, "an unmap",
                {{buffer, true}}, {count, waits, done});
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset,
                           size_t size, cl_uint count, const cl_event* waits, cl_event* done) {
  return record(REAL(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, size, count, waits, done), queue,
                "a copy", {{from, false}, {to, true}}, {count, waits, done});
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint count, const cl_event* waits, cl_event* done) {
  return record(REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset, size, count, waits, done),
                queue, "a fill", {{buffer, true}}, {count, waits, done});
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
  return record(REAL(clEnqueueMarkerWithWaitList)(queue, count, waits, done), queue, "a marker", {},
                {count, waits, done});
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
  return record(REAL(clEnqueueBarrierWithWaitList)(queue, count, waits, done), queue, "a barrier", {},
                {count, waits, done});
}

cl_int clFinish(cl_command_queue queue) {
  return record(REAL(clFinish)(queue), queue, "a finish", {}, {0, nullptr, nullptr, true});
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  const cl_int status = REAL(clWaitForEvents)(count, events);
  const std::lock_guard lock(books().mutex);
  for (cl_uint i = 0; i < count; ++i) merge(books().host, books().events[events[i]]);
  return status;
}
}
