// OpenCL's calls are thread-safe, but Oclgrind's are not (https://github.com/jrprice/Oclgrind/issues/28): all queues
// share unguarded maps of commands. Preloaded in front of it, this library makes the threads take turns at every call
// that touches a command or what a command retains. Holding the lock while waiting is safe, since Oclgrind runs
// commands in the thread that waits for them.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <mutex>

namespace {

// Oclgrind makes some of these calls itself.
std::recursive_mutex turn;

}  // namespace

#define IN_TURN(Result, name, parameters, arguments)                                     \
  Result name parameters {                                                               \
    static const auto next = reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name)); \
    const std::lock_guard lock(turn);                                                    \
    return next arguments;                                                               \
  }

#define WAIT_LIST cl_uint wait_count, const cl_event *waits, cl_event *event
#define WAITS wait_count, waits, event

// clang-format off
IN_TURN(cl_int, clEnqueueBarrierWithWaitList, (cl_command_queue queue, WAIT_LIST), (queue, WAITS))
IN_TURN(cl_int, clEnqueueMarkerWithWaitList, (cl_command_queue queue, WAIT_LIST), (queue, WAITS))
IN_TURN(cl_int, clEnqueueNDRangeKernel,
        (cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset, const size_t* items,
         const size_t* group, WAIT_LIST),
        (queue, kernel, axes, offset, items, group, WAITS))
IN_TURN(cl_int, clEnqueueReadBuffer,
        (cl_command_queue queue, cl_mem from, cl_bool blocks, size_t offset, size_t bytes, void* to, WAIT_LIST),
        (queue, from, blocks, offset, bytes, to, WAITS))
IN_TURN(cl_int, clEnqueueWriteBuffer,
        (cl_command_queue queue, cl_mem to, cl_bool blocks, size_t offset, size_t bytes, const void* from, WAIT_LIST),
        (queue, to, blocks, offset, bytes, from, WAITS))
IN_TURN(cl_int, clEnqueueCopyBuffer,
        (cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset, size_t to_offset, size_t bytes, WAIT_LIST),
        (queue, from, to, from_offset, to_offset, bytes, WAITS))
IN_TURN(cl_int, clEnqueueFillBuffer,
        (cl_command_queue queue, cl_mem to, const void* pattern, size_t length, size_t offset, size_t bytes, WAIT_LIST),
        (queue, to, pattern, length, offset, bytes, WAITS))
IN_TURN(void*, clEnqueueMapBuffer,
        (cl_command_queue queue, cl_mem memory, cl_bool blocks, cl_map_flags flags, size_t offset, size_t bytes,
         WAIT_LIST, cl_int* status),
        (queue, memory, blocks, flags, offset, bytes, WAITS, status))
IN_TURN(cl_int, clEnqueueUnmapMemObject, (cl_command_queue queue, cl_mem memory, void* mapped, WAIT_LIST),
        (queue, memory, mapped, WAITS))

IN_TURN(cl_int, clFlush, (cl_command_queue queue), (queue))
IN_TURN(cl_int, clFinish, (cl_command_queue queue), (queue))
IN_TURN(cl_int, clWaitForEvents, (cl_uint count, const cl_event* events), (count, events))

IN_TURN(cl_mem, clCreateBuffer, (cl_context context, cl_mem_flags flags, size_t bytes, void* host, cl_int* status),
        (context, flags, bytes, host, status))
IN_TURN(cl_mem, clCreateSubBuffer,
        (cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type, const void* region, cl_int* status),
        (whole, flags, type, region, status))
IN_TURN(cl_int, clRetainMemObject, (cl_mem memory), (memory))
IN_TURN(cl_int, clReleaseMemObject, (cl_mem memory), (memory))
IN_TURN(cl_int, clRetainEvent, (cl_event event), (event))
IN_TURN(cl_int, clReleaseEvent, (cl_event event), (event))
IN_TURN(cl_int, clReleaseKernel, (cl_kernel kernel), (kernel))
IN_TURN(cl_int, clReleaseCommandQueue, (cl_command_queue queue), (queue))
// clang-format on
