"""The report of a load test or benchmark, which can be output as tables, JSON or a plot."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import orjson
from rich import box
from rich.console import Console
from rich.table import Table

Row: TypeAlias = dict[str, Any]

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Chart:
    title: str
    lines: dict[str, dict[Any, float]]
    """For each line's label, its points as a mapping from x to y."""
    logarithmic: bool = False


@dataclass
class SpeedReport:
    tables: dict[str, list[Row]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)

    def add(self, table: str, row: Row) -> None:
        self.tables.setdefault(table, []).append(row)

    def require(self, condition: object, failure: str) -> None:
        if not condition:
            self.failures.append(failure)

    def to_json(self) -> str:
        verdict = {"notes": self.notes, "failures": self.failures, "passed": not self.failures}
        return orjson.dumps({"format_version": FORMAT_VERSION, **self.tables, **verdict}).decode()

    def show(self) -> None:
        console = Console(markup=False, highlight=False)
        if not console.is_terminal:
            console.width = 200
        for name, rows in self.tables.items():
            columns = list(dict.fromkeys(column for row in rows for column in row))
            table = Table(title=_words(name), title_justify="left", box=box.SIMPLE_HEAD)
            for column in columns:
                numeric = any(isinstance(row.get(column), int | float) for row in rows)
                table.add_column(_words(column), justify="right" if numeric else "left")
            for row in rows:
                table.add_row(*(_cell(row.get(column)) for column in columns))
            console.print(table)
        for note in self.notes:
            console.print(note)
        for failure in self.failures:
            console.print(f"Missed: {failure}", style="bold red")

    def plot(self, path: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(4.5 * len(self.charts), 4), layout="constrained")
        panels = figure.subplots(ncols=len(self.charts), squeeze=False)[0]
        for axes, chart in zip(panels, self.charts, strict=True):
            for label, points in chart.lines.items():
                axes.plot(list(points), list(points.values()), marker=".", label=label)
            axes.set_title(chart.title)
            if chart.logarithmic:
                axes.set_yscale("log", base=2)
                axes.yaxis.set_major_formatter("{x:g}")
            else:
                axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
            axes.tick_params("x", rotation=45)
            axes.grid(alpha=0.3)
            axes.legend()
        figure.savefig(path)


def _words(name: str) -> str:
    return name.replace("_per_", "/").replace("_", " ")


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float() if abs(value) < 100:
            return f"{value:.3g}"
        case float() | int():
            return f"{value:,.0f}"
        case dict():
            return ", ".join(f"{key} {_cell(each)}" for key, each in value.items()) or "none"
    return str(value)
