#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "tests/parallel/spy/spy.hpp"

namespace convoy::spy {
namespace {

bool is_due(const char* variable, std::atomic<long>& count) {
  const char* due = std::getenv(variable);
  return due != nullptr && ++count == std::atol(due);
}

}  // namespace

std::string name_of(cl_kernel kernel) {
  char name[256] = {};
  REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name - 1, name, nullptr);
  return name;
}

bool is_sabotaged(cl_kernel kernel) {
  static std::atomic<long> updates_before_hang = 0, updates_before_drop = 0;
  if (name_of(kernel) != "apply_gradients") return false;
  if (is_due("SPY_HANG_AT", updates_before_hang)) {
    while (true) pause();
  }
  return is_due("SPY_DROP_UPDATE", updates_before_drop);
}

}  // namespace convoy::spy

// The disk is full for files that have SPY_FULL_DISK in their path.
extern "C" int fsync(int descriptor) {
  const char* part = std::getenv("SPY_FULL_DISK");
  std::error_code no_path;
  const std::string path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), no_path);
  if (part == nullptr || path.find(part) == std::string::npos) return REAL(fsync)(descriptor);
  errno = ENOSPC;
  return -1;
}
