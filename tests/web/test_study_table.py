"""`onlevel eval study`, on exports small enough to work out on paper."""

import json
import os

import pytest

from onlevel.errors import InvalidArgument
from onlevel_eval.study import read_sessions, summarize
from processes import onlevel

RATINGS = {"understandable": 9, "effortful": 2, "comfortable": 7, "natural": 6, "again": 10}


def turn(understood, *marked):
    words = [{"start": start, "end": start + 2} for start in (0, 2, 4, 6)]
    spans = [{"start": start, "end": end} for start, end in marked]
    return {"words": words, "marked": spans, "understood": understood}


def export(path, rounds, ratings=None, **fields):
    conversations = [{"method": "fudge", "rounds": rounds, "ratings": ratings}]
    session = {"format": "onlevel-study", "version": 1, "id": "a", "conversations": conversations}
    path.write_text(json.dumps(session | fields), "utf-8-sig")
    return path


def test_the_table_counts_each_session_once_and_only_answered_rounds(tmp_path):
    rounds = [turn(True), turn(False, (1, 4)), turn(True, (0, 2)), turn(False, (0, 8))]
    export(tmp_path / "1.json", rounds[:3], RATINGS)
    export(tmp_path / "2.json", rounds[:1])
    export(tmp_path / "3.json", [rounds[3], turn(None, (0, 8))], id="b")
    lines = onlevel("eval", "study", tmp_path).stdout.splitlines()
    assert lines[1].split() == ["baseline", "0", *"–" * 7]
    assert " ".join(lines[4].split()) == "fudge 4 50.0 43.8 9.00 2.00 7.00 6.00 10.00"
    # Ranks 1, 3, 2, 4 against 1.5, 3.5, 1.5, 3.5 give 4 / √20.
    assert lines[-2] == "Sessions: 2" and lines[-1].endswith(": 0.89")


@pytest.mark.parametrize(
    ("older", "newer", "times", "modified"),
    [
        ("b (2).json", "a.json", ["2027-01-04T10:00:00Z", "2027-01-04T10:05:00Z"], [2, 1]),
        ("b.json", "a.json", [None, "2027-01-04T10:05:00Z"], [2, 1]),
        ("p.json", "p (1).json", [None, None], [2, 1]),
        ("p (9).json", "p (10).json", [None, None], [2, 1]),
        ("b.json", "a.json", [None, None], [1, 2]),
    ],
)
def test_a_corrected_export_replaces_the_one_before(tmp_path, older, newer, times, modified):
    for name, time, seconds in zip([older, newer], times, modified, strict=True):
        stamp = {"exported": time} if time else {}
        os.utime(export(tmp_path / name, [turn(name == newer)], **stamp), (seconds, seconds))
    for paths in ([tmp_path / older, tmp_path / newer], [tmp_path / newer, tmp_path / older]):
        [session] = read_sessions(paths)
        assert session.conversations[0].rounds[0].understood


def test_there_is_no_correlation_without_variation(tmp_path):
    path = export(tmp_path / "1.json", [turn(True), turn(True, (0, 1))])
    assert summarize(read_sessions([path])).correlation is None


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"version": 2}, "1.json: .*version"),
        ({"ratings": RATINGS | {"again": 11}}, r"ratings\.again"),
        ({}, "no export with an answered round"),
    ],
)
def test_a_bad_export_is_refused_with_its_cause(tmp_path, fields, cause):
    with pytest.raises(InvalidArgument, match=cause):
        summarize(read_sessions([export(tmp_path / "1.json", [], **fields)]))
