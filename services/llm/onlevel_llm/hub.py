"""A model's files, from a folder or the Hugging Face hub. Nothing here imports torch."""

import json
import sys
from pathlib import Path
from typing import Any

import structlog
from huggingface_hub import (
    file_exists,
    get_hf_file_metadata,
    hf_hub_url,
    is_offline_mode,
    try_to_load_from_cache,
)
from transformers.utils.hub import cached_file

from onlevel_runtime.loading import Stage, report_stage

_WEIGHTS = "model.safetensors"
# Logs go to standard error, because `onlevel chat` prints its reply on standard output.
log = structlog.wrap_logger(structlog.WriteLogger(sys.stderr))


def read_json(name: str, file: str, required: bool = True) -> dict[str, Any]:
    path = cached_file(name, file, _raise_exceptions_for_missing_entries=required)
    if path is None and required:
        raise OSError(f"it has no {file}")
    return dict(json.loads(Path(path).read_bytes())) if path else {}


def has_file(name: str, file: str) -> bool:
    """This downloads the file, so it is for small ones."""
    return bool(cached_file(name, file, _raise_exceptions_for_missing_entries=False))


def safetensors_files(name: str) -> list[str]:
    """The list is empty if the model has its weights in another format."""
    if shards := read_json(name, f"{_WEIGHTS}.index.json", required=False).get("weight_map"):
        return sorted(set(shards.values()))
    if Path(name).is_dir():
        return [_WEIGHTS] * Path(name, _WEIGHTS).exists()
    is_cached = isinstance(try_to_load_from_cache(name, _WEIGHTS), str)
    return [_WEIGHTS] * (is_cached or (not is_offline_mode() and file_exists(name, _WEIGHTS)))


def fetch_weights(name: str) -> list[Path]:
    announce_download(name)
    files = [Path(str(cached_file(name, file))) for file in safetensors_files(name)]
    report_stage(Stage.LOADING)
    return files


def announce_download(name: str) -> None:
    """Says how much is about to be downloaded, before any of the weights are."""
    if Path(name).is_dir() or is_offline_mode():
        return
    missing = [file for file in safetensors_files(name) if not try_to_load_from_cache(name, file)]
    if size := sum(get_hf_file_metadata(hf_hub_url(name, file)).size or 0 for file in missing):
        log.warning("downloading", model=name, size=f"{size / 1e9:.1f} GB")
        report_stage(Stage.DOWNLOADING)
