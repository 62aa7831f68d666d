"""Shows text with its hard words marked."""

from collections.abc import AsyncIterator, Sequence
from typing import Protocol

from rich.console import Console
from rich.live import Live
from rich.text import Text

from onlevel.v1.orchestrator_pb2 import GenerateResponse, Reply, Word

# Control characters in model output or files could act as terminal escape sequences. Each becomes
# one space, so that word offsets stay valid.
_CONTROLS = dict.fromkeys({*range(0x20), *range(0x7F, 0xA0)} - {ord("\n"), ord("\t")}, " ")

console = Console(markup=False, emoji=False, highlight=False)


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


def show_miss_rate(text: str, tmr: float, hard_words: Sequence[HardWord]) -> None:
    names = dict.fromkeys(f"{text[w.start : w.end]} ({w.level or 'unlisted'})" for w in hard_words)
    line = f"miss rate {tmr:.1%}; hard words: {', '.join(names) or 'none'}"
    console.print(marked(line), style="dim", soft_wrap=True)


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
    new = {word.lemma for word in reply.new_words}
    for word in {word.lemma: word for word in reply.hard_words}.values():
        if word.lemma in new or (glosses and word.gloss):
            console.print(marked(_entry(word, word.lemma in new)), soft_wrap=True)
    return reply
