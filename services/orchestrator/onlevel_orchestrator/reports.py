"""Replies and the level meter's results, as protos."""

from onlevel.v1 import orchestrator_pb2 as api
from onlevel_meter.pauses import with_pauses
from onlevel_meter.report import Report, Word
from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.task import Task


def piece_proto(sent: Prefix, latest: Prefix) -> api.GenerateResponse:
    return api.GenerateResponse(
        text=latest.text[len(sent.text) :],
        token_ids=latest.token_ids[len(sent.token_ids) :],
        completion_tokens=len(latest.token_ids),
    )


def reply_proto(task: Task, reply: Prefix) -> api.Reply:
    lesson = task.lesson
    report = lesson.explain(reply.text, task.conversation)
    words = [word_proto(word) for word in report.words]
    hard_words = [word for word in words if word.missed]
    new_starts = {word.start for word in lesson.new_words(reply.text)}
    return api.Reply(
        text=reply.text,
        finish_reason=reply.finish_reason,
        tmr=report.tmr,
        words=words,
        hard_words=hard_words,
        new_words=[word for word in hard_words if word.start in new_starts],
        hard_grammar=_hard_grammar(report),
        used_target_words=lesson.targets.used_in(lesson.judged(reply.text)),
        explanation_language=lesson.explanation.language if lesson.explanation else "",
        prompt_tokens=task.prompt_tokens,
        completion_tokens=len(reply.token_ids),
        control=task.control_kind,
        seed=task.options.seed,
        vocabulary_id=task.predictor.vocabulary.id,
    )


def rewritten_proto(task: Task, original: str, text: str) -> api.Rewritten:
    report = task.lesson.explain(text, ())
    return api.Rewritten(
        text=text,
        tmr=report.tmr,
        original_tmr=task.lesson.score(original).tmr,
        hard_words=(word_proto(word) for word in report.words if word.missed),
        hard_grammar=_hard_grammar(report),
        vocabulary_id=task.predictor.vocabulary.id,
    )


def word_proto(word: Word) -> api.Word:
    return api.Word(
        start=word.start,
        end=word.end,
        lemma=word.lemma,
        level=word.level or "",
        missed=word.missed,
        reading=word.reading,
        gloss=word.gloss,
        furigana=word.furigana,
    )


def score_proto(report: Report, vocabulary_id: str) -> api.ScoreResponse:
    return api.ScoreResponse(
        tmr=report.tmr,
        difficulty=report.difficulty,
        words=map(word_proto, with_pauses(report.words)),
        grammar=(api.Construction(**each._asdict()) for each in report.grammar),
        vocabulary_id=vocabulary_id,
        vocabulary_level=report.vocabulary_level or "",
        difficulty_level=report.difficulty_level or "",
    )


def _hard_grammar(report: Report) -> list[api.Construction]:
    return [api.Construction(**each._asdict()) for each in report.grammar if each.missed]
