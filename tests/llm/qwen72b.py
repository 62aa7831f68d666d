"""The published dimensions of Qwen2.5-72B-Instruct."""

from transformers import Qwen2Config


def save_config(folder, **changes):
    Qwen2Config(
        architectures=["Qwen2ForCausalLM"],
        num_hidden_layers=80,
        hidden_size=8192,
        intermediate_size=29_568,
        num_attention_heads=64,
        num_key_value_heads=8,
        vocab_size=152_064,
        max_position_embeddings=32_768,
        tie_word_embeddings=False,
        dtype="bfloat16",
        **changes,
    ).save_pretrained(folder)
    return str(folder)
