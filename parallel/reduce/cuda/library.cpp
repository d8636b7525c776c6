#include "parallel/reduce/cuda/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "core/base/error.hpp"

namespace convoy::parallel::cuda {

Library::Library(const char* file) : file_(file), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw base::RunError(dlerror());
}

void* Library::find(const char* function) const {
  void* address = dlsym(handle_, function);
  if (address == nullptr) throw base::RunError(fmt::format("{} is too old: it lacks {}", file_, function));
  return address;
}

}  // namespace convoy::parallel::cuda
