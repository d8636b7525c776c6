// Times an allreduce from every device to every device, as `convoy doctor` does but at several sizes. Prints a line of
// JSON for each size: `convoy_ms` is the fastest transport's time, and `plain_ms` that of MPI_Allreduce.

#include <fmt/core.h>

#include <charconv>
#include <span>

#include "core/base/error.hpp"
#include "parallel/comm/session.hpp"
#include "parallel/reduce/survey.hpp"

namespace {

using namespace convoy;

void compare(parallel::Communicator& world, config::DeviceChoice devices, size_t mebibytes) {
  const parallel::TransportSurvey survey =
      parallel::survey_transports({.devices = devices}, world, mebibytes << 20, {});
  std::string times;
  for (const parallel::TransportSurvey::Row& row : survey.transports) {
    if (row.wrong > 0) throw base::RunError(row.name + " gives wrong values");
    if (row.obstacle.empty()) times += fmt::format(", \"{}_ms\": {:.3f}", row.name, row.milliseconds);
    if (row.name == survey.chosen) times += fmt::format(", \"convoy_ms\": {:.3f}", row.milliseconds);
  }
  if (world.rank() != 0) return;
  fmt::print("{{\"ranks\": {}, \"mib\": {}{}, \"plain_ms\": {:.3f}, \"copies_ms\": {:.3f}}}\n", world.size(), mebibytes,
             times, survey.plain_milliseconds, survey.copy_milliseconds);
}

void run(parallel::Communicator& world, const std::vector<std::string_view>& arguments) {
  const char* const usage = "usage: mpirun -np RANKS allreduce_benchmark gpu|cpu MIB...    (RANKS at least 2)";
  if (world.size() < 2 || arguments.size() < 2 || (arguments[0] != "gpu" && arguments[0] != "cpu")) {
    throw base::InputError(usage);
  }
  for (const std::string_view size : std::span(arguments).subspan(1)) {
    int mebibytes = 0;
    const char* const end = size.data() + size.size();
    if (std::from_chars(size.data(), end, mebibytes).ptr != end || mebibytes < 1) throw base::InputError(usage);
    compare(world, arguments[0] == "gpu" ? config::DeviceChoice::gpu : config::DeviceChoice::cpu, mebibytes);
  }
}

}  // namespace

int main(int count, char** arguments) {
  parallel::Session session([](const std::string& message) { fmt::print(stderr, "{}\n", message); }, {});
  try {
    run(*session.world(), {arguments + 1, arguments + count});
    session.finish();
  } catch (const std::exception& error) {
    session.fail(error.what(), 1);
    return 1;
  }
}
