#include <dlfcn.h>
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/runtime/opencl.hpp"

namespace convoy::runtime {
namespace {

std::string status_name(cl_int status) {
#define STATUS(name) \
  { name, #name }
  // clang-format off
  static const std::map<cl_int, const char*> names{
      STATUS(CL_DEVICE_NOT_FOUND), STATUS(CL_DEVICE_NOT_AVAILABLE), STATUS(CL_COMPILER_NOT_AVAILABLE),
      STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE), STATUS(CL_OUT_OF_RESOURCES), STATUS(CL_OUT_OF_HOST_MEMORY),
      STATUS(CL_PROFILING_INFO_NOT_AVAILABLE), STATUS(CL_MEM_COPY_OVERLAP), STATUS(CL_BUILD_PROGRAM_FAILURE),
      STATUS(CL_MAP_FAILURE), STATUS(CL_MISALIGNED_SUB_BUFFER_OFFSET),
      STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST), STATUS(CL_DEVICE_PARTITION_FAILED),
      STATUS(CL_INVALID_VALUE), STATUS(CL_INVALID_DEVICE), STATUS(CL_INVALID_CONTEXT),
      STATUS(CL_INVALID_COMMAND_QUEUE), STATUS(CL_INVALID_MEM_OBJECT), STATUS(CL_INVALID_BINARY),
      STATUS(CL_INVALID_BUILD_OPTIONS), STATUS(CL_INVALID_PROGRAM_EXECUTABLE), STATUS(CL_INVALID_KERNEL_NAME),
      STATUS(CL_INVALID_ARG_INDEX), STATUS(CL_INVALID_ARG_VALUE), STATUS(CL_INVALID_ARG_SIZE),
      STATUS(CL_INVALID_KERNEL_ARGS), STATUS(CL_INVALID_WORK_GROUP_SIZE), STATUS(CL_INVALID_WORK_ITEM_SIZE),
      STATUS(CL_INVALID_EVENT_WAIT_LIST), STATUS(CL_INVALID_EVENT), STATUS(CL_INVALID_OPERATION),
      STATUS(CL_INVALID_BUFFER_SIZE), STATUS(CL_INVALID_GLOBAL_WORK_SIZE)};
  // clang-format on
#undef STATUS
  return names.contains(status) ? names.at(status) : fmt::format("status {}", status);
}

std::string_view likely_cause(cl_int status) {
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      return " (the device is out of memory; another program may be using it, or train.micro_batch is too large)";
    case CL_OUT_OF_RESOURCES:
    case CL_INVALID_COMMAND_QUEUE:
    case CL_DEVICE_NOT_AVAILABLE:
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
      return " (the device was lost, ran out of memory or met a fault in a kernel)";
    default:
      return "";
  }
}

Buffer make_buffer(const cl::Buffer& memory, size_t offset, size_t bytes, bool is_slice) {
  return {std::shared_ptr<Buffer::State>(new Buffer::State{memory, bytes, offset, is_slice})};
}

}  // namespace

std::string describe_failure(std::string_view call, cl_int status) {
  return fmt::format("{} failed with {}{}", call, status_name(status), likely_cause(status));
}

size_t Buffer::size() const { return state ? state->size : 0; }

Buffer Buffer::slice(size_t offset, size_t bytes) const {
  if (offset > size() || bytes > size() - offset) {
    throw base::RunError(fmt::format("{} bytes at {} lie outside a buffer of {}", bytes, offset, size()));
  }
  if (bytes == size()) return *this;
  if (bytes == 0) return {};
  return make_buffer(state->memory, state->offset + offset, bytes, true);
}

struct PinnedMemory::State {
  Queue queue;
  cl::Buffer memory;
  std::span<std::byte> bytes;

  ~State() {
    if (bytes.data() == nullptr) return;
    clEnqueueUnmapMemObject(queue.state->queue(), memory(), bytes.data(), 0, nullptr, nullptr);
    clFinish(queue.state->queue());
  }
};

namespace {

// OpenCL has no call that pins memory, but drivers pin a buffer in host memory for as long as it is mapped.
PinnedMemory map_host_buffer(const Device& device, cl_mem_flags source, void* memory, size_t bytes) {
  const auto pinned = std::make_shared<PinnedMemory::State>();
  const size_t size = std::max<size_t>(bytes, 1);
  pinned->queue = device.make_queue();
  translating_errors([&] {
    pinned->memory = cl::Buffer(device.state->context->context, CL_MEM_READ_WRITE | source, size, memory);
    void* mapped =
        pinned->queue.state->queue.enqueueMapBuffer(pinned->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size);
    pinned->bytes = {static_cast<std::byte*>(mapped), bytes};
  });
  return {pinned};
}

}  // namespace

std::span<std::byte> PinnedMemory::bytes() const { return state ? state->bytes : std::span<std::byte>{}; }

const Abilities& Device::abilities() const { return state->abilities; }

bool Device::shares_context_with(const Device& other) const { return state->context == other.state->context; }

Buffer Device::allocate(size_t bytes) const {
  if (bytes > abilities().max_allocation) {
    throw base::RunError(fmt::format("a buffer of {} is above the largest that {} allows, {}",
                                     base::format_bytes(bytes), abilities().name,
                                     base::format_bytes(abilities().max_allocation)));
  }
  return translating_errors([&] {
    const cl::Buffer memory(state->context->context, CL_MEM_READ_WRITE, std::max<size_t>(bytes, 1));
    return make_buffer(memory, 0, bytes, false);
  });
}

PinnedMemory Device::allocate_pinned(size_t bytes) const {
  return map_host_buffer(*this, CL_MEM_ALLOC_HOST_PTR, nullptr, bytes);
}

PinnedMemory Device::pin(std::span<std::byte> memory) const {
  return map_host_buffer(*this, CL_MEM_USE_HOST_PTR, memory.data(), memory.size());
}

Buffer Device::import_memory(int descriptor, size_t bytes) const {
  // The call is OpenCL 3.0's, and Convoy must start with an older loader too.
  using Create = cl_mem (*)(cl_context, const cl_ulong*, cl_mem_flags, size_t, void*, cl_int*);
  const auto create = reinterpret_cast<Create>(dlsym(RTLD_DEFAULT, "clCreateBufferWithProperties"));
  if (create == nullptr) throw base::RunError("the OpenCL loader is older than 3.0, and cannot import memory");
  constexpr cl_ulong opaque_descriptor = 0x2060, device_list = 0x2051;  // from cl_khr_external_memory
  const cl_ulong properties[] = {opaque_descriptor,
                                 static_cast<cl_ulong>(descriptor),
                                 device_list,
                                 reinterpret_cast<cl_ulong>(state->device()),
                                 0,
                                 0};
  cl_int status = CL_SUCCESS;
  const cl::Buffer memory(create(state->context->context(), properties, CL_MEM_READ_WRITE, bytes, nullptr, &status));
  require_success("importing memory with clCreateBufferWithProperties", status);
  return make_buffer(memory, 0, bytes, false);
}

Queue Device::make_queue(bool profiling) const {
  return translating_errors([&] {
    const cl_command_queue_properties properties = profiling ? CL_QUEUE_PROFILING_ENABLE : 0;
    const cl::CommandQueue queue(state->context->context, state->device, properties);
    return Queue{std::make_shared<Queue::State>(Queue::State{state, queue})};
  });
}

}  // namespace convoy::runtime
