#pragma once

// A GPU's driver compiles one program at a time in each process, however many threads ask. So when a plan needs many
// programs that are not cached, copies of this executable build some of them into the disk cache. Nothing depends on
// them: whatever they have not built when it is needed is built as usual.

#include <sys/types.h>

#include <vector>

#include "core/runtime/device.hpp"

namespace convoy::runtime {

// Call first in main(); an executable that does not is never started as a helper. In a helper, it never returns.
void serve_as_build_helper_if_asked();

class BuildHelpers {
 public:
  // As many as the programs, the host's cores and the device's memory call for, which may be none.
  static BuildHelpers as_needed(const Device& device, const std::vector<ProgramSource>& programs);

  // They work from the last program backwards, to meet a caller who starts with the first.
  BuildHelpers(const Device& device, const std::vector<ProgramSource>& programs, size_t count);
  BuildHelpers(const BuildHelpers&) = delete;
  BuildHelpers& operator=(const BuildHelpers&) = delete;
  ~BuildHelpers();  // ends those that still run

 private:
  int claim_ = -1;  // a locked file
  std::vector<pid_t> processes_;
};

}  // namespace convoy::runtime
