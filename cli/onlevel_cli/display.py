"""Shows text with its hard words marked."""

import json
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from typing import Protocol

from google.protobuf.json_format import MessageToDict
from rich.console import Console
from rich.live import Live
from rich.text import Text

from onlevel.v1.orchestrator_pb2 import (
    Construction,
    GenerateResponse,
    Reply,
    RewriteResponse,
    Rewritten,
    Word,
)

# Control characters in model output or files could act as terminal escape sequences. Each becomes
# one space, so that word offsets stay valid.
_CONTROLS = dict.fromkeys({*range(0x20), *range(0x7F, 0xA0)} - {ord("\n"), ord("\t")}, " ")

console = Console(markup=False, emoji=False, highlight=False)
notes = Console(markup=False, emoji=False, highlight=False, stderr=True)


class HardWord(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def level(self) -> str | None: ...


def marked(text: str, hard_words: Sequence[HardWord] = ()) -> Text:
    shown = Text(text.translate(_CONTROLS))
    for word in hard_words:
        shown.stylize("bold red underline", word.start, word.end)
    return shown


def show_miss_rate(
    text: str, tmr: float, hard_words: Sequence[HardWord], on: Console = console
) -> None:
    names = dict.fromkeys(f"{text[w.start : w.end]} ({w.level or 'unlisted'})" for w in hard_words)
    line = f"miss rate {tmr:.1%}; hard words: {', '.join(names) or 'none'}"
    on.print(marked(line), style="dim", soft_wrap=True)


def _entry(word: Word, is_new: bool) -> str:
    reading = f" ({word.reading})" if word.reading not in ("", word.lemma) else ""
    source = " (from the model)" if word.gloss_from_model else ""
    return f"{'new:' if is_new else ' '} {word.lemma}{reading}: {word.gloss}{source}"


async def show_reply(responses: AsyncIterator[GenerateResponse], glosses: bool = True) -> Reply:
    text, reply = "", Reply()
    if console.is_terminal:
        # Live starts with the first piece, so that it does not paint over download bars.
        live = Live(console=console, auto_refresh=False)
        try:
            async for response in responses:
                text, reply = text + response.text, response.reply
                live.start()
                live.update(marked(text, reply.hard_words), refresh=True)
        finally:
            live.stop()
    else:
        async for response in responses:
            reply = response.reply
            print(marked(response.text).plain, end="", flush=True)
        print()
    show_miss_rate(reply.text, reply.tmr, reply.hard_words)
    _show_list("hard grammar", _names(reply.hard_grammar), console)
    _show_list("target words used", reply.used_target_words, console)
    new = {word.lemma for word in reply.new_words}
    _show_glosses([w for w in reply.hard_words if glosses or w.lemma in new], new, console)
    return reply


async def show_rewriting(responses: AsyncIterator[RewriteResponse]) -> None:
    """Only the text goes to standard output, so that it can be saved as it is."""
    async for response in responses:
        shown = marked(response.text).plain if console.is_terminal else response.text
        console.file.write(shown)
        console.file.flush()
    result = response.rewritten
    if not result.text.endswith("\n"):
        print(flush=True)
    show_miss_rate(result.text, result.tmr, result.hard_words, notes)
    _show_list("hard grammar", _names(result.hard_grammar), notes)
    _show_glosses(result.hard_words, set(), notes)


def print_json(result: Reply | Rewritten, beside: Mapping[str, object] | None = None) -> None:
    fields = MessageToDict(
        result, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    if isinstance(result, Reply):
        # Protobuf's JSON writes 64-bit integers as strings.
        fields["seed"] = result.seed
    print(json.dumps({**(beside or {}), **fields}, ensure_ascii=False), flush=True)


def _names(grammar: Iterable[Construction]) -> list[str]:
    return list(dict.fromkeys(f"{each.name} ({each.level})" for each in grammar))


def _show_list(label: str, items: Sequence[str], on: Console) -> None:
    if items:
        on.print(marked(f"{label}: {', '.join(items)}"), style="dim", soft_wrap=True)


def _show_glosses(words: Iterable[Word], new: set[str], on: Console) -> None:
    for word in {word.lemma: word for word in words}.values():
        if word.gloss or word.lemma in new:
            on.print(marked(_entry(word, word.lemma in new)), soft_wrap=True)
