#include "launcher/report/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/text.hpp"
#include "launcher/console.hpp"
#include "launcher/report/chart.hpp"
#include "launcher/report/confusion_view.hpp"
#include "launcher/report/html.hpp"

namespace convoy::launcher {
namespace {

using Runs = std::vector<RunData>;

enum class RowKind { step, epoch };

std::vector<Point> points_of(const RunData& run, RowKind kind, const std::string& field) {
  const auto& values = kind == RowKind::step ? run.step_values : run.epoch_values;
  return values.contains(field) ? values.at(field) : std::vector<Point>{};
}

struct CurveChoice {
  RowKind kind;
  const char* field;
  bool faint = false;
  double scale = 1;
};

std::string curves_card(const Runs& runs, const char* title, const char* note, const std::vector<CurveChoice>& choices,
                        bool from_zero) {
  // Epochs line up runs of different batch sizes.
  const bool by_epoch = std::ranges::all_of(runs, [](const RunData& run) { return run.steps_per_epoch > 0; });
  std::vector<Curve> curves;
  for (const CurveChoice& choice : choices) {
    for (size_t i = 0; i < runs.size(); ++i) {
      Curve curve{fmt::format("{} {}", runs[i].name, choice.field), i, choice.faint, choice.kind == RowKind::epoch,
                  points_of(runs[i], choice.kind, choice.field)};
      for (Point& point : curve.points)
        point = {point.x / (by_epoch ? runs[i].steps_per_epoch : 1), point.y * choice.scale};
      curves.push_back(std::move(curve));
    }
  }
  return html_card(title, note, line_chart(std::move(curves), by_epoch ? "epoch" : "step", from_zero));
}

std::string summary_card(const Runs& runs) {
  std::vector<std::vector<std::string>> rows = summary_rows(runs);
  for (auto& row : rows) std::ranges::transform(row, row.begin(), escape_html);
  for (size_t i = 0; i < runs.size(); ++i) rows[i + 1].front().insert(0, colour_swatch(i));
  return html_card("Runs", "at the last epoch", html_table(rows));
}

std::string time_card(const Runs& runs) {
  const std::vector<std::string> parts{"compute", "data", "communication"};
  const size_t first_colour = runs.size();
  std::string html;
  for (const RunData& run : runs) {
    std::string bar;
    html += fmt::format("<div><b>{}</b></div><div>", escape_html(run.name));
    for (size_t i = 0; i < parts.size(); ++i) {
      double seconds = 0;
      for (const Point& point : points_of(run, RowKind::epoch, parts[i] + "_seconds")) seconds += point.y;
      html += fmt::format("{}{} {:.1f} s&emsp;", colour_swatch(first_colour + i), parts[i], seconds);
      bar += fmt::format(R"(<div style="flex:{:.0f};background:{}"></div>)", 1e6 * seconds,
                         series_colour(first_colour + i));
    }
    html += fmt::format(R"(</div><div class="bar">{}</div>)", bar);
  }
  return html_card("Time", "data and communication count only where they held up compute", html);
}

std::string differences_card(const Runs& runs) {
  std::set<std::string> keys;
  std::vector<std::vector<std::string>> rows{{"key"}};
  for (size_t i = 0; i < runs.size(); ++i) {
    rows[0].push_back(colour_swatch(i) + escape_html(runs[i].name));
    for (const auto& setting : runs[i].settings) keys.insert(setting.first);
  }
  for (const std::string& key : keys) {
    std::vector<std::string> row{escape_html(key)};
    for (const RunData& run : runs) row.push_back(run.settings.contains(key) ? escape_html(run.settings.at(key)) : "-");
    if (std::count(row.begin() + 1, row.end(), row[1]) < std::ssize(runs)) rows.push_back(std::move(row));
  }
  return rows.size() > 1 ? html_card("Settings that differ", "", html_table(rows)) : "";
}

}  // namespace

std::vector<std::vector<std::string>> summary_rows(const Runs& runs) {
  const auto as_count = [](double value) { return base::format_count(std::llround(value)); };
  const auto as_loss = [](double value) { return fmt::format("{:.4f}", value); };
  std::vector<std::vector<std::string>> rows{{"run", "epochs", "training loss", "validation loss", "accuracy",
                                              "best accuracy", "balanced", "images/s", "state"}};
  for (const RunData& run : runs) {
    const auto last = [&](const char* field, auto format) -> std::string {
      const std::vector<Point> points = points_of(run, RowKind::epoch, field);
      return points.empty() ? "-" : format(points.back().y);
    };
    const std::vector<Point> accuracy = points_of(run, RowKind::epoch, "val_accuracy");
    rows.push_back({run.name, last("epoch", as_count), last("train_loss", as_loss), last("val_loss", as_loss),
                    last("val_accuracy", format_percent),
                    accuracy.empty() ? "-" : format_percent(std::ranges::max(accuracy, {}, &Point::y).y),
                    last("val_balanced_accuracy", format_percent), last("images_per_second", as_count), run.ending});
  }
  return rows;
}

std::string report_page(const Runs& runs) {
  constexpr RowKind step = RowKind::step, epoch = RowKind::epoch;
  std::string cards = curves_card(runs, "Loss", "faint: training; bold: validation",
                                  {{step, "loss", true}, {epoch, "train_loss", true}, {epoch, "val_loss"}}, true);
  cards += curves_card(runs, "Accuracy, %", "faint: training; bold: validation",
                       {{epoch, "train_accuracy", true, 100}, {epoch, "val_accuracy", false, 100}}, false);
  for (const auto& metric : {std::pair{"val_miou", "Mean IoU, %"}, std::pair{"val_map", "Mean average precision, %"}}) {
    if (std::ranges::none_of(runs, [&](const RunData& run) { return run.epoch_values.contains(metric.first); }))
      continue;
    cards += curves_card(runs, metric.second, "validation", {{epoch, metric.first, false, 100}}, false);
  }
  cards += curves_card(runs, "Learning rate", "", {{step, "lr"}}, true);
  cards += curves_card(runs, "Speed", "images/s", {{epoch, "images_per_second"}}, true);
  for (size_t i = 0; i < runs.size(); ++i) {
    if (runs[i].confusion.cells.empty()) continue;
    cards += html_card("Confusion: " + runs[i].name,
                       fmt::format("epoch {}; a row for each true class", runs[i].confusion.epoch),
                       confusion_html(runs[i].confusion, i));
    cards += html_card("Classes: " + runs[i].name, "the lowest F1 first", class_figures_html(runs[i].confusion));
  }
  for (const RunData& run : runs) {
    if (!run.mistakes.empty()) {
      cards +=
          html_card("Worst mistakes: " + run.name, "validation, at the end; the highest loss first",
                    html_png(run.mistakes, "wrongly classified images, with their labels and the model's answers"));
    }
    if (run.overlays.empty()) continue;
    cards += html_card("Masks: " + run.name, "validation: image, truth, prediction",
                       html_png(run.overlays, "validation images under their true and predicted masks"));
  }
  cards += time_card(runs) + differences_card(runs);
  return html_page("Convoy report", summary_card(runs) + R"(<div class="grid">)" + cards + "</div>\n");
}

}  // namespace convoy::launcher
