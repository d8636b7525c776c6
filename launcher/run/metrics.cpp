#include "launcher/run/metrics.hpp"

#include <charconv>

#include "core/base/files.hpp"
#include "launcher/json.hpp"
#include "launcher/run/file_names.hpp"

namespace convoy::launcher {
namespace {

// Only for rows that this file wrote. A long run has millions, so they are not parsed in full.
std::optional<int64_t> row_counter(std::string_view row, std::string_view member) {
  const size_t at = row.find(member);
  int64_t value = 0;
  if (at == std::string_view::npos) return std::nullopt;
  const auto parsed = std::from_chars(row.data() + at + member.size(), row.data() + row.size(), value);
  return parsed.ec == std::errc{} ? std::optional(value) : std::nullopt;
}

// Returns how many rows are left.
size_t drop_later_rows(const AppendedFile& file, const std::string& text, int64_t steps_done, int epochs_done) {
  size_t rows = 0, size = 0;
  for (size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', size)) {
    const std::string_view row = std::string_view(text).substr(size, end - size);
    const bool is_epoch = row.starts_with(R"({"kind": "epoch")");
    const auto counter = row_counter(row, is_epoch ? R"("epoch": )" : R"("step": )");
    if (counter && *counter > (is_epoch ? epochs_done : steps_done)) break;
    rows += counter ? 1 : 0;
    size = end + 1;
  }
  file.cut_to(size);
  return rows;
}

}  // namespace

MetricsLog::MetricsLog(const std::filesystem::path& folder, int64_t steps_done, int epochs_done)
    : rows_(folder / run_files::metrics),
      events_(folder / run_files::events,
              drop_later_rows(rows_, base::read_file(folder / run_files::metrics), steps_done, epochs_done)) {}

void MetricsLog::add(const parallel::StepReport& report) const {
  Json row{{"kind", "step"},
           {"step", report.step},
           {"epoch", report.epoch},
           {"loss", report.loss},
           {"lr", report.learning_rate}};
  if (report.skipped) row["skipped"] = true;
  if (report.loss_scale) row["loss_scale"] = *report.loss_scale;
  Scalars scalars{{"step/loss", report.loss}, {"step/lr", report.learning_rate}};
  const auto add_norms = [&](const std::string& name, const std::map<std::string, double>& norms) {
    if (!norms.empty()) row[name] = norms;
    for (const auto& [layer, norm] : norms) scalars.emplace_back(name + "/" + layer, norm);
  };
  add_norms("gradient_norms", report.gradient_norms);
  add_norms("activation_norms", report.activation_norms);
  events_.add(report.step, scalars);
  rows_.append(json_line(row) + "\n");
}

void MetricsLog::add(const parallel::EpochReport& report) const {
  Json row{{"kind", "epoch"}, {"epoch", report.epoch}, {"step", report.step}, {"train_samples", report.train_samples}};
  Scalars scalars;
  const auto add_curve = [&](const std::string& name, std::optional<double> value) {
    if (!value) return;
    row[name] = *value;
    scalars.emplace_back("epoch/" + name, *value);
  };
  if (report.skipped_samples > 0) row["skipped_samples"] = report.skipped_samples;
  add_curve("train_loss", report.train_loss);
  add_curve("train_accuracy", report.train_accuracy);
  if (report.validation) {
    row["val_samples"] = report.validation->samples;
    add_curve("val_loss", report.validation->loss);
    add_curve("val_accuracy", report.validation->accuracy);
    add_curve("val_top5_accuracy", report.validation->top5_accuracy);
    add_curve("val_balanced_accuracy", report.validation->balanced_accuracy);
    add_curve("val_macro_f1", report.validation->macro_f1);
    add_curve("val_miou", report.validation->mean_iou);
    add_curve("val_map", report.validation->mean_average_precision);
  }
  add_curve("images_per_second", report.images_per_second);
  add_curve("data_seconds", report.data_seconds);
  add_curve("compute_seconds", report.compute_seconds);
  add_curve("communication_seconds", report.communication_seconds);
  row["slowest_rank"] = report.slowest_rank;
  events_.add(report.step, scalars);
  rows_.append(json_line(row) + "\n");
}

}  // namespace convoy::launcher
