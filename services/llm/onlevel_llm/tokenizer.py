"""Turns messages into token ids with a model's chat template, whatever its tokenizer is."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import TypeAlias

from jinja2 import TemplateError
from transformers.utils.chat_template_utils import render_jinja_template

from onlevel.errors import InvalidArgument
from onlevel.v1.common_pb2 import Message

BREAK = "\ufdd0"
"""A Unicode noncharacter. It is put inside any control token that a message spells out, so that
the tokenizer reads that as text."""

Turn: TypeAlias = tuple[str, str]
"""A role and its text."""

_HELLO = ("user", "Hello")


class ChatTokenizer(ABC):
    def __init__(
        self,
        template: str,
        variables: Mapping[str, str],
        control_tokens: Iterable[str],
        token_bytes: dict[int, bytes],
    ) -> None:
        self.token_bytes = token_bytes
        """The bytes of each token id. They are empty for a token that ends a reply."""
        self._template = template
        self._variables = variables
        spellings = [re.escape(token) for token in control_tokens if len(token.strip()) > 1]
        self._control_token_start = re.compile(f"(?={'|'.join(spellings) or BREAK}).", re.DOTALL)
        self._takes_system_turn = bool(self._probe([("system", "Hi"), _HELLO]))
        self._takes_any_order = bool(self._probe([("assistant", "Hi"), _HELLO, _HELLO]))
        self._reply_opening = self._find_reply_opening()

    @abstractmethod
    def _tokenize(self, text: str) -> list[int]:
        """Control tokens are matched, except across a BREAK. The BREAK itself is dropped."""

    def encode(self, messages: Iterable[Message]) -> list[int]:
        escape = self._control_token_start.sub
        turns = [(turn.role, escape(rf"\g<0>{BREAK}", turn.content)) for turn in messages]
        if not self._takes_system_turn:
            turns = [("user" if role == "system" else role, text) for role, text in turns]
        if not (self._takes_system_turn and self._takes_any_order):
            turns = _alternating(turns)
        try:
            return self._tokenize(self._render(turns, for_reply=True) + self._reply_opening)
        except TemplateError as error:
            raise InvalidArgument(f"messages: the chat template refuses them: {error}") from None

    def _render(self, turns: list[Turn], for_reply: bool) -> str:
        rendered = render_jinja_template(
            [[{"role": role, "content": content} for role, content in turns]],
            chat_template=self._template,
            add_generation_prompt=for_reply,
            enable_thinking=False,
            **self._variables,  # type: ignore[arg-type]
        )
        return str(rendered[0][0])

    def _probe(self, turns: list[Turn], for_reply: bool = True) -> str:
        try:
            return self._render(turns, for_reply)
        except TemplateError:
            return ""

    def _find_reply_opening(self) -> str:
        """What must follow the prompt, so that the model's next token begins its answer.

        Some templates stop where a model would start to reason, or to name an output channel.
        """
        prompt = self._probe([_HELLO])
        if prompt.rstrip().endswith("<think>"):
            return "\n</think>\n\n"
        if re.search(r"(?:START_THINKING\||\|think)>\s*\Z", prompt):
            raise ValueError("its chat template opens a kind of reasoning that can't be skipped")
        answered = self._probe([_HELLO, ("assistant", BREAK)], for_reply=False)
        if answered.startswith(prompt) and BREAK in answered:
            # A space before the answer belongs to its first token.
            opening = answered[len(prompt) : answered.index(BREAK)]
            if opening.strip():
                return opening
        # A template that drops the reasoning from earlier turns belongs to a model that reasons.
        earlier = self._probe([_HELLO, ("assistant", f"<think>{BREAK}</think>Hi"), _HELLO])
        reasons = earlier and BREAK not in earlier and "</think>" not in prompt
        return "<think>\n\n</think>\n\n" if reasons else ""


def _alternating(turns: list[Turn]) -> list[Turn]:
    """Joins each run of turns with one role, and has the user speak before the assistant."""
    runs = groupby(turns, key=lambda turn: turn[0])
    joined = [(role, "\n\n".join(text for _, text in run)) for role, run in runs]
    first = int(joined[0][0] == "system")
    if joined[first:] and joined[first][0] == "assistant":
        joined.insert(first, ("user", "..."))
    return joined
