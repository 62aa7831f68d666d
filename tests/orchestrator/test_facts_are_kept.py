"""Control against no control, on a real model and questions with known answers."""

import asyncio
from pathlib import Path

from models import KNOWING_MODEL
from onlevel_eval.facts import is_right, read_questions
from onlevel_meter.levels import Language

QUESTIONS = Path(__file__).parents[2] / "evaluation" / "facts" / "en.jsonl"


def messages(question):
    turns = {"system": question.system, "user": question.text}
    return [{"role": role, "content": text} for role, text in turns.items() if text]


async def test_control_keeps_the_answers_and_spares_hard_words(embed):
    default, questions = embed(KNOWING_MODEL), read_questions(QUESTIONS)

    async def measure(**options):
        replies = await asyncio.gather(
            *(
                default.reply(messages(question), seed=seed, max_tokens=48, **options)
                for seed, question in enumerate(questions)
            )
        )
        pairs = zip(replies, questions, strict=True)
        right = sum(is_right(reply.text, asked.answer, Language.ENGLISH) for reply, asked in pairs)
        return right, sum(len({word.lemma for word in reply.hard_words}) for reply in replies)

    right, hard = await measure()
    right_uncontrolled, hard_uncontrolled = await measure(method="baseline")
    assert right_uncontrolled >= 0.7 * len(questions), "there must be facts to lose"
    assert right >= 0.97 * right_uncontrolled
    assert hard <= 0.8 * hard_uncontrolled
    right_at_every_token, _ = await measure(preset="tokenwise")
    assert right_at_every_token < 0.97 * right_uncontrolled, "these questions must show a loss"
