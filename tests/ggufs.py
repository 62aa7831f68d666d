"""Makes a GGUF file as users download them: with the tokenizer and chat template inside."""

import json
from pathlib import Path

import gguf
from transformers.utils.hub import cached_file

from onlevel_llm.engines.llama_cpp.convert import gguf_writer, write_weights
from onlevel_llm.hub import fetch_weights, read_json


def write_gguf(name, path, dtype="q8_0"):
    """For a model with SmolLM2's tokenizer."""
    config, tokenizer_file = (
        read_json(name, "config.json"),
        Path(cached_file(name, "tokenizer.json")),
    )
    tokenizer = json.loads(tokenizer_file.read_bytes())
    ids, special = tokenizer["model"]["vocab"], {t["id"] for t in tokenizer["added_tokens"]}
    kinds = [
        gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in range(len(ids))
    ]
    writer = gguf_writer(config, path)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types(kinds)
    gguf.SpecialVocab(tokenizer_file.parent, load_merges=True).add_to_gguf(writer, quiet=True)
    write_weights(writer, config, fetch_weights(name), dtype)
    return str(path)
