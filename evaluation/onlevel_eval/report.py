"""Writes a run's `report.html`, `summary.json` and `plot.svg`."""

import base64
import io
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import jinja2
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from onlevel_eval.measures import MISS_RATE, PERPLEXITY, Measured
from onlevel_eval.store import FORMAT_VERSION, Run
from onlevel_eval.summary import PAPER_PERPLEXITY, Group, estimate
from onlevel_meter.levels import Level

SAMPLES_PER_LEVEL = 3
_PANELS_PER_ROW = 3
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)


def write_report(run: Run, groups: dict[str, Group], folder: Path) -> None:
    tables = {name: group.tables() for name, group in groups.items()}
    levels = {name: group for name, group in groups.items() if name in list(Level)}
    summary = {"format_version": FORMAT_VERSION, "groups": tables}
    (folder / "summary.json").write_text(json.dumps(summary, ensure_ascii=False), "utf-8")
    plot = _plot(levels) if run.scoring.perplexity else b""
    if plot:
        (folder / "plot.svg").write_bytes(plot)
    page = _TEMPLATES.get_template("report.html").render(
        run=run,
        models={turn.arm: turn.model for turn in run.turns},
        groups=groups,
        tables=tables,
        plot=base64.b64encode(plot).decode(),
        samples=[sample for group in levels.values() for sample in _samples(group)],
        pieces=_pieces,
    )
    (folder / "report.html").write_text(page, "utf-8")


def _samples(group: Group) -> list[dict[str, list[Measured]]]:
    """The sample dialogues, by arm. The first few are taken, to avoid cherry-picking."""
    dialogues = defaultdict[tuple[str, str], dict[str, list[Measured]]](dict)
    for row in group.rows:
        dialogues[row.turn.dialogue, row.turn.condition].setdefault(row.turn.arm, []).append(row)
    return list(dialogues.values())[:SAMPLES_PER_LEVEL]


def _pieces(row: Measured) -> Iterator[tuple[str, str]]:
    """Splits the reply into (plain text, following hard word) pairs, for highlighting."""
    text, reached = row.turn.text, 0
    for word in row.hard_words:
        yield text[reached : word.start], text[word.start : word.end]
        reached = word.end
    yield text[reached:], ""


def _plot(levels: dict[str, Group]) -> bytes:
    columns = min(len(levels), _PANELS_PER_ROW)
    rows = -(-len(levels) // columns)
    style = {"svg.hashsalt": "onlevel", "text.parse_math": False, "font.size": 9}
    with rc_context(style | {"axes.spines.top": False, "axes.spines.right": False}):  # type: ignore[arg-type]
        figure = Figure(figsize=(1 + 3.8 * columns, 0.6 + 3.2 * rows), layout="constrained")
        for index, (level, group) in enumerate(levels.items(), 1):
            axes = figure.add_subplot(rows, columns, index, title=level)
            _draw(axes, group)
        labels = axes.get_legend_handles_labels()
        figure.legend(*labels, loc="outside lower center", ncols=columns + 1, frameon=False)
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return image.getvalue()


def _draw(axes: Axes, group: Group) -> None:
    curves = group.curves()
    on_curves = {arm for arms in curves.values() for arm in arms} - {"baseline"}
    series = curves | {arm: [arm] for arm in group.arms if arm not in on_curves}
    for number, (label, arms) in enumerate(series.items()):
        color = "black" if label == group.reference else f"C{number}"
        xs, ys = ([group.ratio(arm, m)[0] for arm in arms] for m in (PERPLEXITY, MISS_RATE))
        axes.plot(xs, ys, "o-" if label in curves else "s", color=color, label=label, markersize=5)
        for arm, x, y in zip(arms, xs, ys, strict=True):
            if (miss := estimate(group.ratio(arm, MISS_RATE))) and miss.low is not None:
                axes.plot([x, x], [miss.low, miss.high or 0], color=color, alpha=0.3)
            if arm in on_curves:
                note = f"λ {group.arms[arm].fusion_lambda:g}"
                axes.annotate(note, (x, y), (5, 4), textcoords="offset points", color=color, size=8)
    axes.axvline(PAPER_PERPLEXITY, color="grey", linestyle=":", label=f"{PAPER_PERPLEXITY}×")
    axes.set_xlabel(f"perplexity, × {group.reference}")
    axes.set_ylabel(f"miss rate, × {group.reference}")
    axes.margins(x=0.12)
    axes.set_ylim(bottom=0)
