"""Works out which cards of an Anki collection are due, as Anki's scheduler does."""

import json
import sqlite3
from typing import Any

_DAY = 86_400
_DEFAULT_ROLLOVER_HOUR = 4
_DEFAULT_LEARN_AHEAD_SECONDS = 1200
# Cards in queue 1 (learning) are due at a Unix time. Those in queues 2 (review) and 3 (learning,
# with a step of a day or more) are due on a day, counted from the collection's creation. A filtered
# deck moves that number to `odue`. New, suspended and buried cards are in other queues.
_DUE_NOTES = f"""
    with card as (
        select nid, queue, case when odid and odue then odue else due end as due from cards
    )
    select nid, min(case queue when 1 then due else :day_zero + due * {_DAY} end) from card
    where queue = 1 and due <= :now + :learn_ahead
        or queue in (2, 3) and :day_zero + due * {_DAY} <= :now
    group by nid"""


def due_notes(database: sqlite3.Connection, now: float) -> dict[int, float]:
    """Maps the id of each note with a due card to the Unix time at which it fell due."""
    config = _config(database)
    created = database.execute("select crt from col").fetchone()[0]
    learn_ahead = config.get("collapseTime", _DEFAULT_LEARN_AHEAD_SECONDS)
    times = {"now": now, "day_zero": _day_zero(created, config), "learn_ahead": learn_ahead}
    return {note: float(since) for note, since in database.execute(_DUE_NOTES, times)}


def _day_zero(created: int, config: dict[str, Any]) -> float:
    """The Unix time at which the collection's first day began, in the learner's time zone."""
    # Offsets are in minutes west of UTC. A deck's package has only the offset at creation, which is
    # still a better guess at the learner's time zone than the zone of the machine that reads it.
    offset = config.get("localOffset", config.get("creationOffset"))
    if config.get("schedVer", 1) == 1 or offset is None:
        return created  # Old collections record the start of their first day as their creation.
    date = (created - 60 * config.get("creationOffset", offset)) // _DAY
    return float(date * _DAY + 3600 * config.get("rollover", _DEFAULT_ROLLOVER_HOUR) + 60 * offset)


def _config(database: sqlite3.Connection) -> dict[str, Any]:
    if database.execute("select 1 from sqlite_master where name = 'config'").fetchone():
        rows = database.execute("select key, val from config")
        return {key: json.loads(value) for key, value in rows if value}
    return dict(json.loads(database.execute("select conf from col").fetchone()[0] or "{}"))
