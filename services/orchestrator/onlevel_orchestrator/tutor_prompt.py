"""The system message that a reply is written under."""

import re
from collections.abc import Sequence

from onlevel.v1.common_pb2 import Message
from onlevel_orchestrator.explanation import LANGUAGES
from onlevel_orchestrator.lesson import Lesson
from onlevel_orchestrator.prompts import SHOWN_CHARACTERS, WORDING, as_turns

EXAMPLE_WORDS = 150
TURNS_AFTER_EXAMPLES = 3


def with_tutor_prompt(
    messages: Sequence[Message],
    lesson: Lesson,
    parts: Sequence[str] = ("tutor",),
    own_wording: str | None = None,
    json_schema: str = "",
    target_words: Sequence[str] = (),
) -> list[Message]:
    """One system message comes first: the named `parts` of prompts.toml, the app's own, and then
    what the request's fields ask for. `own_wording` is the operator's, in place of the first part.
    """
    wording = WORDING[lesson.learner.level.language]
    texts = _tutor_parts(lesson, parts, own_wording)
    requests = []
    if target_words:
        requests.append(wording["targets"].format(wording["separator"].join(target_words)))
    if json_schema:
        # Shown a schema that allows any object, a small model copies the schema.
        is_any_object = "".join(json_schema.split()) == '{"type":"object"}'
        requests.append(
            wording["json"] + wording["schema"].format(json_schema) * (not is_any_object)
        )
    if not texts and not requests:
        return list(messages)
    texts += [message.content for message in messages if message.role == "system"]
    system = Message(role="system", content="\n\n".join(texts + requests))
    return [system, *(message for message in messages if message.role != "system")]


def with_examples(messages: Sequence[Message], lesson: Lesson) -> list[Message]:
    """The tutor prompt, exchanges in very easy words, and the latest turns, without the app's own.

    The examples make a small model's words much easier, but it then gets fewer answers right.
    """
    latest = [message for message in messages if message.role != "system"][-TURNS_AFTER_EXAMPLES:]
    turns = (Message(role=turn.role, content=turn.content[-SHOWN_CHARACTERS:]) for turn in latest)
    [system] = with_tutor_prompt([], lesson)
    wording = WORDING[lesson.learner.level.language]
    # With an opening of its own, this prompt is not evicted from the prefix cache by the tutor's.
    system.content = wording["keep_style"] + system.content
    return [system, *as_turns(wording["exchanges"]), *turns]


def _tutor_parts(lesson: Lesson, parts: Sequence[str], own_wording: str | None) -> list[str]:
    level, explanation = lesson.learner.level, lesson.explanation
    wording = WORDING[level.language]
    fields = {"level": level, "only": "" if explanation else wording["only"], **WORDING[level]}
    if "detail" in parts:
        fields["words"] = wording["separator"].join(lesson.meter.words_at(level, EXAMPLE_WORDS))
    texts = [wording[part].format(**fields) for part in parts]
    if texts and explanation and explanation.asked_by_learner:
        names = {"other": explanation.language, "target": level.language}
        fields |= {field: LANGUAGES[code]["name"] for field, code in names.items()}
        texts[0] = WORDING["explain"].format(**fields)
    elif texts and own_wording:
        # Any other braces in it, such as those of a JSON example, are plain text.
        texts[0] = re.sub(r"\{(level|reader|style)\}", lambda name: fields[name[1]], own_wording)
    return texts
