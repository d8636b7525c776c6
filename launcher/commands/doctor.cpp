#include <fmt/core.h>

#include <set>

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/config/keys.hpp"
#include "core/config/settings.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/config/document.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "parallel/comm/session.hpp"
#include "parallel/reduce/survey.hpp"
#include "parallel/setup/agreement.hpp"

namespace convoy::launcher {
namespace {

using parallel::TransportSurvey;

constexpr size_t surveyed_bytes = 100 << 20;  // about ResNet-50's gradients

config::ParallelSpec read_parallel_keys(const Arguments& arguments) {
  config::ParallelSpec spec;
  const config::Node root = read_assignments(arguments.texts("--set"));
  for (const config::Node& section : root.children) {
    if (section.key != "parallel") section.fail("convoy doctor takes only the keys of parallel");
    config::parallel_field(spec).read(section);
  }
  return spec;
}

std::string survey_as_json(const TransportSurvey& survey) {
  Json transports = Json::array(), unavailable = Json::object();
  for (const TransportSurvey::Row& row : survey.transports) {
    if (row.obstacle.empty()) {
      transports.push_back({{"name", row.name}, {"ms", row.milliseconds}, {"wrong", row.wrong}});
    } else {
      unavailable[row.name] = row.obstacle;
    }
  }
  return json_line({{"version", base::version()},
                    {"mpi", parallel::mpi_version()},
                    {"replicas", replicas_as_json(survey.replicas)},
                    {"plain_mpi_ms", survey.plain_milliseconds},
                    {"chosen", survey.chosen},
                    {"transports", transports},
                    {"unavailable", unavailable}});
}

std::string survey_as_text(const TransportSurvey& survey) {
  std::set<std::string> drivers;
  for (const parallel::ReplicaPlace& place : survey.replicas) drivers.insert(place.driver);
  std::vector<std::vector<std::string>> rows{{"transport", "ms", "result"}};
  for (const TransportSurvey::Row& row : survey.transports) {
    std::string result = row.wrong == 0 ? "right" : base::format_count(row.wrong) + " values WRONG";
    if (row.name == survey.chosen) result += "; chosen";
    const bool ran = row.obstacle.empty();
    rows.push_back(
        {row.name, ran ? fmt::format("{:.1f}", row.milliseconds) : "", ran ? result : "cannot work: " + row.obstacle});
  }
  rows.push_back({"plain MPI", fmt::format("{:.1f}", survey.plain_milliseconds), "for comparison"});
  return fmt::format("Convoy {}\nMPI: {}\nOpenCL: {}\n\n{}\n\nAn allreduce of {} among {} device(s) on {} host(s):\n{}",
                     base::version(), parallel::mpi_version(), base::join({drivers.begin(), drivers.end()}, "; "),
                     format_replicas({survey.replicas}), base::format_bytes(surveyed_bytes), survey.replicas.size(),
                     survey.hosts, format_table(rows, "lrl"));
}

ExitStatus run_doctor(const Arguments& arguments) {
  return run_as_rank([&](const Rank& rank) {
    const config::ParallelSpec spec = read_parallel_keys(arguments);
    parallel::require_agreement(*rank.world, config::shared_settings({.parallel = spec}, {}));
    const TransportSurvey survey = parallel::survey_transports(spec, *rank.world, surveyed_bytes, console_log());
    if (rank.leads()) print_line(arguments.has("--json") ? survey_as_json(survey) : survey_as_text(survey));
    for (const TransportSurvey::Row& row : survey.transports) {
      if (row.wrong == 0) continue;
      throw base::RunError(
          fmt::format("the {} transport gives wrong values here; please report it, with this output", row.name));
    }
    if (survey.chosen.empty()) throw base::RunError("no transport works here");
    return ExitStatus::done;
  });
}

}  // namespace

Command doctor_command() {
  return {"doctor",
          "Check and time every transport on this job's hosts and devices; alone, or under mpirun or srun",
          "mpirun -np 2 --bind-to none build/convoy doctor",
          {{"--set", "Set a key of parallel, as in parallel.devices=gpu; repeatable", Takes::many, "KEY=VALUE"},
           json_option()},
          run_doctor};
}

}  // namespace convoy::launcher
