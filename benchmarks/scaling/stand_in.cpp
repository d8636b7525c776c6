// Preloaded into a rank, it makes a stand-in of it for rehearsal.py: the rank adds up its share of the host transport,
// but gives the GPU no work once its first kernel is due. Under STAND_IN_COPIES it still copies to and from the GPU.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

namespace {

std::atomic<bool> skips_copies = false;  // not before the transport has passed its check

cl_int skip(cl_command_queue queue, cl_event* done) {
  if (done == nullptr) return CL_SUCCESS;
  cl_context context = nullptr;
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, nullptr);
  *done = clCreateUserEvent(context, nullptr);
  return clSetUserEventStatus(*done, CL_COMPLETE);
}

}  // namespace

extern "C" {

// It passes for the owner of a GPU of its own, so it takes no turns with the rank that trains.
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void* value, size_t* size) {
  constexpr cl_device_info uuid = 0x106a;
  const cl_int status = REAL(clGetDeviceInfo)(device, name, room, value, size);
  const pid_t process = getpid();
  if (status == CL_SUCCESS && name == uuid && value != nullptr) std::memcpy(value, &process, sizeof process);
  return status;
}

// The events of what it skips have no times.
cl_int clGetEventProfilingInfo(cl_event, cl_profiling_info, size_t room, void* value, size_t*) {
  std::memset(value, 0, room);
  return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel, cl_uint, const size_t*, const size_t*, const size_t*,
                              cl_uint, const cl_event*, cl_event* done) {
  static const bool copies = std::getenv("STAND_IN_COPIES") != nullptr;
  skips_copies = !copies;
  return skip(queue, done);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem, cl_mem, size_t, size_t, size_t, cl_uint, const cl_event*,
                           cl_event* done) {
  return skip(queue, done);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
  return skips_copies ? skip(queue, done) : REAL(clEnqueueMarkerWithWaitList)(queue, count, waits, done);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* waits, cl_event* done) {
  return skips_copies ? skip(queue, done) : REAL(clEnqueueBarrierWithWaitList)(queue, count, waits, done);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool block, size_t offset, size_t size, void* to,
                           cl_uint count, const cl_event* waits, cl_event* done) {
  if (skips_copies) return skip(queue, done);
  return REAL(clEnqueueReadBuffer)(queue, buffer, block, offset, size, to, count, waits, done);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool block, size_t offset, size_t size,
                            const void* from, cl_uint count, const cl_event* waits, cl_event* done) {
  if (skips_copies) return skip(queue, done);
  return REAL(clEnqueueWriteBuffer)(queue, buffer, block, offset, size, from, count, waits, done);
}
}
