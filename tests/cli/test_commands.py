import json
import subprocess
import sys

import pytest

from onlevel.errors import InvalidArgument
from onlevel_settings import load_settings
from processes import onlevel


@pytest.mark.parametrize("module", ["onlevel", "onlevel_cli.main"])
def test_the_client_and_the_help_load_nothing_heavy(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "transformers", "numpy", "sudachipy", "ray"} & set(loaded)


def test_a_conversation_keeps_its_history(tiny_server):
    flags = "--level", "A1", "--server", tiny_server.address, "--max-tokens", 5, "--json"
    result = onlevel("chat", *flags, stdin="Hello\n\nAnd then?\n")
    first, second = map(json.loads, result.stdout.splitlines())
    assert second["prompt_tokens"] > first["prompt_tokens"] + 5
    assert (first["finish_reason"], 0 <= first["tmr"] <= 1) == ("length", True)


def test_compare_shows_both_replies_with_their_miss_rates(tiny_server):
    flags = "--level", "A1", "--server", tiny_server.address, "--max-tokens", 9, "--compare"
    output = onlevel("chat", "Hello", *flags).stdout
    assert [part.count("miss rate") for part in output.split("Uncontrolled")] == [1, 1]


def test_score_rows_have_their_own_levels_and_code_point_offsets():
    rows = [{"text": "😀 I like philosophy."}, {"text": "𠮷と経済", "level": "n5"}, {"text": ""}]
    lines = "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))
    output = onlevel("score", "--level", "A1", "--jsonl", stdin=lines).stdout
    english, japanese, empty = map(json.loads, output.splitlines())
    assert [(w["start"], w["end"]) for w in english["words"] if w["missed"]] == [(9, 19)]
    assert japanese["words"][-1].items() >= {"start": 2, "lemma": "経済", "missed": True}.items()
    assert (empty["tmr"], empty["words"]) == (0, [])


def test_score_offsets_count_a_files_own_line_ends(tmp_path):
    (tmp_path / "text").write_bytes(b"Hello.\r\nI like philosophy.")
    result = onlevel("score", tmp_path / "text", "--level", "A1", "--json")
    assert json.loads(result.stdout)["words"][-1]["start"] == 15


def test_score_takes_a_personal_vocabulary(tmp_path):
    (tmp_path / "known.txt").write_text("philosophy\n")
    flags = "score", "--level", "A1", "--known", tmp_path / "known.txt"
    result = onlevel(*flags, stdin="Dogs like philosophy and magma.")
    assert "hard words: magma (" in result.stdout
    assert "Read 1 entr" in result.stderr
    assert "Dogs (A1)" in onlevel(*flags, "--known-only", stdin="Dogs like philosophy.").stdout


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["chat", "Hi", "--level", "Z9"], "", "level:"),
        (["chat", "Hi", "--level", "A1", "--lambda", "1.5"], "", "lambda:"),
        (["chat", "Hi", "--level", "A1", "--known", "absent.txt"], "", "absent.txt"),
        (["chat", "Hi", "--level", "A1", "--server", "127.0.0.1:1"], "", "127.0.0.1:1"),
        (["score", "absent.txt", "--level", "A1"], "", "absent.txt"),
        (["score", "--level", "A1", "--jsonl"], '{"text": "a"}\n{"txt": "b"}', "line 2"),
        (["rewrite", "--jsonl"], '{"text": "a"}', "--level"),
        (["--config", "absent.toml", "serve"], "", "absent.toml"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(arguments, stdin, cause):
    result = onlevel(*arguments, stdin=stdin)
    [line] = result.stderr.splitlines()
    assert result.returncode != 0
    assert cause in line


def test_flags_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = "\ufeffport = 1\n[llm]\nmodel = 'file'\ndevice = 'file'\nmax_streams = 3\n"
    (tmp_path / "onlevel.toml").write_text(file)
    monkeypatch.setenv("ONLEVEL_LLM__MODEL", "environment")
    monkeypatch.setenv("ONLEVEL_LLM__DEVICE", "environment")
    settings = load_settings(port=None, llm={"model": "flag"})
    llm = settings.llm
    assert (llm.model, llm.device, llm.max_streams, settings.port) == ("flag", "environment", 3, 1)


@pytest.mark.parametrize(("text", "cause"), [("[llm]\nmodle = 'x'", "llm.modle"), ("a =", "TOML")])
def test_a_wrong_settings_file_is_refused(tmp_path, monkeypatch, text, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "onlevel.toml").write_text(text)
    with pytest.raises(InvalidArgument, match=cause):
        load_settings()


def test_rewrite_keeps_a_rows_other_fields_and_its_measure_reads_them(tiny_server, tmp_path):
    rows = [{"id": 7, "text": "I like dogs.\n\nHi.", "reference": "Dogs are ubiquitous."}]
    (tmp_path / "in").write_text("\n".join(map(json.dumps, rows)))
    flags = tmp_path / "in", "--level", "A1"
    output = onlevel("rewrite", *flags, "--jsonl", "--server", tiny_server.address).stdout
    assert json.loads(output).items() >= rows[0].items()
    (tmp_path / "out").write_text(output)
    table = onlevel("eval", "rewrite", tmp_path / "in", tmp_path / "out", *flags[1:]).stdout
    assert "onlevel    miss rate  0.0%  cosine 1.000" in table
    assert "reference  miss rate 33.3%  cosine 0." in table


def test_rewrite_writes_only_the_text_to_standard_output(tiny_server):
    flags = "--level", "A1", "--server", tiny_server.address
    result = onlevel("rewrite", *flags, stdin="A parrot.\n\nHi.\n")
    assert (result.stdout, "parrot: " in result.stderr) == ("A parrot.\n\nHi.\n", True)


def test_chat_takes_target_words_and_a_schema(tiny_server, tmp_path):
    (tmp_path / "words").write_text("ladder\n")
    (tmp_path / "schema").write_text('{"const": "Parrots on ladders"}')
    words = "--target-words", "towel, parrot", "--target-file", tmp_path / "words"
    flags = "--level", "A1", "--server", tiny_server.address, "--json-schema", tmp_path / "schema"
    reply = json.loads(onlevel("chat", "Hi", *words, *flags, "--json").stdout)
    assert reply["text"] == '"Parrots on ladders"'
    assert reply["used_target_words"] == ["parrot", "ladder"]


def test_score_places_a_text_without_a_level():
    rows = '{"text": "I like my dog."}\n{"text": "経済の見通しは不透明だ。"}'
    easy, hard = map(json.loads, onlevel("score", "--jsonl", stdin=rows).stdout.splitlines())
    assert (easy["vocabulary_level"], easy["difficulty_level"]) == ("A1", "A1")
    assert hard["vocabulary_level"] in ("N2", "N1")
