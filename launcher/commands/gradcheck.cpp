#include "core/plan/gradcheck/gradcheck.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/formats/pretrained.hpp"
#include "core/layers/tensor_info.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "parallel/setup/device_choice.hpp"

namespace convoy::launcher {
namespace {

// Prints each row as soon as it is known, since a large model takes long. Returns the tensors that fail.
std::vector<std::string> print_gradient_rows(const gradcheck::Checker& checker, size_t name_width) {
  print_line(fmt::format("{:<{}}  {:>14}  {:>14}  {:>14}  {:>14}", "tensor", name_width, "shape", "analytic", "numeric",
                         "relative error"));
  std::vector<std::string> failures;
  for (const int parameter : checker.trainable_parameters()) {
    const gradcheck::Row row = checker.check(parameter);
    print_line(fmt::format("{:<{}}  {:>14}  {:>14.6e}  {:>14.6e}  {:>14.1e}  {}", row.name, name_width,
                           layers::format_sizes(row.shape), row.analytic, row.numeric, row.relative_error,
                           row.passed ? "ok" : "WRONG"));
    if (!row.passed) failures.push_back(row.name);
  }
  return failures;
}

void check_model_gradients(const config::Experiment& experiment) {
  const Workload workload = open_workload_alone(experiment);
  require_labels_suit(workload, experiment.loss);
  const base::NamedTensors weights =
      formats::initial_weights(workload.network, experiment.seed, experiment.model.weights, console_log());
  const runtime::FoundDevice found = parallel::eligible_devices(runtime::find_devices(), experiment.parallel).front();
  const ir::Graph graph = gradcheck::graph_for(workload.network, experiment.loss, found.abilities);
  const double tolerance = gradcheck::tolerance(graph.storage_type);
  print_line(fmt::format("{} random samples on {}, in {}\n", graph.samples, found.abilities.name,
                         found.abilities.fp64 ? "fp64" : "fp32, since it has no fp64"));

  size_t name_width = 6;
  for (const ir::Parameter& parameter : graph.parameters) name_width = std::max(name_width, parameter.name.size());
  const gradcheck::Checker checker(graph, weights, runtime::open_devices({found.number}).front(), experiment.seed);
  const std::vector<std::string> failures = print_gradient_rows(checker, name_width);
  if (!failures.empty()) {
    // A wrong data gradient spoils every tensor before it.
    throw base::RunError(
        fmt::format("{} gradients are wrong by {:g} or more; the fault lies in or just after the layer of {}",
                    failures.size(), tolerance, failures.back()));
  }
  print_line(fmt::format("\nEvery relative error is under {:g}", tolerance));
}

ExitStatus run_gradcheck(const Arguments& arguments) {
  const ConfigFile config(arguments);
  config.blaming([&] { check_model_gradients(config.experiment); });
  return ExitStatus::done;
}

}  // namespace

Command gradcheck_command() {
  return {"gradcheck", "Compare a model's analytic gradients with central differences",
          "convoy gradcheck configs/fashion_cnn.yaml", config_options(), run_gradcheck};
}

}  // namespace convoy::launcher
