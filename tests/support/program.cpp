#include "tests/support/program.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include "core/base/files.hpp"

namespace convoy::testing {
namespace {

double program_clock() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Arguments whole_command(const Arguments& command, const ProgramOptions& options) {
  Arguments words{"env"};
  if (!options.folder.empty()) words.push_back("--chdir=" + options.folder.string());
  for (const auto& [name, value] : options.environment) words.push_back(name + "=" + value);
  if (options.ranks > 0) words = words + mpirun_command() + Arguments{"-np", std::to_string(options.ranks)};
  return words + command;
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", gone)) {
    std::string status;
    std::getline(std::ifstream(entry.path() / "stat"), status);
    const size_t name_end = status.rfind(") ");
    if (name_end == std::string::npos) continue;
    // After the name come a one-letter state and the parent.
    if (std::stoi(status.substr(name_end + 4)) == parent) children.push_back(std::stoi(status));
  }
  return children;
}

// MPICH starts its ranks through a proxy.
std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::vector<pid_t> all = children_of(ancestor);
  for (size_t i = 0; i < all.size(); ++i) {
    for (const pid_t child : children_of(all[i])) all.push_back(child);
  }
  return all;
}

bool has_variable(pid_t process, const std::string& assignment) {
  std::ifstream variables("/proc/" + std::to_string(process) + "/environ");
  for (std::string variable; std::getline(variables, variable, '\0');) {
    if (variable == assignment) return true;
  }
  return false;
}

}  // namespace

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Program::Program(const Arguments& command, const ProgramOptions& options)
    : deadline_(program_clock() + options.timeout_seconds) {
  Arguments words = whole_command(command, options);
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (streams_ / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (streams_ / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  const int error = posix_spawnp(&process_, pointers[0], &files, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command.at(0));
}

Program::~Program() { kill_all(); }

void Program::signal(int number) const {
  if (!status_) kill(process_, number);
}

void Program::signal_rank(int rank, int number) const {
  for (const pid_t child : descendants_of(process_)) {
    const std::string is_rank = "_RANK=" + std::to_string(rank);
    if (!has_variable(child, "OMPI_COMM_WORLD" + is_rank) && !has_variable(child, "PMI" + is_rank)) continue;
    kill(child, number);
    return;
  }
  ADD_FAILURE() << "rank " << rank << " is not running";
}

void Program::kill_all() {
  if (!is_running()) return;
  // A launcher that outlives its ranks for a moment removes their shared memory.
  const std::vector<pid_t> children = descendants_of(process_);
  for (const pid_t child : children) kill(child, SIGKILL);
  const double patience = program_clock() + (children.empty() ? 0 : 3);
  while (is_running()) {
    if (program_clock() >= patience) kill(process_, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

bool Program::is_running() {
  int status = 0;
  if (!status_ && waitpid(process_, &status, WNOHANG) == process_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

bool Program::wait_until(const std::function<bool()>& condition) {
  while (!condition()) {
    if (!is_running()) return false;
    if (program_clock() > deadline_) {
      ADD_FAILURE() << "the program timed out:\n" << base::read_file(streams_ / "err");
      kill_all();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

ProgramResult Program::wait() {
  wait_until([] { return false; });
  return {*status_, base::read_file(streams_ / "out"), base::read_file(streams_ / "err")};
}

Arguments convoy_command(const Arguments& arguments) { return Arguments{build_folder() / "convoy"} + arguments; }

ProgramResult run_convoy(const Arguments& arguments, const ProgramOptions& options) {
  return Program(convoy_command(arguments), options).wait();
}

std::map<std::string, std::string> mpirun_variables() {
  // One host needs only shared memory, and probing for networks would take most of a short run's time.
  return {{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
          {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
          {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
          {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
          {"OMPI_MCA_pml", "ob1"},
          {"OMPI_MCA_btl", "self,vader"}};
}

Arguments mpirun_command() {
  Arguments words{"env"};
  for (const auto& [name, value] : mpirun_variables()) words.push_back(name + "=" + value);
  return words + Arguments{"mpirun", "--bind-to", "none"};
}

std::string with_spy() {
  return "LD_PRELOAD=" + extended_variable("LD_PRELOAD", ':', build_folder() / "tests/libconvoy_spy.so");
}

}  // namespace convoy::testing
