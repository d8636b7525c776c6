#include "launcher/evaluation_view.hpp"

#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "core/config/scalars.hpp"
#include "launcher/console.hpp"
#include "launcher/job.hpp"
#include "launcher/json.hpp"

namespace convoy::launcher {
namespace {

std::span<const int64_t> confusion_row(const parallel::Evaluation& evaluation, size_t label) {
  return std::span(evaluation.confusion).subspan(label * evaluation.classes.size(), evaluation.classes.size());
}

std::string confusion_as_text(const parallel::Evaluation& evaluation, const std::vector<std::string>& names) {
  constexpr size_t widest = 20;
  const size_t classes = evaluation.classes.size();
  if (classes > widest) return "The confusion matrix is too wide to print; --json has it.";
  std::vector<std::vector<std::string>> matrix{{"", ""}};
  for (size_t i = 0; i < classes; ++i) {
    const std::string number = std::to_string(i), name = class_name(names, i);
    matrix.front().push_back(number);
    matrix.push_back({number, name == number ? "" : name});
    for (const int64_t count : confusion_row(evaluation, i)) matrix.back().push_back(std::to_string(count));
  }
  return "Confusion: a row for each true class, a column for each predicted one\n" +
         format_table(matrix, "rl" + std::string(classes, 'r'));
}

std::string percent_or_dash(std::optional<double> share) { return share ? format_percent(*share) : "-"; }

// One logit for two named classes is the second one's.
std::string tag_name(const std::vector<std::string>& names, size_t tag, size_t tags) {
  return class_name(names, tags == 1 && names.size() != 1 ? 1 : tag);
}

std::string tags_as_text(const parallel::Evaluation& evaluation, const std::vector<std::string>& names) {
  std::vector<std::vector<std::string>> rows{{"label", "average precision"}};
  for (const std::optional<double>& precision : evaluation.average_precision) {
    rows.push_back({class_name(names, rows.size() - 1), percent_or_dash(precision)});
  }
  return format_table(rows, "lr");
}

std::string classes_as_text(const parallel::Evaluation& evaluation, const std::vector<std::string>& names) {
  const bool has_pixels = !evaluation.class_iou.empty();
  std::vector<std::vector<std::string>> rows{{"class", has_pixels ? "pixels" : "samples", "precision", "recall", "f1"}};
  if (has_pixels) rows.back().emplace_back("IoU");
  for (size_t i = 0; i < evaluation.classes.size(); ++i) {
    const parallel::ClassCounts& one = evaluation.classes[i];
    rows.push_back({class_name(names, i), base::format_count(one.samples), format_percent(one.precision()),
                    format_percent(one.recall()), format_percent(one.f1())});
    if (has_pixels) rows.back().push_back(percent_or_dash(evaluation.class_iou[i]));
  }
  return format_table(rows, has_pixels ? "lrrrrr" : "lrrrr");
}

// A spreadsheet would run text that starts like a formula, unless an apostrophe comes first.
std::string csv_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0 && !config::parse_real(text)) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

}  // namespace

std::string evaluation_as_text(const parallel::Evaluation& evaluation, const std::vector<std::string>& names) {
  std::string text = fmt::format("{} samples, loss {:.4f}", base::format_count(evaluation.samples), evaluation.loss);
  const bool has_tags = !evaluation.average_precision.empty();
  if (has_tags) text += ", mAP " + percent_or_dash(evaluation.mean_average_precision);
  if (!evaluation.accuracy) return has_tags ? text + "\n\n" + tags_as_text(evaluation, names) : text;
  text += evaluation.class_iou.empty()
              ? fmt::format(", top-1 {}, top-5 {}", format_percent(*evaluation.accuracy),
                            percent_or_dash(evaluation.top5_accuracy))
              : fmt::format(", pixel accuracy {}, mean IoU {}", format_percent(*evaluation.accuracy),
                            percent_or_dash(evaluation.mean_iou));
  text += fmt::format(", balanced accuracy {}, macro F1 {}\n\n{}", percent_or_dash(evaluation.balanced_accuracy),
                      percent_or_dash(evaluation.macro_f1), classes_as_text(evaluation, names));
  return evaluation.confusion.empty() ? text : text + "\n\n" + confusion_as_text(evaluation, names);
}

std::string evaluation_as_json(const parallel::Evaluation& evaluation, const std::vector<std::string>& names) {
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
  json["balanced_accuracy"] = value_or_null(evaluation.balanced_accuracy);
  json["macro_f1"] = value_or_null(evaluation.macro_f1);
  json["classes"] = Json::array();
  json["confusion"] = Json::array();
  for (size_t i = 0; i < evaluation.classes.size(); ++i) {
    const parallel::ClassCounts& one = evaluation.classes[i];
    json["classes"].push_back({{"name", class_name(names, i)},
                               {"samples", one.samples},
                               {"precision", one.precision()},
                               {"recall", one.recall()},
                               {"f1", one.f1()}});
    if (!evaluation.class_iou.empty()) json["classes"].back()["iou"] = value_or_null(evaluation.class_iou[i]);
    if (!evaluation.confusion.empty()) json["confusion"].push_back(confusion_row(evaluation, i));
  }
  return json_line(json);
}

std::string samples_as_csv(const parallel::Evaluation& evaluation, const std::vector<std::string>& names,
                           const data::Dataset& samples, std::span<const float> outputs) {
  std::string text = "input,label,predicted,probability,loss\n";
  const bool has_class = evaluation.accuracy && evaluation.class_iou.empty();
  std::vector<float> target(outputs.size() / samples.info().samples);
  for (const parallel::SampleScore& score : evaluation.scores) {
    std::vector<std::string> cells{csv_cell(samples.sample_name(score.index)), "", "", "", ""};
    if (score.counted > 0 && has_class) {
      cells[1] = csv_cell(class_name(names, score.label));
      cells[2] = csv_cell(class_name(names, score.predicted));
    } else if (score.counted > 0 && !target.empty()) {
      data::read_as_floats(samples, score.index, target);
      cells[1] = fmt::format("{}", fmt::join(target, " "));
      cells[2] = fmt::format("{}", fmt::join(outputs.subspan(score.index * target.size(), target.size()), " "));
    }
    if (score.probability > 0) cells[3] = fmt::format("{:.7g}", score.probability);
    if (score.counted > 0) cells[4] = fmt::format("{:.7g}", score.loss / static_cast<double>(score.counted));
    text += base::join(cells, ",") + "\n";
  }
  return text;
}

}  // namespace convoy::launcher
