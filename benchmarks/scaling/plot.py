"""Line charts side by side in an SVG file. A cluster's nodes seldom have a plotting library."""

import math
from dataclasses import dataclass
from pathlib import Path

WIDTH, HEIGHT = 400, 350
LEFT, RIGHT, TOP, BOTTOM = 60, 380, 40, 240
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555")


@dataclass
class Chart:
    title: str
    x_label: str  # the axis is logarithmic
    lines: dict[str, list[tuple[float, float]]]


def text(x: float, y: float, words: object, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{words}</text>'


def tick_step(highest: float) -> float:
    power = 10 ** math.floor(math.log10(highest / 6))
    return next(factor * power for factor in (1, 2, 5, 10) if 6 * factor * power >= highest)


def draw(chart: Chart) -> list[str]:
    points = [point for line in chart.lines.values() for point in line]
    xs = sorted({x for x, _ in points})
    highest = max(y for _, y in points)
    step = tick_step(highest)
    ticks = [step * index for index in range(math.ceil(highest / step) + 1)]

    def place(x: float, y: float) -> tuple[float, float]:
        across = math.log(x / xs[0]) / math.log(xs[-1] / xs[0]) if len(xs) > 1 else 0.5
        return round(LEFT + across * (RIGHT - LEFT), 1), round(BOTTOM - y / ticks[-1] * (BOTTOM - TOP), 1)

    middle = (LEFT + RIGHT) / 2
    parts = [text(middle, TOP - 18, chart.title, 'text-anchor="middle" font-weight="bold"')]
    parts.append(text(middle, BOTTOM + 34, chart.x_label))
    parts += [text(place(x, 0)[0], BOTTOM + 18, f"{x:g}") for x in xs]
    for tick in ticks:
        height = place(xs[0], tick)[1]
        parts.append(f'<path d="M{LEFT} {height}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, height + 4, f"{tick:g}", 'text-anchor="end"'))
    for index, (name, line) in enumerate(chart.lines.items()):
        colour = COLOURS[index % len(COLOURS)]
        places = [place(*point) for point in sorted(line)]
        path = " ".join(f"{x},{y}" for x, y in places)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in places]
        parts.append(text(LEFT + index % 2 * 160, BOTTOM + 56 + index // 2 * 16, name, f'fill="{colour}"'))
    return parts


def write_svg(path: Path, charts: list[Chart]) -> None:
    size = f'width="{2 * WIDTH}" height="{math.ceil(len(charts) / 2) * HEIGHT}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">']
    parts.append(f'<rect {size} fill="white"/>')
    for index, chart in enumerate(charts):
        parts += [f'<g transform="translate({index % 2 * WIDTH} {index // 2 * HEIGHT})">', *draw(chart), "</g>"]
    path.write_text("\n".join([*parts, "</svg>\n"]))
