"""Summarises a load run's samples into the tables and charts of a report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from onlevel_load.driver import LoadRun, Sample
from onlevel_load.report import Chart, Row, SpeedReport

PERCENTILES = {"p50": 50, "p90": 90, "p99": 99, "max": 100}


def percentiles_ms(seconds: Sequence[float]) -> dict[str, float]:
    values = np.percentile(seconds, list(PERCENTILES.values()), method="higher") * 1000
    return dict(zip(PERCENTILES, values.tolist(), strict=True))


def latencies(samples: Sequence[Sample]) -> dict[str, dict[str, float]]:
    served = [sample for sample in samples if not sample.error]
    seconds = {
        "call": [s.ended - s.due for s in served],
        "first-token": [s.arrivals[0][0] - s.due for s in served if s.arrivals],
        "inter-token": [b[0] - a[0] for s in served for a, b in pairwise(s.arrivals)],
        "refusal": [s.ended - s.due for s in samples if s.error == "RESOURCE_EXHAUSTED"],
    }
    return {name: percentiles_ms(values) for name, values in seconds.items() if values}


def throughput(run: LoadRun) -> Row:
    served = [sample for sample in run.samples if not sample.error]
    row = {
        "calls": len(run.samples),
        "errors": dict(Counter(sample.error for sample in run.samples if sample.error)),
        "calls_per_s": run.per_second([(sample.ended, 1) for sample in served]),
    }
    if arrivals := [arrival for sample in served for arrival in sample.arrivals]:
        row["tokens_per_s"] = run.per_second(arrivals)
    if run.load.rate:
        row["sent_late_p99_ms"] = percentiles_ms([s.sent - s.due for s in run.samples])["p99"]
    return row


def mean_costs(samples: Sequence[Sample]) -> dict[str, float]:
    """The mean of each cost per generated token, or per call for Predict."""
    costed = [sample for sample in samples if sample.costs]
    steps = sum(sample.tokens or 1 for sample in costed)
    names = costed[0].costs if costed else ()
    return {name: sum(sample.costs[name] for sample in costed) / steps for name in names}


def add_run(report: SpeedReport, run: LoadRun, metric_deltas: Mapping[str, float]) -> None:
    """Adds a run's rows and charts to `report`.

    `metric_deltas` is the increase of each server metric during the run. It is empty if the metrics
    were not read.
    """
    label = {"load": str(run.load)}
    report.add("throughput", label | throughput(run))
    for name, percentiles in latencies(run.samples).items():
        report.add("latency_ms", {**label, "of": name, **percentiles})
    if costs := mean_costs(run.samples) | _batches_and_cache(run, metric_deltas):
        report.add("mean_step", {**label, **costs})
    report.charts = _charts(report)


def _batches_and_cache(run: LoadRun, metric_deltas: Mapping[str, float]) -> dict[str, float]:
    def delta(name: str) -> float:
        return metric_deltas.get(f"onlevel:{name}", 0)

    def reported(name: str) -> list[float]:
        return [sample.costs[name] for sample in run.samples if sample.costs.get(name)]

    # A Predict response reports its own batch size and cache use. A Generate response does not, so
    # those runs use the server's metrics.
    batches = reported("batch_size")
    cached = sum(reported("cached_texts")) or delta("predictor_texts_total cached")
    computed = sum(reported("computed_texts")) or delta("predictor_texts_total computed")
    fractions = {
        "llm_batch_tokens": (
            delta("iteration_tokens_total_sum"),
            delta("iteration_tokens_total_count"),
        ),
        "batch_size": (
            sum(batches) or delta("predictor_batch_size_sum"),
            len(batches) or delta("predictor_batch_size_count"),
        ),
        "cache_hit_rate": (cached, cached + computed),
    }
    return {name: part / whole for name, (part, whole) in fractions.items() if whole}


def _charts(report: SpeedReport) -> list[Chart]:
    runs = sorted(report.tables["throughput"], key=_load_sort_key)
    unit = "tokens" if "tokens_per_s" in runs[0] else "calls"
    served = {run["load"]: run.get(f"{unit}_per_s", 0) for run in runs}
    charts = [Chart(f"{unit} a second", {"served": served})]
    latency = report.tables.get("latency_ms", [])
    for name in dict.fromkeys(row["of"] for row in latency):
        rows = sorted((row for row in latency if row["of"] == name), key=_load_sort_key)
        lines = {each: {row["load"]: row[each] for row in rows} for each in PERCENTILES}
        charts.append(Chart(f"{name} latency, ms", lines, logarithmic=True))
    return charts


def _load_sort_key(row: Row) -> tuple[bool, float]:
    amount, is_rate, _ = row["load"].split()[0].partition("/")
    return bool(is_rate), float(amount)
