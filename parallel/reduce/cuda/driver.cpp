#include "parallel/reduce/cuda/driver.hpp"

#include <fmt/core.h>

#include <array>

#include "parallel/reduce/cuda/library.hpp"

namespace convoy::parallel::cuda {
namespace {

// From cuda.h.
constexpr int success = 0, not_ready = 600;
constexpr int pinned_allocation = 1, posix_descriptor = 1, on_device = 1, read_and_write = 3;
constexpr unsigned non_blocking_stream = 1;
constexpr uint64_t no_flags = 0;

struct AllocationProperties {
  int type, handle_types, location_type, location;
  void* windows_attributes;
  uint64_t flags;
};

struct Access {
  int location_type, location, flags;
};

const Library& driver() {
  static const Library library("libcuda.so.1");
  return library;
}

void require_success(const char* function, int status) {
  if (status == success) return;
  const char* name = nullptr;
  driver().call("cuGetErrorName", status, &name);
  throw base::RunError(fmt::format("{} failed with {}", function, name != nullptr ? name : std::to_string(status)));
}

template <typename... Arguments>
void call(const char* function, Arguments... arguments) {
  require_success(function, driver().call(function, arguments...));
}

// CUDA and OpenCL may number the GPUs differently, but agree on their UUIDs.
int number_in_cuda(const AssignedDevice& assigned) {
  const runtime::Abilities& abilities = assigned.device.abilities();
  constexpr size_t uuid_digits = 32;
  if (assigned.hardware_id.size() != uuid_digits) throw base::RunError("it needs NVIDIA GPUs");
  call("cuInit", 0U);
  int count = 0;
  call("cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    std::array<unsigned char, 16> uuid{};
    call("cuDeviceGet", &device, ordinal);
    call("cuDeviceGetUuid_v2", uuid.data(), device);
    std::string id;
    for (const unsigned char byte : uuid) id += fmt::format("{:02x}", byte);
    if (id == assigned.hardware_id) return device;
  }
  throw base::RunError("CUDA's driver does not list " + abilities.name);
}

// A handle keeps its memory alive, and so does each mapping and descriptor of it.
struct MemoryHandle {
  uint64_t value = 0;

  ~MemoryHandle() {
    if (value != 0) driver().call("cuMemRelease", value);
  }
};

Descriptor export_memory(const MemoryHandle& memory) {
  int descriptor = -1;
  call("cuMemExportToShareableHandle", &descriptor, memory.value, posix_descriptor, no_flags);
  return Descriptor(descriptor);
}

}  // namespace

Gpu::Gpu(const AssignedDevice& device) : number_(number_in_cuda(device)) {
  call("cuDevicePrimaryCtxRetain", &context_, number_);
  const Current current(*this);
  call("cuStreamCreate", &stream_, non_blocking_stream);
}

Gpu::~Gpu() {
  driver().call("cuStreamDestroy_v2", stream_);
  driver().call("cuDevicePrimaryCtxRelease_v2", number_);
}

// A failure here shows in the call that needs the context.
Gpu::Current::Current(const Gpu& gpu) { driver().call("cuCtxPushCurrent_v2", gpu.context_); }

Gpu::Current::~Current() {
  void* popped = nullptr;
  driver().call("cuCtxPopCurrent_v2", &popped);
}

void Gpu::copy(Address from, Address to, size_t bytes) const {
  const Current current(*this);
  if (bytes > 0) call("cuMemcpyAsync", to, from, bytes, stream_);
}

bool Gpu::is_idle() const {
  const Current current(*this);
  const int status = driver().call("cuStreamQuery", stream_);
  if (status != not_ready) require_success("cuStreamQuery", status);
  return status == success;
}

void Gpu::finish() const {
  const Current current(*this);
  call("cuStreamSynchronize", stream_);
}

Mapping::Mapping(const Gpu& user, const Descriptor& memory, size_t bytes) : user_(user), bytes_(bytes) {
  const Gpu::Current current(user);
  MemoryHandle handle;
  call("cuMemImportFromShareableHandle", &handle.value, intptr_t{memory.get()}, posix_descriptor);
  call("cuMemAddressReserve", &address_, bytes, size_t{0}, Address{0}, no_flags);
  try {
    call("cuMemMap", address_, bytes, size_t{0}, handle.value, no_flags);
    const Access access{on_device, user.number(), read_and_write};
    call("cuMemSetAccess", address_, bytes, &access, size_t{1});
  } catch (const base::RunError& error) {
    driver().call("cuMemUnmap", address_, bytes_);
    driver().call("cuMemAddressFree", address_, bytes_);
    throw base::RunError(fmt::format("a GPU cannot reach another's memory: {}", error.what()));
  }
}

Mapping::~Mapping() {
  const Gpu::Current current(user_);
  driver().call("cuMemUnmap", address_, bytes_);
  driver().call("cuMemAddressFree", address_, bytes_);
}

SharedBuffer allocate_shared(const Gpu& gpu, const runtime::Device& device, size_t bytes) {
  const Gpu::Current current(gpu);
  const AllocationProperties wanted{pinned_allocation, posix_descriptor, on_device, gpu.number(), nullptr, 0};
  MemoryHandle handle;
  call("cuMemCreate", &handle.value, bytes, &wanted, no_flags);
  return {export_memory(handle), device.import_memory(export_memory(handle).release(), bytes)};
}

}  // namespace convoy::parallel::cuda
