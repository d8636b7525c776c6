#include "parallel/comm/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "core/base/text.hpp"
#include "parallel/comm/environment.hpp"
#include "parallel/comm/mpi/world.hpp"

namespace convoy::parallel {
namespace {

constexpr double error_grace_seconds = 2;

int launched_tasks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const int tasks = number_in_environment(name); tasks > 0) return tasks;
  }
  return 0;
}

void warn_of_lost_tasks(const Communicator& world, const base::Log& log) {
  const int tasks = launched_tasks();
  if (tasks == 0 || tasks == world.size() || world.rank() != 0) return;
  log.warning(fmt::format("the launcher started {} tasks but this job has {} of them as ranks; {}", tasks, world.size(),
                          CONVOY_WITH_MPI ? "use srun --mpi=pmix, or the mpirun of the MPI that convoy was built with"
                                          : "build convoy with -DCONVOY_WITH_MPI=ON"));
}

}  // namespace

std::string mpi_version() {
  if constexpr (CONVOY_WITH_MPI) return mpi::World::library_version();
  return "none";
}

struct Session::State {
  std::function<void(const std::string&)> report_error;
  std::shared_ptr<Communicator> world;
  std::shared_ptr<mpi::World> mpi;
  std::mutex last_words;

  [[noreturn]] void end_job(const std::string& message, int status) {
    last_words.lock();
    report_error(message);
    if constexpr (CONVOY_WITH_MPI) {
      if (mpi) mpi::World::abort(status);
    }
    std::_Exit(status);
  }
};

Session::Session(std::function<void(const std::string&)> report_error, const base::Log& log)
    : state_(std::make_unique<State>()) {
  state_->report_error = std::move(report_error);
  const StallHandler on_stall = [state = state_.get()](const std::string& reason) { state->end_job(reason, 1); };
  state_->world = single_process(on_stall);
  if constexpr (CONVOY_WITH_MPI) {
    // Without a launcher, starting MPI is slow, and fails where there is no ssh.
    if (under_launcher()) {
      state_->mpi = std::make_shared<mpi::World>(on_stall);
      state_->world = state_->mpi->communicator();
    }
  }
  warn_of_lost_tasks(*state_->world, log);
}

Session::~Session() = default;

const std::shared_ptr<Communicator>& Session::world() const { return state_->world; }

void Session::finish() {
  state_->world->gather_all({});
  if constexpr (CONVOY_WITH_MPI) {
    if (state_->mpi) state_->mpi->finalize();
  }
}

void Session::fail(const std::string& message, int status) {
  if (!state_->mpi) return state_->report_error(message);
  if constexpr (CONVOY_WITH_MPI) {
    state_->world->abandon(message);
    const int rank = state_->world->rank();
    const uint64_t digest = base::hash_bytes(message);
    const auto digests = state_->mpi->compare_errors(digest, error_grace_seconds);
    const bool speaks = std::find(digests.begin(), digests.end(), digest) == digests.begin() + rank;
    const bool shared = std::count(digests.begin(), digests.end(), digest) == std::ssize(digests);
    const std::string text = shared ? message : fmt::format("{}: {}", name_rank(rank), message);
    if (std::count(digests.begin(), digests.end(), std::nullopt) == 0) {
      if (speaks) state_->report_error(text);
      return state_->mpi->finalize();
    }
    // The rank that speaks for this one ends the job, and must not be cut short.
    if (!speaks) std::this_thread::sleep_for(std::chrono::duration<double>(2 * error_grace_seconds));
    state_->end_job(text, status);
  }
}

}  // namespace convoy::parallel
