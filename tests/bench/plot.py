"""The plot of pause against state size, as SVG."""

import math

from figures import Figure

WIDTH, HEIGHT = 640, 340
LEFT, RIGHT, TOP, BOTTOM = 70, 460, 40, 285
COLOURS = {"no adaptation": "#777777", "migrate": "#0072b2", "split": "#009e73", "merge": "#cc79a7",
           "Flink's rescale": "#d55e00"}

Series = dict[str, dict[int, float]]


def series_of(figures: list[Figure]) -> Series:
    """For each line, the longest gap at each size."""
    series: Series = {}
    for figure in figures:
        if figure.point:
            series.setdefault(figure.point.series, {})[figure.point.state_mb] = max(figure.samples)
            if figure.flink:
                series.setdefault("Flink's rescale", {})[figure.point.state_mb] = figure.flink
    return series


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{words}</text>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{colour}"/>'


def svg(series: Series) -> str:
    """Both axes are logarithmic, and start at 1."""
    sizes = sorted({size for points in series.values() for size in points})
    decades = math.ceil(math.log10(max(100, *(gap for points in series.values() for gap in points.values()))))

    def x(size_mb: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(size_mb) / math.log(2 * sizes[-1])

    def y(gap_ms: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * math.log10(max(gap_ms, 1)) / decades

    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
             'font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>',
             text(WIDTH / 2, 20, "Longest output gap, at 100,000 records a second"),
             text((LEFT + RIGHT) / 2, HEIGHT - 12, "Keyed state")]
    for tick in (10**decade for decade in range(decades + 1)):
        parts += [f'<path d="M{LEFT} {y(tick):.1f}H{RIGHT}" stroke="#dddddd"/>',
                  text(LEFT - 6, y(tick) + 4, f"{tick:,} ms", "end")]
    parts += [text(x(size), BOTTOM + 20, f"{size:,} MB") for size in sizes]
    for row, name in enumerate(name for name in COLOURS if name in series):
        points = [(x(size), y(gap)) for size, gap in sorted(series[name].items())]
        line = " ".join(f"{across:.1f},{down:.1f}" for across, down in points)
        parts += [f'<polyline points="{line}" fill="none" stroke="{COLOURS[name]}" stroke-width="2"/>',
                  *(dot(*point, COLOURS[name]) for point in points),
                  dot(RIGHT + 30, TOP + 22 * row, COLOURS[name]),
                  text(RIGHT + 42, TOP + 22 * row + 4, name, "start")]
    return "\n".join([*parts, "</svg>\n"])
