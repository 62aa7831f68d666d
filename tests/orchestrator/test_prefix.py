from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from onlevel_orchestrator.prefix import Prefix
from onlevel_orchestrator.reports import piece_proto


@st.composite
def cut_text(draw):
    """A text, and its bytes cut anywhere, also inside characters."""
    text = draw(st.text("ab 綺薔😀\ufffd", min_size=1, max_size=20))
    data = text.encode()
    cuts = sorted({0, len(data), *draw(st.sets(st.integers(0, len(data))))})
    return text, [data[start:end] for start, end in pairwise(cuts)]


def write(tokens, stop=(), max_tokens=1000):
    sent, draft, pieces = Prefix(), Prefix(), []
    for token_id, token in enumerate([*tokens, b""]):
        draft = draft.extend(token_id, token, stop, max_tokens)
        if draft.finish_reason or draft.can_be_sent(stop):
            pieces.append(piece_proto(sent, draft))
            sent = draft
        if draft.finish_reason:
            break
    return draft, pieces


@given(cut_text())
def test_each_piece_is_exactly_what_its_tokens_spell(case):
    text, tokens = case
    draft, pieces = write(tokens)
    assert "".join(piece.text for piece in pieces) == draft.text == text
    for piece in pieces:
        assert piece.text.encode() == b"".join(tokens[token_id] for token_id in piece.token_ids)


@given(cut_text(), st.integers(1, 10))
def test_a_character_cut_by_max_tokens_is_left_out(case, max_tokens):
    _, tokens = case
    draft, pieces = write(tokens, max_tokens=max_tokens)
    expected = b"".join(tokens[:max_tokens]).decode(errors="ignore")
    assert "".join(piece.text for piece in pieces) == draft.text == expected
    assert draft.finish_reason == ("length" if len(tokens) >= max_tokens else "stop")


@given(cut_text(), st.text("ab 綺", min_size=1, max_size=3))
def test_nothing_of_a_stop_string_is_sent(case, stop):
    text, tokens = case
    draft, pieces = write(tokens, stop=(stop,))
    assert "".join(piece.text for piece in pieces) == draft.text == text.partition(stop)[0]


def test_bytes_that_are_no_character_do_not_stall_the_stream():
    _, pieces = write([b"\xe7", b"a", b"\xff", b"b"])
    assert [piece.text for piece in pieces] == ["\ufffda", "\ufffd", "b", ""]
