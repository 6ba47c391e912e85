"""Measurements, and the Markdown tables that show them."""

import os
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

OURS = "Dusknet"
OUR_INT16 = "Dusknet int16"
OUR_INT8 = "Dusknet int8"


@dataclass
class Measurement:
    start_up_ms: float
    peak_mb: float
    rounds_ms: list[float] = field(default_factory=list)

    @property
    def forward_ms(self) -> float:
        """Each round gives a median. Whatever disturbs a round only slows it, so the best is the truest."""
        return min(self.rounds_ms)


@dataclass
class Row:
    network: str
    flops: float
    isa: str
    measurements: dict[str, Measurement]  # by engine; one that failed is absent
    errors: dict[str, float] = field(default_factory=dict)  # likewise: how far its results are from ours in fp32


Figure = Callable[[Measurement], float]


def processor_name() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else os.uname().machine


def markdown(lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def number(value: float) -> str:
    """Three digits, or all that come before the point."""
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def ratio(row: Row, rivals: Sequence[str], figure: Figure, ours: str) -> float | None:
    """The best rival's figure over ours: above 1, Dusknet is ahead."""
    figures = [figure(row.measurements[name]) for name in rivals if name in row.measurements]
    return min(figures) / figure(row.measurements[ours]) if figures else None


def table(
    rows: Sequence[Row], peers: Sequence[str], ratios: dict[str, list[str]], figure: Figure, ours: str = OURS
) -> str:
    """`ratios` has the heading of each column of ratios, and the peers whose best it compares with."""
    engines = [ours, *peers]
    lines = [["Network", "GFLOP", *engines, *ratios], ["---", *["--:"] * (1 + len(engines) + len(ratios))]]
    columns = [[ratio(row, rivals, figure, ours) for row in rows] for rivals in ratios.values()]
    for row, *gains in zip(rows, *columns, strict=True):
        cells = [number(figure(row.measurements[name])) if name in row.measurements else "none" for name in engines]
        lines.append(
            [row.network, number(row.flops / 1e9), *cells, *(f"{gain:.2f}×" if gain else "" for gain in gains)]
        )
    if len(rows) > 1:
        known = [[gain for gain in column if gain] for column in columns]
        means = [f"**{statistics.geometric_mean(gains):.2f}×**" if gains else "" for gains in known]
        lines.append(["Geometric mean", *[""] * (1 + len(engines)), *means])
    return markdown(lines)


def error_table(rows: Sequence[Row], engines: Sequence[str], style: str) -> str:
    lines = [["Network", *engines], ["---", *["--:"] * len(engines)]]
    for row in rows:
        lines.append(
            [row.network, *(format(row.errors[name], style) if name in row.errors else "" for name in engines)]
        )
    return markdown(lines)
