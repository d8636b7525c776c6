#pragma once

// What lies behind the handles of device.hpp. Private to this folder.

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>

#include "core/runtime/device.hpp"
#include "core/runtime/ptx/packed_parameters.hpp"

namespace convoy::runtime {

// "clFinish failed with CL_OUT_OF_RESOURCES", and what that usually means.
std::string describe_failure(std::string_view call, cl_int status);

inline void require_success(std::string_view call, cl_int status) {
  if (status != CL_SUCCESS) throw base::RunError(describe_failure(call, status));
}

template <typename Calls>
decltype(auto) translating_errors(const Calls& calls) {
  try {
    return calls();
  } catch (const cl::Error& error) {
    throw base::RunError(describe_failure(error.what(), error.err()));
  }
}

struct BuiltProgram {
  cl::Program program;
  std::map<std::string, PackedParameters> packed;  // by kernel
};

// Shared by all who have the same devices open, so that they share built programs too.
struct Context {
  struct Program {
    std::mutex building;
    BuiltProgram built;
  };

  ~Context();

  cl::Context context;
  std::mutex mutex;                                                          // guards `programs`
  std::map<std::tuple<cl_device_id, int, ProgramSource>, Program> programs;  // the int is Device::State::program_copy
  std::atomic<bool> used_by_library = false;
};

struct Device::State {
  std::shared_ptr<Context> context;
  cl::Device device;
  Abilities abilities;
  int number = 0;                                       // as FoundDevice has it
  int program_copy = 0;                                 // devices that differ in this never share compiled code
  std::shared_ptr<std::atomic<int64_t>> launches_left;  // only under TestLimits::lose_after
};

struct Buffer::State {
  cl::Buffer memory;  // the whole allocation, which its slices share
  size_t size = 0, offset = 0;
  bool is_slice = false;
  std::once_flag sub_buffer_made;
  cl::Buffer sub_buffer;  // made when a kernel with unpacked parameters is given this slice
};

struct Event::State {
  cl::Event event;
  cl::Event opening;  // for a launch of several commands, a marker before the first
};

struct Kernel::State {
  cl::Kernel kernel;
  std::string name;
  std::array<size_t, 3> items{}, group_size{};
  std::vector<Buffer> buffers;                                    // setting an argument does not keep it alive
  std::function<void(cl_command_queue, cl_event*)> library_call;  // in place of `kernel`
};

struct Queue::State {
  std::shared_ptr<Device::State> device;
  cl::CommandQueue queue;
};

// Whether the disk cache would keep this program, and lacks it.
bool awaits_disk_cache(const Device::State& device, const ProgramSource& source);

// From memory, from the disk cache or from source. Throws BuildError.
const BuiltProgram& build_program(const Device::State& device, const ProgramSource& source);

}  // namespace convoy::runtime
