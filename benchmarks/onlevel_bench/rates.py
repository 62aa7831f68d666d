"""Decode throughput benchmarks, in tokens per second."""

from contextlib import AsyncExitStack
from functools import partial
from itertools import product
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Unpack

from transformers import AutoModelForSequenceClassification, AutoTokenizer, set_seed

from onlevel.calls import GenerateOptions
from onlevel.v1.common_pb2 import Message, Vocabulary
from onlevel.v1.orchestrator_pb2 import GenerateRequest
from onlevel_bench.baselines import PaperControl, Transformers
from onlevel_bench.rig import EVERY_TOKEN, Arm, Rig, asked, decode_rate, over_grpc, together
from onlevel_load.driver import Sample
from onlevel_load.figures import mean_costs
from onlevel_load.senders import Generate
from onlevel_load.traffic import common_words
from onlevel_meter.learner import Learner
from onlevel_meter.levels import Level
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.tutor_prompt import with_tutor_prompt
from onlevel_runtime.loading import loading
from onlevel_runtime.models import on_torch_thread

BASE = "answerdotai/ModernBERT-base"
VOCABULARY_WORDS = 30_000
STREAMS = {1: "1 stream", 8: "8 streams"}


async def paper(rig: Rig) -> None:
    """Compares onlevel with the paper's method, in fewer rounds as that takes up to 1 s a token."""
    level, tokens = Level.A1, rig.tokens
    # Both sides need a precision that transformers has.
    dtype = rig.dtype if "float" in rig.dtype else "bfloat16"
    with TemporaryDirectory() as folder:
        checkpoint = rig.checkpoint or _base_with_new_head(rig, folder)
        plain = await on_torch_thread(Transformers, rig.settings.llm.models["en"], dtype)
        control = await on_torch_thread(PaperControl, checkpoint, dtype, level, plain.tokenizer)
        llm = rig.llm(dtype=dtype)

        async def theirs(number: int) -> list[Sample]:
            control.begin_reply()
            prompt = _prompt(rig, *asked(level, 1, number))
            sample = await on_torch_thread(plain.write, prompt, tokens if number else 3, control)
            sample.costs["predictor_ms"] = control.spent_ms
            return [sample]

        def ours(streams: int) -> Arm[list[Sample]]:
            services = rig.services(llm, dtype=dtype, english={"path": checkpoint})
            generate = services.orchestrator.generate
            return partial(
                _write, generate, level, streams, predictor="modernbert", max_tokens=tokens
            )

        runs = await rig.interleave({0: theirs, 1: ours(1), 8: ours(8)}, rig.few_rounds)
    spent = {arm: [mean_costs(each)["predictor_ms"] for each in runs[arm]] for arm in (0, 1)}
    rig.compare("paper: its predictor time ÷ ours", "ms/token", spent[0], spent[1], at_least=10)
    # The paper's method does not batch, so its throughput is the same for any number of streams.
    for streams, target in {1: 5, 8: 12}.items():
        _compare_rates(rig, f"paper: {STREAMS[streams]}", runs[streams], runs[0], target)


async def embedded(rig: Rig) -> None:
    plain = await on_torch_thread(Transformers, rig.settings.llm.models["en"], "auto")
    generate = rig.services(rig.llm()).orchestrator.generate

    async def theirs(number: int) -> list[Sample]:
        prompt = _prompt(rig, *asked(Level.A1, 1, number))
        return [await on_torch_thread(plain.write, prompt, rig.tokens)]

    ours: Arm[list[Sample]] = partial(_write, generate, Level.A1, 1, max_tokens=rig.tokens)
    runs = await rig.interleave({"theirs": theirs, "ours": ours})
    _compare_rates(rig, "embedded: defaults ÷ transformers", runs["ours"], runs["theirs"], 2)


async def english(rig: Rig) -> None:
    await _against_no_control(rig, "english", Level.A1)


async def japanese(rig: Rig) -> None:
    await _against_no_control(rig, "japanese", Level.N5)


async def vocabulary(rig: Rig) -> None:
    for level in (Level.N5, Level.A1):
        words = common_words(level.language, VOCABULARY_WORDS)
        rig.learners.meter.reader(level.language)
        start = perf_counter()
        await rig.learners.find(level, words)
        case = f"vocabulary: index {VOCABULARY_WORDS:,} words ({level.language})"
        rig.state(case, "s", [perf_counter() - start])
    await _against_no_control(rig, "vocabulary", level, words)


async def _against_no_control(
    rig: Rig, case: str, level: Level, words: Vocabulary | None = None
) -> None:
    llm, arms = rig.llm(dtype=rig.dtype), {}
    async with AsyncExitStack() as servers:
        for streams, method in product(STREAMS, ("baseline", "fudge")):
            generate = await servers.enter_async_context(over_grpc(rig.services(llm)))
            options = GenerateOptions(method=method, max_tokens=rig.tokens, vocabulary=words)
            arms[method, streams] = partial(_write, generate, level, streams, **options)
        runs = await rig.interleave(arms)
    for streams in STREAMS:
        name = f"{case}: {rig.settings.predictor.default}, {STREAMS[streams]}"
        _compare_rates(rig, name, runs["fudge", streams], runs["baseline", streams], 0.9)


async def _write(
    generate: Generate, level: Level, streams: int, number: int, **options: Unpack[GenerateOptions]
) -> list[Sample]:
    return await together(
        generate, asked(level, streams, number, **options | {"preset": EVERY_TOKEN})
    )


def _prompt(rig: Rig, request: GenerateRequest) -> list[Message]:
    lesson = Lesson(rig.learners.meter, Learner(Level(request.level)))
    return with_tutor_prompt(request.messages, lesson)


def _compare_rates(
    rig: Rig, case: str, ours: list[list[Sample]], theirs: list[list[Sample]], target: float
) -> None:
    rig.compare(case, "tokens/s", [*map(decode_rate, ours)], [*map(decode_rate, theirs)], target)
    rig.explain(case, ours)


def _base_with_new_head(rig: Rig, folder: str) -> str:
    rig.report.notes.append("Without --checkpoint, an untrained head sets how much is scored.")
    labels = dict(enumerate(map(str, Level.A1.language.levels)))
    set_seed(0)
    with loading(BASE, "--checkpoint"):
        model = AutoModelForSequenceClassification.from_pretrained(BASE, id2label=labels)
        model.save_pretrained(folder)
        AutoTokenizer.from_pretrained(BASE).save_pretrained(folder)
    return folder
