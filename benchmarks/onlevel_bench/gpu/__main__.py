"""`python -m onlevel_bench.gpu`. The exit status is 1 if a check fails."""

import argparse
import asyncio
import gc
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import torch
import transformers

from onlevel_bench.gpu import latency
from onlevel_bench.gpu.checks import Finding, check_engine, check_predictor
from onlevel_bench.gpu.random_models import LLMS, save_llm, save_modernbert
from onlevel_llm.engines.transformers.engine import start
from onlevel_meter.levels import Language
from onlevel_predictor.checkpoint import SHIPPED, load_classifier
from onlevel_predictor.modernbert import ModernBert
from onlevel_runtime.scores import HARD_WORD
from onlevel_settings.llm import LlmSettings
from onlevel_settings.predictor import Checkpoint, PredictorSettings

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if ON_GPU else "cpu")
TIMED_TOKENS = 65 if ON_GPU else 4
CPU_LLM_LAYERS = 2


def predictor(folder: Path) -> bool:
    base = save_modernbert(folder)
    passed = [
        _report(f"predictor, shipped ({each})", check_predictor(str(SHIPPED / each), each, DEVICE))
        for each in Language
    ]
    findings = check_predictor(base, Language.ENGLISH, DEVICE)
    passed.append(_report("predictor, ModernBERT-base", findings))
    asyncio.run(_time_predictor(base))
    return all(passed)


async def _time_predictor(path: str) -> None:
    settings = PredictorSettings(
        device=DEVICE.type, dtype="bfloat16", english=Checkpoint(path=path)
    )
    before = _reserved_mib()
    ours = ModernBert(load_classifier(Language.ENGLISH, settings), HARD_WORD)
    if ON_GPU:
        print(f"ModernBERT-base and its graphs hold {_reserved_mib() - before} MiB of the GPU.")
    paper = np.median(latency.paper_ms(path, DEVICE, TIMED_TOKENS))
    print("\nModernBERT-base in bfloat16, milliseconds a token. The paper's way serves one stream")
    print("at a time, so its figure is the median for one stream, times the number of streams.")
    print(f"{'streams':>7}  {'scoring':<7}{'p50':>9}{'p99':>9}{'paper':>10}{'ratio':>8}")
    for streams, lazy in [(1, False), (1, True), (8, True), (64, True)]:
        waits = await latency.predictor_ms(ours, streams, TIMED_TOKENS, lazy)
        (p50, p99), theirs = np.percentile(waits, [50, 99]), paper * streams
        row = f"{streams:>7}  {'lazy' if lazy else 'all 50':<7}{p50:>9.2f}{p99:>9.2f}"
        print(f"{row}{theirs:>10.1f}{theirs / p50:>7.1f}×")
    print()


def engine(folder: Path) -> bool:
    passed = []
    for name, shape in LLMS.items():
        changes = {} if ON_GPU else {"num_hidden_layers": CPU_LLM_LAYERS}
        path = save_llm(folder, DEVICE, shape | changes)
        passed.append(_report(f"engine, {name}", check_engine(path, DEVICE)))
        asyncio.run(_time_engine(path))
        gc.collect()
    return all(passed)


async def _time_engine(path: str) -> None:
    running = start(path, LlmSettings(device=DEVICE.type, dtype="bfloat16"))
    one, eight = [np.median(await latency.engine_ms(running, n, TIMED_TOKENS)) for n in (1, 8)]
    print(f"      a step in bfloat16 takes {one:.1f} ms for 1 stream, and {eight:.1f} ms for 8")


def _report(name: str, findings: Iterable[Finding]) -> bool:
    passed = True
    for finding in findings:
        verdict = "ok" if finding.passed else "FAIL"
        figures = f"error {finding.error:.1e}, limit {finding.limit:.1e}"
        print(f"{verdict:<6}{name:<28}{finding.dtype:<10}{figures}", flush=True)
        passed &= finding.passed
    return passed


def _reserved_mib() -> int:
    gc.collect()
    torch.cuda.empty_cache()
    return int(torch.cuda.memory_reserved()) >> 20


def main() -> int:
    parts = {"predictor": predictor, "engine": engine}
    parser = argparse.ArgumentParser("python -m onlevel_bench.gpu")
    parser.add_argument("--only", choices=parts)
    only, began, passed = parser.parse_args().only, perf_counter(), []
    transformers.logging.disable_progress_bar()
    print(f"torch {torch.__version__}, transformers {transformers.__version__}")
    if ON_GPU:
        print(f"Checking {torch.cuda.get_device_name()} against plain transformers on the CPU.")
    else:
        print("There is NO GPU, so these checks run on the CPU, and no CUDA graph is tested.")
        print(f"The LLMs are cut to {CPU_LLM_LAYERS} layers.")
    for name in [only] if only else parts:
        with TemporaryDirectory() as folder:
            try:
                passed.append(parts[name](Path(folder)))
            except Exception:
                # Time on a GPU is scarce, so one part's crash must not hide the other's results.
                traceback.print_exc()
                passed.append(False)
    print(f"{'Passed' if all(passed) else 'FAILED'} on {DEVICE} in {perf_counter() - began:.0f} s.")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
