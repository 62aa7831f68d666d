"""Runs the benchmarks that were asked for."""

import gc
import sys
from time import perf_counter

import structlog
import torch
from transformers.utils import logging as transformers_logging

from onlevel.errors import InvalidArgument, OnlevelError
from onlevel_bench import engines, rates, replies, scaling
from onlevel_bench.rig import Rig
from onlevel_load.report import SpeedReport

CASES = {
    "replies": replies.english,
    "replies-japanese": replies.japanese,
    "llama-cpp": engines.llama_cpp,
    "remote": engines.remote,
    "paper": rates.paper,
    "english": rates.english,
    "japanese": rates.japanese,
    "vocabulary": rates.vocabulary,
    "embedded": rates.embedded,
    "paced": scaling.paced,
    "turns": scaling.turns,
    "long-reply": scaling.long_reply,
    "start-up": scaling.start_up,
}


async def bench(rig: Rig, cases: list[str]) -> SpeedReport:
    if unknown := [case for case in cases if case not in CASES]:
        raise InvalidArgument(f"{unknown[0]!r} is not one of {', '.join(CASES)}")
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger("warning"),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    transformers_logging.disable_progress_bar()
    models = rig.settings.llm.models
    setup = {"dtype": rig.dtype, "threads": torch.get_num_threads(), "tokens": rig.tokens}
    rig.report.add("setup", {"english": models["en"], "japanese": models["ja"], **setup})
    for case in cases or CASES:
        start = perf_counter()
        try:
            await CASES[case](rig)
        except OnlevelError as error:
            # A model that one case lacks must not cost the others' figures.
            rig.report.failures.append(f"{case}: did not finish: {error}")
        gc.collect()
        print(f"{case}: {perf_counter() - start:.0f} s", file=sys.stderr)
    return rig.report
