"""Scores replies to questions with known answers, for correctness and avoidable hard words.

A hard word is avoidable if it is not part of the answer and the learner has not used it.
"""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from onlevel.errors import InvalidArgument
from onlevel_eval.measures import Measured
from onlevel_eval.scripts import Script
from onlevel_importers.files import json_lines, opened, read_text
from onlevel_meter.japanese.script import has_japanese
from onlevel_meter.levels import Language, Level

RIGHT = "right answers"
AVOIDABLE = "avoidable hard words a reply"

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Question(BaseModel):
    text: _Text
    system: str | None = None
    answer: list[Annotated[list[_Text], Field(min_length=1)]] = Field(min_length=1)
    """Each inner list has the accepted spellings of one fact. A right reply contains every fact."""


def read_questions(path: Path) -> list[Question]:
    questions = []
    with opened(path) as file:
        for number, row in json_lines(read_text(file, None)):
            try:
                questions.append(Question.model_validate(row))
            except ValidationError as error:
                problem = error.errors()[0]
                cause = f"{problem['loc'][0]}: {problem['msg']}"
                raise InvalidArgument(f"line {number}: {cause}") from None
        if not questions:
            raise InvalidArgument("there are no questions")
    return questions


def language_of(questions: list[Question]) -> Language:
    japanese = sum(bool(has_japanese(question.text)) for question in questions)
    return Language.JAPANESE if 2 * japanese > len(questions) else Language.ENGLISH


def fact_scripts(levels: list[Level], files: dict[str, list[Question]]) -> list[Script]:
    """One script per question and level.

    The file's name becomes the script's condition, so the report has separate tables for each file.
    """
    for name, questions in files.items():
        if (language := language_of(questions)) is not levels[0].language:
            raise InvalidArgument(f"{name}: in {language.name.title()}, but {levels[0]} is not")
    return [
        Script(
            name=f"{level} {name} #{number}",
            level=level,
            student_level=level,
            opener=question.text,
            condition=name,
            instructions=question.system or "",
            answer=question.answer,
        )
        for level in levels
        for name, questions in files.items()
        for number, question in enumerate(questions, 1)
    ]


def is_right(text: str, answer: list[list[str]], language: Language) -> bool:
    return all(_spans(text, spellings, language) for spellings in answer)


def add_facts(rows: list[Measured]) -> None:
    for row in rows:
        text, language = row.turn.text, row.turn.level.language
        answers = [span for each in row.turn.answer for span in _spans(text, each, language)]
        avoidable: list[frozenset[str]] = []
        for word in row.hard_words:
            is_answer = any(start < word.end and word.start < end for start, end in answers)
            if not is_answer and all(map(word.forms.isdisjoint, avoidable)):
                avoidable.append(word.forms)
        right = is_right(text, row.turn.answer, language)
        row.measures = {RIGHT: (right, 1), AVOIDABLE: (len(avoidable), 1), **row.measures}


def _spans(text: str, spellings: list[str], language: Language) -> list[tuple[int, int]]:
    """Where the spellings occur in the text.

    An English match must begin at the start of a word: "root" matches "roots", but not "uproot".
    """
    start = r"(?<!\w)" if language is Language.ENGLISH else ""
    patterns = (start + re.escape(spelling) for spelling in spellings)
    return [found.span() for each in patterns for found in re.finditer(each, text, re.IGNORECASE)]
