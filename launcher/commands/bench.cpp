#include <fmt/core.h>

#include <cmath>

#include "core/base/text.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "launcher/json.hpp"
#include "launcher/profile_table.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::launcher {
namespace {

std::string bench_as_json(const parallel::BenchReport& report, const plan::Profile* profile) {
  Json json{{"images_per_second", report.images_per_second},
            {"step_ms", report.step_ms},
            {"device_bytes", report.device_bytes},
            {"launches_per_step", report.launches_per_step},
            {"reference_shares", report.reference_shares}};
  if (profile != nullptr) json["profile"] = profile_as_json(*profile);
  return json_line(json);
}

std::string bench_as_text(const parallel::BenchReport& report, const parallel::JobReport& job, int batch_size) {
  return fmt::format(
      "{}\nbatch {}, micro-batch {}, {}\n{} images/s, {:.3f} ms and {} launches a step, {} on the fullest device",
      format_replicas(job) + format_transport(job), batch_size, job.micro_batch, precision_name(job.precision),
      base::format_count(std::llround(report.images_per_second)), report.step_ms, report.launches_per_step,
      base::format_bytes(report.device_bytes));
}

std::string reference_shares_as_text(const std::map<std::string, double>& shares) {
  std::multimap<double, std::string, std::greater<>> largest_first;
  for (const auto& [name, share] : shares) largest_first.emplace(share, name);
  std::vector<std::string> parts;
  for (const auto& [share, name] : largest_first) parts.push_back(fmt::format("{} {:.1f}%", name, 100 * share));
  return parts.empty() ? "" : "\nleft on reference kernels, with their share of the time: " + base::join(parts, ", ");
}

ExitStatus run_bench(const Arguments& arguments) {
  return run_with_config(arguments, Purpose::training, [&](const Rank& rank, config::Experiment experiment) {
    plan::Profile measured;
    plan::Profile* const profile = arguments.has("--profile") ? &measured : nullptr;
    const bool infers = arguments.has("--inference");
    if (profile != nullptr && !infers) experiment.train.trace = true;
    const std::optional<int> steps = arguments.positive_integer("--steps");
    const Workload workload = rank.open_workload(experiment);
    parallel::Trainer trainer(experiment, workload.network, rank.initial_weights(experiment, workload), rank.world,
                              console_log());
    const parallel::BenchReport report = infers ? trainer.bench_inference(workload.data.train, steps, profile)
                                                : trainer.bench(workload.data.train, steps, profile);
    if (rank.leads()) {
      if (profile != nullptr && !arguments.has("--json")) print_line(format_profile(*profile));
      print_line(arguments.has("--json") ? bench_as_json(report, profile)
                                         : bench_as_text(report, trainer.job(), experiment.train.batch_size) +
                                               reference_shares_as_text(report.reference_shares));
    }
    return ExitStatus::done;
  });
}

}  // namespace

Command bench_command() {
  return {"bench", "Time whole training steps, or predictions, after a warm-up",
          "convoy bench configs/fashion_cnn.yaml --steps 100",
          config_options({{"--steps", "How many steps to time", Takes::one, "N"},
                          {"--inference", "Time forward passes alone, from host input to host output", Takes::nothing},
                          {"--profile", "Also time each launch, and compare it with its floor", Takes::nothing},
                          json_option()}),
          run_bench};
}

}  // namespace convoy::launcher
