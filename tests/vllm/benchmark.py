"""Controlled replies through the orchestrator, against plain vLLM: `make bench-vllm`.

The two take turns on one engine, with the same prompts, both cached, and the same reply lengths.
"""

import asyncio
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from statistics import median

import typer

from onlevel.calls import generate_request
from onlevel_host.assembly import Services
from onlevel_settings import load_settings

QUESTIONS = [
    "Why do volcanoes erupt?",
    "What is inflation?",
    "How do vaccines work?",
    "Tell me about the Roman Empire.",
    "How does a computer store a photograph?",
    "What should I cook for a party?",
    "Why is the sky blue?",
    "How can I sleep better?",
]


class Race:
    def __init__(self, services, engine, **options):
        self.services, self.engine, self.options = services, engine, options
        self.asked = defaultdict(list)
        self.counts = Counter()
        step = engine.runner._step

        def recording(questions):
            for stream, token_ids in questions:
                self.asked[stream].append(token_ids)
            self.counts.update(steps=1, rows=len(questions))
            return step(questions)

        engine.runner._step = recording

    async def controlled(self, streams, seed):
        async def reply(question):
            request = generate_request(
                question, "A1", seed=seed, preset="tokenwise", **self.options
            )
            pieces = [piece async for piece in self.services.orchestrator.generate(request)]
            self.counts.update(tokens=pieces[-1].reply.completion_tokens)

        self.asked.clear()
        await asyncio.gather(*map(reply, QUESTIONS[:streams]))

    def plain(self):
        """Writes as much as the last controlled run, with vLLM's own sampler."""
        from vllm.inputs import tokens_input

        from vllm import SamplingParams

        vllm = self.engine.runner.vllm
        for number, asked in enumerate(self.asked.values()):
            length = len(asked[-1]) - len(asked[0]) + 1
            params = SamplingParams(max_tokens=length, temperature=0.6, top_k=50, ignore_eos=True)
            vllm.add_request(str(number), tokens_input(asked[0]), params)
        while vllm.has_unfinished_requests():
            rows = len(vllm.step())
            self.counts.update(steps=1, rows=rows, tokens=rows)

    @contextmanager
    def measuring(self, runs):
        self.counts = Counter()
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.counts.update(wall=time.perf_counter() - wall, cpu=time.process_time() - cpu)
        runs.append(self.counts)


def report(streams, controlled, plain):
    for name, runs in [("plain", plain), ("controlled", controlled)]:
        total = sum(runs, Counter())
        print(
            f"{streams} at once, {name:10} {total['tokens'] / total['wall']:6.1f} tokens/s, "
            f"{total['tokens']} tokens in {total['steps']} steps "
            f"of {total['rows'] / total['steps']:.2f} streams"
        )
    for clock in ("wall", "cpu"):
        ratios = [
            theirs[clock] / ours[clock] for ours, theirs in zip(controlled, plain, strict=True)
        ]
        print(
            f"  speed by {clock} time: {median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"
        )


async def run(rounds, **options):
    services = Services(load_settings())
    engine = (await services.llm.load("en")).engine
    race = Race(services, engine, **options)
    await race.controlled(len(QUESTIONS), seed=0)
    for streams in (1, len(QUESTIONS)):
        controlled, plain = [], []
        for seed in range(1, rounds + 1):
            with race.measuring(controlled):
                await race.controlled(streams, seed)
            with race.measuring(plain):
                await asyncio.wrap_future(engine.batcher.thread.submit(race.plain))
        report(streams, controlled, plain)


def main(rounds: int = 5, max_tokens: int = 48, predictor: str = "", method: str = ""):
    asyncio.run(run(rounds, max_tokens=max_tokens, predictor=predictor, method=method))


if __name__ == "__main__":
    typer.run(main)
