#include "parallel/comm/communicator.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/error.hpp"

namespace convoy::parallel {

namespace {

enum Ending : char { returned, bad_input, failed };

// Its result or its error's message, and then its Ending.
std::string outcome_of(const std::function<std::string()>& work) {
  try {
    return work() + static_cast<char>(returned);
  } catch (const base::InputError& error) {
    return std::string(error.what()) + static_cast<char>(bad_input);
  } catch (const std::exception& error) {
    return std::string(error.what()) + static_cast<char>(failed);
  }
}

std::string result_or_throw(std::string outcome) {
  const char ending = outcome.back();
  outcome.pop_back();
  if (ending == bad_input) throw base::InputError(outcome);
  if (ending == failed) throw base::RunError(outcome);
  return outcome;
}

}  // namespace

std::string on_first_rank(Communicator& communicator, const std::function<std::string()>& work) {
  if (communicator.size() == 1) return work();
  return result_or_throw(communicator.broadcast(communicator.rank() == 0 ? outcome_of(work) : "", 0));
}

void on_every_rank(Communicator& communicator, const std::function<void()>& work) {
  if (communicator.size() == 1) return work();
  const std::vector<std::string> outcomes = communicator.gather_all(outcome_of([&] {
    work();
    return "";
  }));
  const auto first = std::ranges::find_if(outcomes, [](const std::string& ended) { return ended.back() != returned; });
  if (first == outcomes.end()) return;
  const int rank = static_cast<int>(first - outcomes.begin());
  const bool is_shared = std::ranges::count(outcomes, *first) == std::ssize(outcomes);
  result_or_throw(is_shared ? *first : communicator.broadcast(name_rank(rank), rank) + ": " + *first);
}

std::string host_name() {
  char name[256] = {};
  return gethostname(name, sizeof name - 1) == 0 ? name : "an unnamed host";
}

std::string name_rank(int rank, const std::string& host) { return fmt::format("rank {} on {}", rank, host); }

}  // namespace convoy::parallel
