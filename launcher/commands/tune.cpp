#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/files.hpp"
#include "core/plan/tools/tuner.hpp"
#include "core/runtime/disk_cache.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "parallel/setup/job_context.hpp"

namespace convoy::launcher {
namespace {

constexpr double default_tuning_seconds = 60;

std::string candidate_as_text(const plan::Candidate& candidate, const backends::Work& work) {
  const std::string name = candidate.row.variant + " " + backends::describe(candidate.row.tuning);
  const std::string error = candidate.error ? fmt::format("error {:.0e}", *candidate.error) : "";
  const std::string figures =
      candidate.seconds == 0
          ? ""
          : fmt::format("{:9.1f} us {:7.2f} TFLOP/s {:7.1f} GB/s {:<11} ", 1e6 * candidate.seconds,
                        1e-12 * work.flops / candidate.seconds, 1e-9 * work.bytes / candidate.seconds, error);
  return figures + name + (candidate.fault.empty() ? "" : " FAILED: " + candidate.fault);
}

void print_tuned_site(const plan::TunedSite& site, bool verbose) {
  print_line(fmt::format("{} ({}, {}x){}", site.key, site.layer, site.uses, site.complete ? "" : ", cut short"));
  print_line("  default " + candidate_as_text(site.candidates.front(), site.work));
  print_line("  winner  " + candidate_as_text(site.candidates[site.winner], site.work));
  std::vector<plan::Candidate> others(site.candidates.begin() + 1, site.candidates.end());
  std::stable_sort(others.begin(), others.end(), [](const auto& a, const auto& b) { return a.seconds < b.seconds; });
  for (const plan::Candidate& other : others) {
    const bool shown = other.row == site.candidates[site.winner].row;
    if (!shown && (verbose || !other.fault.empty())) print_line("          " + candidate_as_text(other, site.work));
  }
}

backends::TuningTable tune_device(const runtime::Device& device, const ir::Graph& graph, const plan::PlanOptions& plan,
                                  double seconds, const Arguments& arguments) {
  print_line(fmt::format("Tuning {} samples in {} on {} for {} s", graph.samples, base::name_of(graph.storage_type),
                         device.abilities().name, seconds));
  int sites = 0;
  double before = 0, after = 0;
  const auto on_site = [&](const plan::TunedSite& site) {
    print_tuned_site(site, arguments.has("--verbose"));
    ++sites;
    before += site.uses * site.candidates.front().seconds;
    after += site.uses * site.candidates[site.winner].seconds;
  };
  const plan::TuneResult result =
      plan::tune(graph, device, plan, {seconds, arguments.has("--verbose"), arguments.text("--only"), on_site});
  print_line(
      fmt::format("Sites tuned: {}. They took {:.3f} ms and now take {:.3f} ms", sites, 1e3 * before, 1e3 * after));
  if (result.sites_left > 0)
    print_line(fmt::format("Sites left: {}. Run it again to go on, or raise --seconds", result.sites_left));
  if (!result.stored && !arguments.has("--table")) {
    throw base::RunError(
        fmt::format("the finds cannot be kept in '{}'; set CONVOY_CACHE_DIR to a folder that can be written",
                    runtime::cache_folder().string()));
  }
  return result.table;
}

// Devices of one model share their finds.
std::vector<runtime::Device> unlike_devices(const parallel::Topology& topology) {
  std::set<std::string> seen;
  std::vector<runtime::Device> devices;
  for (const auto& replica : topology.devices) {
    for (const parallel::AssignedDevice& assigned : replica) {
      if (seen.insert(runtime::cache_key_of(assigned.device.abilities())).second) devices.push_back(assigned.device);
    }
  }
  return devices;
}

ExitStatus tune_job(const Rank& rank, const config::Experiment& experiment, const Arguments& arguments) {
  const double seconds = arguments.positive_real("--seconds").value_or(default_tuning_seconds);
  if (rank.world->size() > 1) {
    throw base::InputError("convoy tune runs as one process; start it alone, with train.micro_batch set as in the job");
  }
  parallel::JobContext job(experiment, rank.open_workload(experiment).network, rank.world, console_log());
  if (experiment.train.deterministic) job.log.notice("runs under train.deterministic do not use what is found here");
  const layers::GraphOptions options =
      job.graph_options(job.settle_micro_batch(experiment.train.batch_size), job.settle_precision());
  const ir::Graph graph = layers::training_graph(job.network, experiment.loss, options);
  const std::vector<runtime::Device> devices = unlike_devices(job.topology);
  if (arguments.has("--table") && devices.size() > 1) {
    throw base::InputError("--table holds one model of device, and this job has several; choose with parallel.devices");
  }
  for (const runtime::Device& device : devices) {
    const backends::TuningTable table =
        tune_device(device, graph, job.plan_options(), seconds / static_cast<double>(devices.size()), arguments);
    if (arguments.has("--table"))
      base::write_atomically(arguments.text("--table"), backends::format_tuning_table(table));
  }
  return ExitStatus::done;
}

ExitStatus run_tune(const Arguments& arguments) {
  return run_with_config(arguments, Purpose::training, [&](const Rank& rank, const config::Experiment& experiment) {
    return tune_job(rank, experiment, arguments);
  });
}

}  // namespace

Command tune_command() {
  return {"tune", "Search for the fastest kernels for this model on these devices, and keep them in the cache",
          "convoy tune configs/fashion_cnn.yaml --seconds 120",
          config_options({{"--seconds", "The time budget (default 60)", Takes::one, "S"},
                          {"--verbose", "Check every candidate, and print its time and error", Takes::nothing},
                          {"--only", "Tune only the sites whose description holds this text", Takes::one, "TEXT"},
                          {"--table", "Also write all of this device's finds as a tuning table", Takes::one, "FILE"}}),
          run_tune};
}

}  // namespace convoy::launcher
