"""Computes the metrics of a saved run, reusing cached model scores."""

from pathlib import Path

from onlevel_eval import measures
from onlevel_eval.adherence import add_adherence
from onlevel_eval.blind import add_labels
from onlevel_eval.entailment import add_entailment
from onlevel_eval.facts import add_facts
from onlevel_eval.lists import Lists
from onlevel_eval.relevance import add_relevance
from onlevel_eval.store import Cache, Run
from onlevel_eval.summary import Group
from onlevel_importers.level_lists import read_level_lists
from onlevel_meter.levels import Language
from onlevel_meter.meter import Meter
from onlevel_meter.paper import PaperMeter

JUDGE_CONCURRENCY = 8


async def score(run: Run, folder: Path, meter: Meter) -> dict[str, Group]:
    """Measures every reply, and groups the replies for the report.

    There is a group for each level, one for each pair of level and condition, and, if the run has
    several levels, one for all replies.
    """
    scoring, language, cache = run.scoring, run.turns[0].level.language, Cache(folder)
    lists = Lists(scoring.lists, language, meter)
    rows = measures.count_words(run.turns, lists, meter)
    if language is Language.JAPANESE:
        paper = (
            PaperMeter(read_level_lists(scoring.lists))
            if scoring.lists and scoring.lists.is_dir()
            else None
        )
        measures.add_japanese(rows, paper)
    if scoring.judge:
        await add_relevance(rows, scoring.judge, cache, JUDGE_CONCURRENCY)
    if scoring.classifier:
        measures.add_control_error(rows, scoring.classifier, language)
    if scoring.perplexity:
        await measures.add_perplexity(rows, scoring.perplexity, cache, meter)
    if scoring.entailment and len({turn.arm for turn in run.turns}) > 1:
        await add_entailment(rows, scoring.entailment, cache)
    if scoring.labels:
        add_labels(rows, scoring.labels)
    if run.kind == "facts":
        add_facts(rows)
    if run.kind == "adherence":
        add_adherence(rows, scoring.thresholds, lists, meter)

    levels = dict.fromkeys(row.turn.level for row in rows)
    groups = {"All levels": rows} if len(levels) > 1 else {}
    for level in levels:
        groups[level] = [row for row in rows if row.turn.level is level]
    for row in rows:
        if row.turn.condition:
            groups.setdefault(f"{row.turn.level}, {row.turn.condition}", []).append(row)
    return {name: Group(members) for name, members in groups.items()}
