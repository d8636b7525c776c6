#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/base/log.hpp"
#include "parallel/comm/communicator.hpp"

namespace convoy::parallel {

// As the library gives it, or "none" in a build without MPI.
std::string mpi_version();

// A program's place in its job. It starts MPI only under mpirun or srun. Unlike the rest of the library it may end
// the process, so only a main() makes one. Call finish() or fail(), once, after every Trainer is gone.
class Session {
 public:
  // `report_error` prints one message. It may be called from another thread, just before the process is ended.
  Session(std::function<void(const std::string&)> report_error, const base::Log& log);
  ~Session();

  const std::shared_ptr<Communicator>& world() const;

  // Waits for all ranks, since a launcher kills the others when the first one exits.
  void finish();

  // If all ranks fail within two seconds, each distinct message is reported once and this returns. Otherwise it is
  // reported with this rank and host, and all ranks are ended with `status`.
  void fail(const std::string& message, int status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace convoy::parallel
