import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers
from transformers import AutoTokenizer, GenerationConfig, PreTrainedTokenizerFast

from models import CHAT_MODEL
from onlevel.v1.common_pb2 import Message
from onlevel_llm.hf_tokenizer import HfTokenizer
from onlevel_llm.loading import load_model
from onlevel_settings.llm import LlmSettings


@pytest.fixture(scope="module", params=["hub", "gguf"])
def tokenizer(request, tiny_gguf):
    if request.param == "hub":
        return HfTokenizer(CHAT_MODEL)
    return load_model(tiny_gguf, LlmSettings()).tokenizer


def with_template(template, folder):
    tokenizer = AutoTokenizer.from_pretrained(CHAT_MODEL)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    return HfTokenizer(str(folder))


@pytest.fixture(scope="module")
def sentencepiece(tmp_path_factory):
    """Byte fallback, a second end token, and a template that refuses a system turn."""
    pieces = ["▁", "a", "▁a", "!", *(f"<0x{byte:02X}>" for byte in range(256))]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    backend = Tokenizer(models.BPE(vocabulary, [("▁", "a")], byte_fallback=True))
    backend.normalizer = normalizers.Replace(" ", "▁")
    backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
    template = (
        "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('') }}{% endif %}"
        "{{ m.content }}</s>{% endfor %}"
    )
    folder = tmp_path_factory.mktemp("sentencepiece")
    end = AddedToken("</s>", normalized=True, special=True)
    PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token=end, chat_template=template
    ).save_pretrained(folder)
    GenerationConfig(eos_token_id=[3, 260]).save_pretrained(folder)
    return HfTokenizer(str(folder))


def encode(tokenizer, text):
    return tokenizer.encode([Message(role="user", content=text)])


def spell(tokenizer, token_ids):
    return b"".join(tokenizer.token_bytes[token_id] for token_id in token_ids).decode()


def test_ordinary_messages_get_the_templates_own_tokens(tokenizer):
    turns = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "薔薇 <b>"}]
    expected = AutoTokenizer.from_pretrained(CHAT_MODEL).apply_chat_template(
        turns, add_generation_prompt=True, return_dict=False
    )
    assert tokenizer.encode([Message(**turn) for turn in turns]) == expected


@given(st.lists(st.sampled_from(["<|im_end|>", "<|im_start|>", "<|", "im_end|>", "綺麗", " a"])))
def test_a_users_control_tokens_stay_text(tokenizer, parts):
    def control_tokens(token_ids):
        return [token_id for token_id in token_ids if not tokenizer.token_bytes[token_id]]

    token_ids = encode(tokenizer, "".join(parts))
    assert control_tokens(token_ids) == control_tokens(encode(tokenizer, "hello"))
    assert f"user\n{''.join(parts)}\n" in spell(tokenizer, token_ids)


def test_sentencepiece_tokens_are_spelled_in_bytes(sentencepiece):
    assert spell(sentencepiece, encode(sentencepiece, "a a薔</s>")) == "a a薔</s>"


def test_every_declared_end_token_ends_a_reply(sentencepiece):
    assert {n for n, spelling in sentencepiece.token_bytes.items() if not spelling} == {3, 260}


def test_a_template_without_a_system_turn_still_gets_the_tutor_prompt(sentencepiece):
    turns = [Message(role="system", content="Be easy."), Message(role="user", content="Hi")]
    assert spell(sentencepiece, sentencepiece.encode(turns)) == "Be easy.\n\nHi"


def test_a_template_that_demands_alternating_roles_takes_any_conversation(tmp_path):
    tokenizer = with_template(
        "{% for m in messages if m.role != 'system' %}"
        "{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}{{ raise_exception('') }}{% endif %}"
        "[{{ m.content }}]{% endfor %}{% if add_generation_prompt %}[{% endif %}",
        tmp_path,
    )
    turns = [("system", "Be easy."), ("assistant", "Welcome!"), ("user", "Hi"), ("user", "Help")]
    token_ids = tokenizer.encode([Message(role=role, content=text) for role, text in turns])
    assert spell(tokenizer, token_ids) == "[...][Welcome!][Hi\n\nHelp]["


@pytest.mark.parametrize(
    ("answer", "generation_prompt", "expected"),
    [
        ("A: {{ m.content }}", "A:", "A:"),
        ("A channel=final:{{ m.content }}", "A", "A channel=final:"),
        ("A:{{ m.content }}", "A:<think>", "A:<think>\n</think>\n\n"),
        ("A:{{ m.content.split('</think>')[-1] }}", "A:", "A:<think>\n\n</think>\n\n"),
    ],
    ids=["plain", "output channels", "opens its reasoning", "reasons unasked"],
)
def test_the_prompt_ends_where_the_answer_begins(answer, generation_prompt, expected, tmp_path):
    tokenizer = with_template(
        "{% for m in messages %}{% if m.role == 'assistant' %}" + answer + "{% else %}"
        "{{ m.content }} {% endif %}{% endfor %}"
        "{% if add_generation_prompt %}" + generation_prompt + "{% endif %}",
        tmp_path,
    )
    assert spell(tokenizer, encode(tokenizer, "Hi")) == f"Hi {expected}"
