#pragma once

// What launchers tell a rank.

#include <cstdlib>

namespace convoy::parallel {

// 0 if it is not set.
inline int number_in_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::atoi(value) : 0;
}

inline bool started_by_open_mpi() { return std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr; }

inline bool under_launcher() {
  return started_by_open_mpi() || std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
}

}  // namespace convoy::parallel
