#include <fmt/core.h>

#include <span>

#include "core/base/text.hpp"
#include "core/data/checks.hpp"
#include "core/formats/model_file.hpp"
#include "core/layers/targets.hpp"
#include "launcher/commands/table.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "launcher/json.hpp"
#include "launcher/run/saved_model.hpp"
#include "parallel/train/trainer.hpp"

namespace convoy::launcher {
namespace {

struct ClassFigures {
  std::string name;
  std::span<const int64_t> predictions;  // its row of the confusion matrix
  int64_t samples = 0;
  double precision = 0, recall = 0, f1 = 0;  // 0 where there is nothing to divide by
  std::optional<double> iou;
};

std::vector<ClassFigures> class_figures(const parallel::Evaluation& evaluation, const std::vector<std::string>& names) {
  const auto ratio = [](int64_t part, int64_t whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  };
  const size_t classes = confusion_side(evaluation);
  std::vector<ClassFigures> all;
  for (size_t i = 0; i < classes; ++i) {
    const auto row = std::span(evaluation.confusion).subspan(i * classes, classes);
    int64_t samples = 0, predicted = 0;
    for (size_t j = 0; j < classes; ++j) {
      samples += row[j];
      predicted += evaluation.confusion[j * classes + i];
    }
    all.push_back({class_name(names, i), row, samples, ratio(row[i], predicted), ratio(row[i], samples),
                   ratio(2 * row[i], samples + predicted)});
    if (!evaluation.class_iou.empty()) all.back().iou = evaluation.class_iou[i];
  }
  return all;
}

// One logit for two named classes is the second one's.
std::string tag_name(const std::vector<std::string>& names, size_t tag, size_t tags) {
  return class_name(names, tags == 1 && names.size() != 1 ? 1 : tag);
}

std::string percent_or_dash(std::optional<double> share) { return share ? format_percent(*share) : "-"; }

std::string evaluation_as_json(const parallel::Evaluation& evaluation, const std::vector<ClassFigures>& classes,
                               const std::vector<std::string>& names) {
  Json json{
      {"samples", evaluation.samples}, {"loss", evaluation.loss}, {"accuracy", value_or_null(evaluation.accuracy)}};
  const std::vector<std::optional<double>>& precisions = evaluation.average_precision;
  if (!precisions.empty()) json["map"] = value_or_null(evaluation.mean_average_precision);
  for (size_t tag = 0; tag < precisions.size(); ++tag) {
    json["labels"].push_back(
        {{"name", tag_name(names, tag, precisions.size())}, {"average_precision", value_or_null(precisions[tag])}});
  }
  if (!evaluation.accuracy) return json_line(json);
  if (evaluation.top5_accuracy) json["top5_accuracy"] = *evaluation.top5_accuracy;
  if (!evaluation.class_iou.empty()) json["miou"] = value_or_null(evaluation.mean_iou);
  json["classes"] = Json::array();
  json["confusion"] = Json::array();
  for (const ClassFigures& one : classes) {
    json["classes"].push_back({{"name", one.name},
                               {"samples", one.samples},
                               {"precision", one.precision},
                               {"recall", one.recall},
                               {"f1", one.f1}});
    if (!evaluation.class_iou.empty()) json["classes"].back()["iou"] = value_or_null(one.iou);
    json["confusion"].push_back(one.predictions);
  }
  return json_line(json);
}

std::string evaluation_as_text(const parallel::Evaluation& evaluation, const std::vector<ClassFigures>& classes,
                               const std::vector<std::string>& names) {
  constexpr size_t widest_matrix = 20;
  std::string text = fmt::format("{} samples, loss {:.4f}", base::format_count(evaluation.samples), evaluation.loss);
  const std::vector<std::optional<double>>& precisions = evaluation.average_precision;
  if (!precisions.empty()) text += ", mAP " + percent_or_dash(evaluation.mean_average_precision);
  if (!evaluation.accuracy && precisions.empty()) return text;
  if (!evaluation.accuracy) {
    std::vector<std::vector<std::string>> rows{{"label", "average precision"}};
    for (size_t tag = 0; tag < precisions.size(); ++tag) {
      rows.push_back({class_name(names, tag), percent_or_dash(precisions[tag])});
    }
    return text + "\n\n" + format_table(rows, "lr");
  }
  const bool has_pixels = !evaluation.class_iou.empty();
  text += has_pixels ? fmt::format(", pixel accuracy {}, mean IoU {}", format_percent(*evaluation.accuracy),
                                   percent_or_dash(evaluation.mean_iou))
                     : fmt::format(", top-1 {}, top-5 {}", format_percent(*evaluation.accuracy),
                                   format_percent(evaluation.top5_accuracy.value()));
  if (classes.empty()) return text;
  std::vector<std::vector<std::string>> figures{
      {"class", has_pixels ? "pixels" : "samples", "precision", "recall", "f1"}},
      matrix{{"", ""}};
  if (has_pixels) figures.back().emplace_back("IoU");
  for (const ClassFigures& one : classes) {
    figures.push_back({one.name, base::format_count(one.samples), format_percent(one.precision),
                       format_percent(one.recall), format_percent(one.f1)});
    if (has_pixels) figures.back().push_back(percent_or_dash(one.iou));
  }
  text += "\n\n" + format_table(figures, has_pixels ? "lrrrrr" : "lrrrr");
  if (classes.size() > widest_matrix) return text + "\n\nThe confusion matrix is too wide to print; --json has it.";
  for (size_t i = 0; i < classes.size(); ++i) {
    matrix.front().push_back(std::to_string(i));
    matrix.push_back({std::to_string(i), classes[i].name == std::to_string(i) ? "" : classes[i].name});
    for (const int64_t count : classes[i].predictions) matrix.back().push_back(std::to_string(count));
  }
  return text + "\n\nConfusion: a row for each true class, a column for each predicted one\n" +
         format_table(matrix, "rl" + std::string(classes.size(), 'r'));
}

ExitStatus run_eval(const Arguments& arguments) {
  return run_with_config(arguments, Purpose::evaluation, [&](const Rank& rank, const config::Experiment& configured) {
    const formats::ModelFile model = read_saved_model(arguments.text("MODEL"));
    const config::Experiment experiment = with_model_settings(configured, model);
    const layers::Network network = formats::network_of(model, arguments.text("MODEL"));
    auto samples = data::open_validation(experiment.data, rank.open_options(experiment), model.class_names);
    const bool takes_labels = layers::target_for(layers::output_shape(network), model.loss).is_label();
    if (experiment.data.format == config::DataFormat::synthetic && !takes_labels) {
      samples = synthetic_data_for(network, experiment).val;
    }
    require_labels_suit({{.val = samples}, network}, experiment.loss);
    data::warn_of_other_scale(*samples, model.pixel_range, model.normalize, rank.log_once());
    parallel::Trainer trainer(experiment, network, model.tensors, rank.world, console_log());
    const parallel::Evaluation evaluation = trainer.evaluate(samples);
    require_some_read(evaluation.samples, "data.val");
    const auto describe = arguments.has("--json") ? evaluation_as_json : evaluation_as_text;
    if (rank.leads()) print_line(describe(evaluation, class_figures(evaluation, model.class_names), model.class_names));
    return ExitStatus::done;
  });
}

}  // namespace

Command eval_command() {
  std::vector<Option> options = config_options({json_option()});
  options.insert(options.begin(), {"MODEL", "A model.safetensors or best.safetensors"});
  return {"eval", "Score a trained model on a config's validation samples",
          "convoy eval runs/fashion_cnn/model.safetensors configs/fashion_cnn.yaml", options, run_eval};
}

}  // namespace convoy::launcher
