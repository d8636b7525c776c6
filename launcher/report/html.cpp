#include "launcher/report/html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace convoy::launcher {
namespace {

constexpr std::string_view page_style = R"(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1c2330; --faint: #667085; --rule: #e4e7ec; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e6e9ef; --faint: #98a2b3; --rule: #2f3745; }
}
body { margin: 0 auto; padding: 20px; max-width: 1240px; background: var(--page); color: var(--ink);
       font: 14px/1.4 system-ui, sans-serif; }
h1 { font-size: 20px; margin: 0 0 14px; }
h2 { font-size: 15px; margin: 0 0 8px; overflow-wrap: anywhere; }
h2 small { font-size: 12px; font-weight: normal; color: var(--faint); margin-left: 8px; }
section { background: var(--card); border: 1px solid var(--rule); border-radius: 8px; padding: 14px; overflow-x: auto; }
main, .grid { display: grid; gap: 14px; }
.grid { grid-template-columns: repeat(auto-fit, minmax(min(480px, 100%), 1fr)); }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: right; padding: 4px 10px; border-bottom: 1px solid var(--rule); }
tr:last-child td { border-bottom: none; }
th { color: var(--faint); font-weight: normal; }
th:first-child, td:first-child { text-align: left; }
bdi { display: inline-block; max-width: 16em; overflow: hidden; text-overflow: ellipsis; white-space: nowrap;
      vertical-align: bottom; }
.matrix { font-size: 12px; }
.matrix th, .matrix td { padding: 2px 4px; border: none; text-align: center; }
.matrix th:first-child { text-align: right; white-space: nowrap; }
.swatch { display: inline-block; width: 10px; height: 10px; border-radius: 2px; margin: 0 6px 0 0; }
.bar { display: flex; height: 16px; margin: 2px 0 10px; }
svg { width: 100%; display: block; }
svg text { fill: var(--faint); font-size: 11px; }
svg line { stroke: var(--rule); }
svg polyline { fill: none; stroke-width: 1.8; stroke-linejoin: round; }
svg polyline.faint { stroke-width: 1.2; opacity: .5; }
)";

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char byte : text) {
    const bool special = std::string_view("&<>\"'").find(byte) != std::string_view::npos;
    escaped += special ? fmt::format("&#{};", static_cast<int>(byte)) : std::string(1, byte);
  }
  return escaped;
}

std::string html_table(const std::vector<std::vector<std::string>>& rows) {
  std::string html = "<table>";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", cell);
    html += "</tr>\n";
  }
  return html + "</table>";
}

std::string html_card(std::string_view title, std::string_view note, std::string_view body) {
  return fmt::format("<section><h2>{}<small>{}</small></h2>\n{}</section>\n", escape_html(title), escape_html(note),
                     body);
}

std::string html_png(std::string_view bytes, std::string_view description) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string base64;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - at);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i) bits = bits << 8 | (i < count ? static_cast<uint8_t>(bytes[at + i]) : 0U);
    for (size_t i = 0; i < 4; ++i) base64 += i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return fmt::format(R"(<img style="width:100%" alt="{}" src="data:image/png;base64,{}">)", escape_html(description),
                     base64);
}

std::string html_page(std::string_view title, std::string_view body) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<title>{0}</title><style>{1}</style></head>\n<body><h1>{0}</h1><main>\n{2}</main></body></html>\n",
      escape_html(title), page_style, body);
}

std::string series_colour(size_t index) {
  constexpr const char* colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777"};
  return index < std::size(colours) ? colours[index] : fmt::format("hsl({}, 60%, 45%)", index * 137 % 360);
}

std::string colour_swatch(size_t index) {
  return fmt::format(R"(<span class="swatch" style="background:{}"></span>)", series_colour(index));
}

}  // namespace convoy::launcher
