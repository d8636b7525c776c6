// A libcuda.so.1 that tests preload, so that the peer transport runs on PoCL's devices. Device memory is shared host
// memory, which PoCL uses in place. Under FAKE_CUDA_LOSES_COPIES, copies between GPUs do nothing.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "tests/parallel/spy/spy.hpp"

namespace {

std::vector<cl_device_id> known_devices;

// Every device of every process passes for a GPU of its own.
void write_uuid(int64_t device, void* to) {
  const std::array<int64_t, 2> uuid{getpid(), device};
  std::memcpy(to, uuid.data(), sizeof uuid);
}

template <typename T>
int answer(T* place, T value) {
  *place = value;
  return 0;
}

}  // namespace

extern "C" {

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void* value, size_t* size) {
  constexpr cl_device_info uuid = 0x106a;
  constexpr char extensions[] = "cl_khr_fp64 cl_khr_device_uuid";
  if (name == uuid) {
    if (std::ranges::count(known_devices, device) == 0) known_devices.push_back(device);
    write_uuid(std::ranges::find(known_devices, device) - known_devices.begin(), value);
  } else if (name == CL_DEVICE_EXTENSIONS) {
    if (size != nullptr) *size = sizeof extensions;
    if (value != nullptr) std::memcpy(value, extensions, sizeof extensions);
  } else {
    return REAL(clGetDeviceInfo)(device, name, room, value, size);
  }
  return CL_SUCCESS;
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_ulong* properties, cl_mem_flags flags, size_t size,
                                    void* /*host*/, cl_int* status) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, static_cast<int>(properties[1]), 0);
  return clCreateBuffer(context, flags | CL_MEM_USE_HOST_PTR, size, memory, status);
}

// NOLINTBEGIN(readability-identifier-naming)
int cuDeviceGetCount(int* count) { return answer(count, static_cast<int>(known_devices.size())); }
int cuDeviceGet(int* device, int ordinal) { return answer(device, ordinal); }
int cuDeviceGetUuid_v2(void* uuid, int device) {
  write_uuid(device, uuid);
  return 0;
}

// A handle is a file descriptor.
int cuMemCreate(int64_t* handle, size_t bytes) {
  *handle = memfd_create("fake device memory", 0);
  return ftruncate(static_cast<int>(*handle), static_cast<off_t>(bytes));
}
int cuMemRelease(int handle) { return close(handle); }
int cuMemExportToShareableHandle(int* descriptor, int handle) { return answer(descriptor, dup(handle)); }
int cuMemImportFromShareableHandle(int64_t* handle, int descriptor) { return answer<int64_t>(handle, dup(descriptor)); }
int cuMemAddressReserve(void** address, size_t bytes) {
  return answer(address, mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
int cuMemMap(void* address, size_t bytes, size_t /*offset*/, int handle) {
  return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, handle, 0) == address ? 0 : 1;
}
int cuMemAddressFree(void* address, size_t bytes) { return munmap(address, bytes); }
int cuMemcpyAsync(void* to, const void* from, size_t bytes) {
  if (std::getenv("FAKE_CUDA_LOSES_COPIES") == nullptr) std::memcpy(to, from, bytes);
  return 0;
}

int cuInit() { return 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuDevicePrimaryCtxRelease_v2() { return 0; }
int cuCtxPushCurrent_v2() { return 0; }
int cuCtxPopCurrent_v2() { return 0; }
int cuStreamCreate() { return 0; }
int cuStreamDestroy_v2() { return 0; }
int cuStreamSynchronize() { return 0; }
int cuMemSetAccess() { return 0; }
int cuMemUnmap() { return 0; }
// NOLINTEND(readability-identifier-naming)
}
