#include "core/runtime/build_helpers.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>

#include "core/base/text.hpp"
#include "core/runtime/core_share.hpp"
#include "core/runtime/disk_cache.hpp"
#include "core/runtime/opencl.hpp"

namespace convoy::runtime {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramSource, file, defines, text, retarget_to_sm90a, exact_division)

namespace {

constexpr std::string_view helper_name = "convoy-build-helper";

// As it was at the start: an OpenCL loader may cut its list of drivers in place, which would hide the GPU.
std::optional<std::vector<std::string>>& helper_environment() {
  static std::optional<std::vector<std::string>> variables;
  return variables;
}

void build_order(const nlohmann::json& order) {
  const Device device = open_devices({order.at("device").get<int>()}).front();
  for (const auto& program : order.at("programs")) build_program(*device.state, program.get<ProgramSource>());
}

// Ranks that share a cache need the same programs, so one team serves them all. Returns the locked file, or -1 if
// another process has a team or the cache cannot be written.
int claim_team(const Abilities& device) {
  std::error_code shown_by_the_open;
  std::filesystem::create_directories(cache_folder(), shown_by_the_open);
  const auto path = cache_folder() / fmt::format("helpers-{:016x}.lock", base::hash_bytes(cache_key_of(device)));
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0 || flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return file;
  close(file);
  return -1;
}

// The order is the helper's standard input. Returns 0 if it could not be started.
pid_t start_helper(const std::string& order) {
  std::string name(helper_name);
  char* arguments[] = {name.data(), nullptr};
  std::vector<char*> environment;
  for (std::string& variable : *helper_environment()) environment.push_back(variable.data());
  environment.push_back(nullptr);

  const int input = memfd_create(name.c_str(), MFD_CLOEXEC);
  if (input < 0) return 0;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  pid_t process = 0;
  const bool started = pwrite(input, order.data(), order.size(), 0) == std::ssize(order) &&
                       posix_spawn(&process, "/proc/self/exe", &files, nullptr, arguments, environment.data()) == 0;
  posix_spawn_file_actions_destroy(&files);
  close(input);
  return started ? process : 0;
}

}  // namespace

void serve_as_build_helper_if_asked() {
  if (program_invocation_name == helper_name) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    build_order(nlohmann::json::parse(std::cin));
    std::_Exit(EXIT_SUCCESS);
  }
  std::vector<std::string>& variables = helper_environment().emplace();
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
}

BuildHelpers BuildHelpers::as_needed(const Device& device, const std::vector<ProgramSource>& programs) {
  // A helper takes a second to start, and its context takes about half a GiB of the device.
  constexpr size_t most_helpers = 6, programs_for_each = 6;
  constexpr uint64_t device_bytes_for_each = uint64_t{8} << 30;
  std::vector<ProgramSource> missing;
  for (const ProgramSource& program : programs) {
    if (std::ranges::find(missing, program) == missing.end() && awaits_disk_cache(*device.state, program)) {
      missing.push_back(program);
    }
  }
  return {device, missing,
          std::min<size_t>({most_helpers, missing.size() / programs_for_each,
                            static_cast<size_t>(HostCores::of_this_process().own - 1),
                            device.abilities().global_bytes / device_bytes_for_each})};
}

BuildHelpers::BuildHelpers(const Device& device, const std::vector<ProgramSource>& programs, size_t count) {
  if (count == 0 || !helper_environment()) return;
  claim_ = claim_team(device.abilities());
  for (size_t helper = 0; helper < count && claim_ >= 0; ++helper) {
    nlohmann::json order{{"device", device.state->number}, {"programs", nlohmann::json::array()}};
    for (size_t i = helper; i < programs.size(); i += count)
      order["programs"].push_back(programs.rbegin()[static_cast<ptrdiff_t>(i)]);
    const pid_t process = start_helper(order.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    if (process > 0) processes_.push_back(process);
  }
}

BuildHelpers::~BuildHelpers() {
  // One that has been collected, as where SIGCHLD is ignored, may have passed its number on.
  std::erase_if(processes_, [](pid_t process) { return waitpid(process, nullptr, WNOHANG) != 0; });
  for (const pid_t process : processes_) kill(process, SIGKILL);
  for (const pid_t process : processes_) {
    while (waitpid(process, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  if (claim_ >= 0) close(claim_);
}

}  // namespace convoy::runtime
