#include "parallel/communicator.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "core/base/error.hpp"

namespace convoy::parallel {

std::string on_first_rank(Communicator& communicator, const std::function<std::string()>& work) {
  if (communicator.size() == 1) return work();
  enum Ending : char { returned, bad_input, failed };
  std::string bytes;
  if (communicator.rank() == 0) {
    try {
      bytes = work() + static_cast<char>(returned);
    } catch (const base::InputError& error) {
      bytes = std::string(error.what()) + static_cast<char>(bad_input);
    } catch (const std::exception& error) {
      bytes = std::string(error.what()) + static_cast<char>(failed);
    }
  }
  bytes = communicator.broadcast(std::move(bytes), 0);
  const char ending = bytes.back();
  bytes.pop_back();
  if (ending == bad_input) throw base::InputError(bytes);
  if (ending == failed) throw base::RunError(bytes);
  return bytes;
}

std::string host_name() {
  char name[256] = {};
  return gethostname(name, sizeof name - 1) == 0 ? name : "an unnamed host";
}

std::string name_rank(int rank, const std::string& host) { return fmt::format("rank {} on {}", rank, host); }

}  // namespace convoy::parallel
