"""The level meter's results as protos."""

from onlevel.v1 import orchestrator_pb2 as api
from onlevel_meter.report import Report, Word


def word_proto(word: Word) -> api.Word:
    return api.Word(
        start=word.start,
        end=word.end,
        lemma=word.lemma,
        level=word.level or "",
        missed=word.missed,
        reading=word.reading,
        gloss=word.gloss,
    )


def score_proto(report: Report, vocabulary_id: str) -> api.ScoreResponse:
    return api.ScoreResponse(
        tmr=report.tmr,
        difficulty=report.difficulty,
        words=map(word_proto, report.words),
        grammar=(
            api.Construction(start=c.start, end=c.end, name=c.name, level=c.level, missed=c.missed)
            for c in report.grammar
        ),
        vocabulary_id=vocabulary_id,
    )
