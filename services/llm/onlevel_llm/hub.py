"""A model's files, from a folder or the Hugging Face hub. Nothing here imports torch."""

import json
import sys
from pathlib import Path
from typing import Any

import structlog
from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
from transformers.utils.hub import cached_file

# Standard output may be carrying a reply.
log = structlog.wrap_logger(structlog.WriteLogger(sys.stderr))


def read_json(name: str, file: str, required: bool = True) -> dict[str, Any]:
    path = cached_file(name, file, _raise_exceptions_for_missing_entries=required)
    if path is None and required:
        raise OSError(f"it has no {file}")
    return dict(json.loads(Path(path).read_bytes())) if path else {}


def weight_files(name: str) -> list[str]:
    shards = read_json(name, "model.safetensors.index.json", required=False).get("weight_map")
    return sorted(set(shards.values())) if shards else ["model.safetensors"]


def fetch_weights(name: str) -> list[Path]:
    announce_download(name)
    return [Path(str(cached_file(name, file))) for file in weight_files(name)]


def announce_download(name: str) -> None:
    """Says how much is about to be downloaded, before any of the weights are."""
    if Path(name).is_dir():
        return
    missing = [file for file in weight_files(name) if not try_to_load_from_cache(name, file)]
    if size := sum(get_hf_file_metadata(hf_hub_url(name, file)).size or 0 for file in missing):
        log.warning("downloading", model=name, size=f"{size / 1e9:.1f} GB")
