#include "launcher/report/confusion_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "launcher/console.hpp"
#include "launcher/report/html.hpp"
#include "parallel/step/reports.hpp"

namespace convoy::launcher {
namespace {

constexpr size_t most_tabled = 24;

// By a cell's share of its true class. The root keeps rare mistakes visible.
class Shading {
 public:
  explicit Shading(const Confusion& confusion) : totals_(confusion.classes.size()) {
    for (const Confusion::Cell& cell : confusion.cells) totals_[cell.actual] += static_cast<double>(cell.count);
  }
  double of(const Confusion::Cell& cell) const {
    return std::sqrt(static_cast<double>(cell.count) / totals_[cell.actual]);
  }

 private:
  std::vector<double> totals_;
};

// A long name is cut short until the pointer is over it, and a right-to-left one leaves its neighbours in place.
std::string class_label(const std::string& name) {
  return fmt::format(R"(<bdi title="{0}">{0}</bdi>)", escape_html(name));
}

std::string matrix_table(const Confusion& confusion, const std::string& colour) {
  const size_t classes = confusion.classes.size();
  const Shading shading(confusion);
  std::vector<std::string> cells(classes * classes, "<td></td>");
  for (const Confusion::Cell& cell : confusion.cells) {
    cells[cell.actual * classes + cell.predicted] =
        fmt::format(R"html(<td style="background:color-mix(in srgb, {} {:.0f}%, transparent)">{}</td>)html", colour,
                    65 * shading.of(cell), cell.count);
  }
  std::string html = R"(<table class="matrix"><tr><th></th>)";
  for (size_t i = 0; i < classes; ++i)
    html += fmt::format(R"(<th title="{}">{}</th>)", escape_html(confusion.classes[i]), i);
  for (size_t i = 0; i < classes; ++i) {
    const std::string name = confusion.classes[i] == std::to_string(i) ? "" : class_label(confusion.classes[i]);
    html += fmt::format("</tr>\n<tr><th>{} {}</th>", name, i);
    for (size_t j = 0; j < classes; ++j) html += cells[i * classes + j];
  }
  return html + "</tr></table>";
}

std::string matrix_picture(const Confusion& confusion, const std::string& colour) {
  const Shading shading(confusion);
  std::string svg = fmt::format(R"(<svg viewBox="0 0 {0} {0}" fill="{1}" style="max-height:420px" role="img">)",
                                confusion.classes.size(), colour);
  for (const Confusion::Cell& cell : confusion.cells) {
    svg += fmt::format(R"(<path d="M{} {}h1v1h-1" opacity="{:.2f}"/>)", cell.predicted, cell.actual, shading.of(cell));
  }
  return svg + "</svg>";
}

std::string commonest_mistakes(Confusion confusion) {
  constexpr size_t most_listed = 10;
  std::erase_if(confusion.cells, [](const Confusion::Cell& cell) { return cell.actual == cell.predicted; });
  std::ranges::stable_sort(confusion.cells, std::greater{}, &Confusion::Cell::count);
  confusion.cells.resize(std::min(confusion.cells.size(), most_listed));
  std::vector<std::vector<std::string>> rows{{"true class", "taken for", "samples"}};
  for (const Confusion::Cell& cell : confusion.cells) {
    rows.push_back({class_label(confusion.classes[cell.actual]), class_label(confusion.classes[cell.predicted]),
                    std::to_string(cell.count)});
  }
  return html_table(rows);
}

}  // namespace

std::string confusion_html(const Confusion& confusion, size_t colour) {
  if (confusion.classes.size() <= most_tabled) return matrix_table(confusion, series_colour(colour));
  return matrix_picture(confusion, series_colour(colour)) + commonest_mistakes(confusion);
}

std::string class_figures_html(const Confusion& confusion) {
  std::vector<std::pair<std::string, parallel::ClassCounts>> classes;
  for (const std::string& name : confusion.classes) classes.push_back({name, {}});
  for (const Confusion::Cell& cell : confusion.cells) {
    classes[cell.actual].second.samples += cell.count;
    classes[cell.predicted].second.predicted += cell.count;
    if (cell.actual == cell.predicted) classes[cell.actual].second.correct += cell.count;
  }
  std::erase_if(classes, [](const auto& one) { return one.second.samples + one.second.predicted == 0; });
  std::ranges::stable_sort(classes, {}, [](const auto& one) { return one.second.f1(); });
  const size_t others = classes.size() - std::min(classes.size(), most_tabled);
  classes.resize(classes.size() - others);
  std::vector<std::vector<std::string>> rows{{"class", "samples", "precision", "recall", "F1"}};
  for (const auto& [name, counts] : classes) {
    rows.push_back({class_label(name), std::to_string(counts.samples), format_percent(counts.precision()),
                    format_percent(counts.recall()), format_percent(counts.f1())});
  }
  return html_table(rows) + (others > 0 ? fmt::format("<p>and {} more, which convoy eval lists</p>", others) : "");
}

}  // namespace convoy::launcher
