// These calls are a step's whole cost on the host, so they use the C interface, which allocates and retains nothing.

#include "core/runtime/opencl.hpp"

namespace convoy::runtime {
namespace {

cl_command_queue handle_of(const Queue& queue) {
  const auto& launches_left = queue.state->device->launches_left;
  if (launches_left && *launches_left < 0) {
    // A lost device touches no more host memory, so the real one must be done with it.
    clFinish(queue.state->queue());
    throw base::RunError(describe_failure("a call to " + queue.state->device->abilities.name, CL_DEVICE_NOT_AVAILABLE));
  }
  return queue.state->queue();
}

cl_event* renewed(Event* event) {
  if (event == nullptr) return nullptr;
  event->state = std::make_shared<Event::State>();
  return &event->state->event();
}

void enqueue_marker(cl_command_queue queue, cl_event* event) {
  if (event == nullptr) return;
  require_success("clEnqueueMarkerWithWaitList", clEnqueueMarkerWithWaitList(queue, 0, nullptr, event));
}

void enqueue_read(cl_command_queue queue, cl_bool wait, const Buffer& from, size_t offset, std::span<std::byte> to,
                  cl_event* event) {
  if (to.empty()) return enqueue_marker(queue, event);
  require_success("clEnqueueReadBuffer",
                  clEnqueueReadBuffer(queue, from.state->memory(), wait, from.state->offset + offset, to.size(),
                                      to.data(), 0, nullptr, event));
}

}  // namespace

void Event::wait() const {
  if (state) require_success("clWaitForEvents", clWaitForEvents(1, &state->event()));
}

bool Event::done() const {
  if (!state) return true;
  const cl_int status = translating_errors([&] { return state->event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>(); });
  if (status < 0) throw base::RunError(describe_failure("a queued command", status));
  return status == CL_COMPLETE;
}

std::array<uint64_t, 2> Event::start_and_end_ns() const {
  wait();
  return translating_errors([&] {
    const uint64_t start = state->opening() != nullptr ? state->opening.getProfilingInfo<CL_PROFILING_COMMAND_END>()
                                                       : state->event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    return std::array<uint64_t, 2>{start, state->event.getProfilingInfo<CL_PROFILING_COMMAND_END>()};
  });
}

void Queue::launch(const Kernel& kernel, Event* done) const {
  if (state->device->launches_left) --*state->device->launches_left;
  cl_command_queue queue = handle_of(*this);
  const Kernel::State& bound = *kernel.state;
  cl_event* event = renewed(done);
  if (bound.library_call) {
    if (done != nullptr) enqueue_marker(queue, &done->state->opening());
    return bound.library_call(queue, event);
  }
  if (bound.items[0] * bound.items[1] * bound.items[2] == 0) return enqueue_marker(queue, event);
  const cl_int status = clEnqueueNDRangeKernel(queue, bound.kernel(), 3, nullptr, bound.items.data(),
                                               bound.group_size.data(), 0, nullptr, event);
  if (status != CL_SUCCESS) throw base::RunError(describe_failure("the launch of " + bound.name, status));
}

void Queue::write(const Buffer& to, size_t offset, std::span<const std::byte> from, Event* done) const {
  if (from.empty()) return enqueue_marker(handle_of(*this), renewed(done));
  require_success("clEnqueueWriteBuffer",
                  clEnqueueWriteBuffer(handle_of(*this), to.state->memory(), CL_FALSE, to.state->offset + offset,
                                       from.size(), from.data(), 0, nullptr, renewed(done)));
}

void Queue::read(const Buffer& from, size_t offset, std::span<std::byte> to, Event* done) const {
  enqueue_read(handle_of(*this), CL_FALSE, from, offset, to, renewed(done));
}

void Queue::copy(const Buffer& from, const Buffer& to, size_t bytes, Event* done) const {
  if (bytes == 0) return enqueue_marker(handle_of(*this), renewed(done));
  require_success("clEnqueueCopyBuffer",
                  clEnqueueCopyBuffer(handle_of(*this), from.state->memory(), to.state->memory(), from.state->offset,
                                      to.state->offset, bytes, 0, nullptr, renewed(done)));
}

void Queue::fill(const Buffer& buffer, uint8_t byte) const {
  if (buffer.size() == 0) return;
  // Some drivers store one pattern at a time, so it is as long as the size allows.
  std::array<uint8_t, 16> pattern{};
  pattern.fill(byte);
  size_t length = pattern.size();
  while ((buffer.size() | buffer.state->offset) % length != 0) length /= 2;
  require_success("clEnqueueFillBuffer",
                  clEnqueueFillBuffer(handle_of(*this), buffer.state->memory(), pattern.data(), length,
                                      buffer.state->offset, buffer.size(), 0, nullptr, nullptr));
}

void Queue::write_and_wait(const Buffer& to, size_t offset, std::span<const std::byte> from) const {
  // A blocking write may return before the data has arrived, and other queues must see it.
  Event written;
  write(to, offset, from, &written);
  written.wait();
}

void Queue::read_and_wait(const Buffer& from, size_t offset, std::span<std::byte> to) const {
  enqueue_read(handle_of(*this), CL_TRUE, from, offset, to, nullptr);
}

Event Queue::mark() const {
  Event event;
  enqueue_marker(handle_of(*this), renewed(&event));
  flush();
  return event;
}

void Queue::run_after(const Event& event) const {
  if (!event.state) return;
  require_success("clEnqueueBarrierWithWaitList",
                  clEnqueueBarrierWithWaitList(handle_of(*this), 1, &event.state->event(), nullptr));
}

void Queue::flush() const { require_success("clFlush", clFlush(handle_of(*this))); }

void Queue::finish() const { require_success("clFinish", clFinish(handle_of(*this))); }

}  // namespace convoy::runtime
