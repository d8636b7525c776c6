#include <fmt/core.h>

#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/data/checks.hpp"
#include "core/formats/model_file.hpp"
#include "core/layers/targets.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/evaluation_view.hpp"
#include "launcher/job.hpp"
#include "launcher/run/saved_model.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::launcher {
namespace {

void check_samples_target(const std::filesystem::path& target, const config::DataSpec& data) {
  check_file_to_write(target, ".csv");
  std::vector<std::string> inputs = data.train.path;
  if (data.val) inputs.insert(inputs.end(), data.val->path.begin(), data.val->path.end());
  for (const std::string& input : inputs) {
    if (std::error_code absent; std::filesystem::equivalent(target, input, absent)) {
      throw base::InputError(
          fmt::format("--samples: {} holds this config's labels; name another file", target.string()));
    }
  }
}

ExitStatus run_eval(const Arguments& arguments) {
  return run_with_config(arguments, Purpose::evaluation, [&](const Rank& rank, const config::Experiment& configured) {
    if (arguments.has("--samples")) {
      parallel::on_first_rank(*rank.world, [&] {
        check_samples_target(arguments.text("--samples"), configured.data);
        return "";
      });
    }
    const formats::ModelFile model = read_saved_model(arguments.text("MODEL"), configured.data.shape);
    const config::Experiment experiment = with_model_settings(configured, model);
    const layers::Network network = formats::network_of(model, arguments.text("MODEL"));
    const data::OpenOptions options = rank.open_options(experiment, run_folder_of(arguments.text("MODEL")));
    auto samples = data::open_validation(experiment.data, options, model.class_names);
    const bool takes_labels = layers::target_for(layers::output_shape(network), model.loss).is_label();
    if (experiment.data.format == config::DataFormat::synthetic && !takes_labels) {
      samples = synthetic_data_for(network, experiment).val;
    }
    require_labels_suit({{.val = samples}, network}, experiment.loss);
    data::warn_of_other_scale(*samples, model.pixel_range, model.normalize, rank.log_once());
    parallel::Trainer trainer(experiment, network, model.tensors, rank.world, console_log());
    const parallel::Evaluation evaluation = trainer.evaluate(samples);
    require_some_read(evaluation.samples, "data.val");
    const bool lists_outputs =
        arguments.has("--samples") && !evaluation.accuracy && !samples->info().target.has_pixels();
    const std::vector<float> outputs = lists_outputs ? trainer.predict(samples) : std::vector<float>();
    if (!rank.leads()) return ExitStatus::done;
    print_line((arguments.has("--json") ? evaluation_as_json : evaluation_as_text)(evaluation, model.class_names));
    if (evaluation.accuracy && evaluation.confusion.empty()) {
      console_log().notice(
          fmt::format("there is no confusion matrix above {} classes; --samples gives each sample's result",
                      base::format_count(parallel::most_classes_in_confusion)));
    }
    if (arguments.has("--samples")) {
      base::write_atomically(arguments.text("--samples"),
                             samples_as_csv(evaluation, model.class_names, *samples, outputs));
    }
    return ExitStatus::done;
  });
}

}  // namespace

Command eval_command() {
  std::vector<Option> options = config_options(
      {{"--samples", "Also write a row for each sample to this file", Takes::one, "OUT.csv"}, json_option()});
  options.insert(options.begin(), model_option());
  return {"eval", "Score a trained model on a config's validation samples",
          "convoy eval runs/fashion_cnn/model.safetensors configs/fashion_cnn.yaml", options, run_eval};
}

}  // namespace convoy::launcher
