"""The per-request state that a search uses, including its access to the LLM and the predictor."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace

from onlevel.errors import InvalidArgument, ResourceExhausted
from onlevel.v1.common_pb2 import Message
from onlevel.v1.llm_pb2 import Prompt, Sampling
from onlevel_orchestrator.costs import RECENT_CHARACTERS, Candidates, CostTerm, PredictorClient
from onlevel_orchestrator.decoding import Control, Decoder
from onlevel_orchestrator.fusion import Fusion
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.options import Options
from onlevel_orchestrator.ports import Llm
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.top_k import TopKStream

NO_ROOM = ResourceExhausted, InvalidArgument
"""The errors that the LLM raises when all its streams are in use or a prompt is too long.

Optional steps (such as rewording and glosses) suppress them, so that the reply survives.
"""


@dataclass
class Task:
    options: Options
    lesson: Lesson
    costs: Sequence[CostTerm]
    fusion: type[Fusion]
    llm: Llm
    predictor: PredictorClient
    runs_ahead: bool
    control_kind: str
    conversation: Sequence[Message] = ()
    """The request's messages, without the tutor prompt."""
    prompt: Sequence[Message] = ()
    """The messages sent to the LLM, including the tutor prompt."""
    prompt_tokens: int = 0

    @asynccontextmanager
    async def decoder(
        self, messages: Sequence[Message] = (), options: Options | None = None
    ) -> AsyncIterator[Decoder]:
        """Opens an LLM stream on the reply's prompt, or on `messages` if they are given."""
        options, is_reply = options or self.options, not messages
        request = Prompt(
            messages=messages or self.prompt,
            language=options.level.language,
            top_k=options.top_k,
            json_schema=options.json_schema if is_reply else "",
            reserved_tokens=options.max_tokens if is_reply and options.drop_oldest_turns else 0,
            sampling={name: getattr(options, name) for name in Sampling.DESCRIPTOR.fields_by_name},  # type: ignore[arg-type]
        )
        async with (
            self.llm.open(request) as stream,
            aclosing(TopKStream(stream, self.predictor.usage, self.runs_ahead)) as llm,
        ):
            yield Decoder(llm, options, self.fusion)
            if is_reply:
                self.prompt_tokens = llm.prompt_tokens

    async def ask(
        self,
        messages: Sequence[Message],
        options: Options,
        control: Control | None = None,
        start: Prefix = Prefix(),
        one_sentence: bool = False,
    ) -> Prefix:
        """The LLM's whole answer to `messages`, or to the reply's prompt if there are none."""
        async with self.decoder(messages, options) as decoder:
            async for longer in decoder.decode(start, options.seed, control, one_sentence):
                start = longer
        return start

    def control(self, free: frozenset[str] = frozenset()) -> Control | None:
        """The sum of the costs. The lemmas in `free` count as known."""

        async def total(prefix: Prefix, tokens: list[bytes]) -> list[float]:
            learner = self.lesson.learner_after(prefix.text)
            text = prefix.text[-RECENT_CHARACTERS:]
            additions = [prefix.spell(token)[0] if token else None for token in tokens]
            candidates = Candidates(
                text=self.lesson.judged(text),
                additions=[each and self._judged_addition(text, each) for each in additions],
                learner=replace(learner, allowed=learner.allowed | free),
                predictor=self.predictor,
            )
            return list(
                map(sum, zip(*[await cost(candidates) for cost in self.costs], strict=True))
            )

        return total if self.costs else None

    def _judged_addition(self, text: str, addition: str) -> str:
        judged = self.lesson.judged(text + addition)[len(text) :]
        return judged if judged == addition or judged.strip() else ""
