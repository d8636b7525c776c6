#include "launcher/report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/numbers.hpp"
#include "core/base/text.hpp"
#include "launcher/console.hpp"
#include "launcher/report/html.hpp"

namespace convoy::launcher {
namespace {

constexpr double chart_width = 560, chart_height = 220;
constexpr double plot_left = 58, plot_right = chart_width - 14, plot_top = 8, plot_bottom = chart_height - 34;

// Ticks at round numbers, from first * step to last * step.
struct Axis {
  double step = 1, first = 0, last = 1;

  double share(double value) const { return (value / step - first) / (last - first); }
  int intervals() const { return static_cast<int>(last - first); }
  double tick(int index) const { return (first + index) * step + 0.0; }
};

Axis axis_over(double low, double high) {
  if (!(high - low > 1e-9 * std::max(std::abs(low), std::abs(high)) + 1e-30))
    high = low + std::max(std::abs(low) / 10, 1e-3);
  const double rough = (high - low) / 6, decade = std::pow(10, std::floor(std::log10(rough)));
  const double multiple = rough / decade;
  const double step = decade * (multiple <= 1 ? 1 : multiple <= 2 ? 2 : multiple <= 5 ? 5 : 10);
  return {step, std::floor(low / step + 1e-9), std::ceil(high / step - 1e-9)};
}

std::string tick_label(double value) {
  const bool large_and_whole = std::abs(value) >= 1000 && std::abs(value) < 1e7 && value == std::round(value);
  return large_and_whole ? base::format_count(std::llround(value)) : fmt::format("{:.5g}", value);
}

std::vector<Point> averaged_down(const std::vector<Point>& points) {
  constexpr int64_t most_points = 500;
  const size_t group = base::ceil_div(std::ssize(points), most_points);
  std::vector<Point> means;
  for (size_t first = 0; first < points.size(); first += group) {
    const size_t count = std::min(group, points.size() - first);
    Point& mean = means.emplace_back();
    for (size_t i = first; i < first + count; ++i) {
      mean.x += points[i].x / static_cast<double>(count);
      mean.y += points[i].y / static_cast<double>(count);
    }
  }
  return means;
}

struct Plot {
  Axis x, y;

  double across(double value) const { return std::lerp(plot_left, plot_right, x.share(value)); }
  double down(double value) const { return std::lerp(plot_bottom, plot_top, y.share(value)); }
};

std::string draw_grid(const Plot& plot, std::string_view x_label) {
  std::string svg;
  for (int i = 0; i <= plot.y.intervals(); ++i) {
    svg += fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/>)"
                       R"(<text x="{0}" y="{2:.1f}" dx="-8" dy="4" text-anchor="end">{3}</text>)",
                       plot_left, plot_right, plot.down(plot.y.tick(i)), tick_label(plot.y.tick(i)));
  }
  const auto label_below = [&svg](double x, double gap, std::string_view text) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x, plot_bottom + gap, text);
  };
  for (int i = 0; i <= plot.x.intervals(); ++i)
    label_below(plot.across(plot.x.tick(i)), 16, tick_label(plot.x.tick(i)));
  label_below((plot_left + plot_right) / 2, 31, escape_html(x_label));
  return svg;
}

std::string draw_curve(const Plot& plot, const Curve& curve) {
  const std::string colour = series_colour(curve.colour), label = escape_html(curve.label);
  std::string line, dots;
  for (const Point& point : curve.points) {
    line += fmt::format("{:.1f},{:.1f} ", plot.across(point.x), plot.down(point.y));
    if (!curve.marked && curve.points.size() > 1) continue;
    dots += fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.6" fill="{}" opacity="{}"><title>{}: {:.5g}</title></circle>)",
        plot.across(point.x), plot.down(point.y), colour, curve.faint ? 0.5 : 1, label, point.y);
  }
  return fmt::format(R"(<polyline class="{}" stroke="{}" points="{}"><title>{}</title></polyline>{})",
                     curve.faint ? "faint" : "", colour, line, label, dots);
}

}  // namespace

std::string line_chart(std::vector<Curve> curves, std::string_view x_label, bool from_zero) {
  constexpr double largest_drawn = 1e100;
  double last_x = 0, low = from_zero ? 0 : largest_drawn, high = -largest_drawn;
  for (Curve& curve : curves) {
    std::erase_if(curve.points,
                  [&](const Point& point) { return !(std::abs(point.x) + std::abs(point.y) < largest_drawn); });
    curve.points = averaged_down(curve.points);
    for (const Point& point : curve.points) {
      last_x = std::max(last_x, point.x);
      low = std::min(low, point.y);
      high = std::max(high, point.y);
    }
  }
  if (high == -largest_drawn) return "<p>Nothing recorded.</p>";
  const Plot plot{axis_over(0, last_x), axis_over(low, high)};
  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {} {}" role="img">)", chart_width, chart_height) + draw_grid(plot, x_label);
  for (const Curve& curve : curves) svg += draw_curve(plot, curve) + "\n";
  return svg + "</svg>";
}

}  // namespace convoy::launcher
