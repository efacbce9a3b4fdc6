"""The plot of switching cost against task size, as SVG."""

import math
from typing import NamedTuple

from plot import dot, text

PANEL_WIDTH, PANEL_GAP, LEFT, TOP, BOTTOM, HEIGHT = 200, 24, 64, 56, 270, 350
COLOURS = {"rollforward": "#0072b2", "rollback": "#d55e00"}


class Cost(NamedTuple):
    degree: int
    size_mb: int
    protocol: str
    measured_ms: float
    predicted_ms: float


def line(points: list[tuple[float, float]], colour: str, dashed: bool) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    dashes = ' stroke-dasharray="5 4"' if dashed else ""
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"{dashes}/>'


def ticks_up_to(most: float) -> list[float]:
    """Three to six round numbers from 0."""
    decade = 10.0 ** math.floor(math.log10(most / 5))
    step = next(decade * factor for factor in (1, 2, 5, 10) if 5 * decade * factor >= most)
    return [step * index for index in range(math.ceil(most / step) + 1)]


def panel(costs: list[Cost], left: float, ticks_ms: list[float]) -> list[str]:
    sizes = sorted({cost.size_mb for cost in costs})

    def x(size_mb: int) -> float:
        return left + PANEL_WIDTH * size_mb / (1.12 * sizes[-1])

    def y(ms: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * ms / ticks_ms[-1]

    parts = [text(left + PANEL_WIDTH / 2, TOP - 10, f"{costs[0].degree} workers"),
             *(f'<path d="M{left} {y(tick):.1f}h{PANEL_WIDTH}" stroke="#dddddd"/>' for tick in ticks_ms),
             *(text(x(size), BOTTOM + 18, f"{size} MB" if size == sizes[-1] else str(size))
               for size in sizes)]
    if left == LEFT:
        parts += [text(left - 6, y(tick) + 4, f"{tick / 1000:g} s", "end") for tick in ticks_ms]
    for protocol, colour in COLOURS.items():
        own = sorted(cost for cost in costs if cost.protocol == protocol)
        measured = [(x(cost.size_mb), y(cost.measured_ms)) for cost in own]
        parts += [line([(x(cost.size_mb), y(cost.predicted_ms)) for cost in own], colour, dashed=True),
                  line(measured, colour, dashed=False), *(dot(*point, colour) for point in measured)]
    return parts


def svg(title: str, costs: list[Cost]) -> str:
    """A panel for each degree."""
    degrees = sorted({cost.degree for cost in costs})
    width = LEFT + max(len(degrees), 2) * (PANEL_WIDTH + PANEL_GAP)
    ticks_ms = ticks_up_to(max(max(cost.measured_ms, cost.predicted_ms, 1) for cost in costs))
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{HEIGHT}" '
             'font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>', text(width / 2, 20, title)]
    for index, degree in enumerate(degrees):
        parts += panel([cost for cost in costs if cost.degree == degree],
                       LEFT + index * (PANEL_WIDTH + PANEL_GAP), ticks_ms)
    for column, (protocol, colour) in enumerate(COLOURS.items()):
        for row, kind in enumerate(("measured", "predicted")):
            x, y = LEFT + column * (PANEL_WIDTH + PANEL_GAP), BOTTOM + 44 + 18 * row
            parts += [line([(x, y), (x + 24, y)], colour, dashed=kind == "predicted"),
                      text(x + 30, y + 4, f"{protocol}, {kind}", "start")]
    return "\n".join([*parts, "</svg>\n"])
