"""The tokenizer and chat template that a GGUF file holds."""

import ctypes

from onlevel_llm.engines.llama_cpp.library import llama
from onlevel_llm.tokenizer import BREAK, ChatTokenizer

_CONTROL, _USER_DEFINED = 1 << 3, 1 << 4
_MAX_TOKEN_BYTES = 1024


class GgufTokenizer(ChatTokenizer):
    def __init__(self, model: int) -> None:
        self._vocabulary = vocabulary = llama.llama_model_get_vocab(model)
        if not (template := llama.llama_model_chat_template(model, None)):
            raise ValueError("it has no chat template, so it is not a chat model")
        token_bytes, control_tokens = {}, []
        for token_id in range(llama.llama_vocab_n_tokens(vocabulary)):
            spelling, kind = self._spell(token_id), llama.llama_vocab_get_attr(vocabulary, token_id)
            ends = kind & _CONTROL or llama.llama_vocab_is_eog(vocabulary, token_id)
            token_bytes[token_id] = b"" if ends else spelling
            if kind & (_CONTROL | _USER_DEFINED):
                control_tokens.append(spelling.decode(errors="replace"))
        ids = llama.llama_vocab_bos(vocabulary), llama.llama_vocab_eos(vocabulary)
        bos, eos = (self._spell(each).decode() if each >= 0 else "" for each in ids)
        variables = {"bos_token": bos, "eos_token": eos}
        super().__init__(template.decode(), variables, control_tokens, token_bytes)

    def _tokenize(self, text: str) -> list[int]:
        token_ids: list[int] = []
        # A control token whose spelling is split between two parts stays text.
        for part in text.encode().split(BREAK.encode()):
            found = (ctypes.c_int32 * (len(part) + 1))()
            count = llama.llama_tokenize(
                self._vocabulary, part, len(part), found, len(found), False, True
            )
            token_ids += found[:count]
        return token_ids

    def _spell(self, token_id: int) -> bytes:
        text = ctypes.create_string_buffer(_MAX_TOKEN_BYTES)
        size = llama.llama_token_to_piece(self._vocabulary, token_id, text, len(text), 0, True)
        return text.raw[: max(size, 0)]
