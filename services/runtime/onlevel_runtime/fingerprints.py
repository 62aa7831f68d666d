"""Short hashes that change when code or weights do, so that stored results can't go stale."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

_PACKAGES_THAT_SHAPE_A_REPLY = ("llm", "meter", "orchestrator", "predictor", "runtime")


def fingerprint(parts: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:16]


@cache
def code_fingerprint() -> str:
    """Covers the source, the prompts, the word lists and the shipped checkpoints."""
    folders = (Path(str(files(f"onlevel_{name}"))) for name in _PACKAGES_THAT_SHAPE_A_REPLY)
    paths = sorted(path for folder in folders for path in folder.rglob("*.*"))
    return fingerprint(hashlib.sha256(p.read_bytes()).digest() for p in paths if p.suffix != ".pyc")


def weights_fingerprint(name: str) -> str:
    """Covers local files' sizes and times, or the commit that a hub model was downloaded at."""
    from huggingface_hub import try_to_load_from_cache

    if Path(name).exists():
        paths = Path(name).iterdir() if Path(name).is_dir() else [Path(name)]
        found = sorted((path.name, path.stat()) for path in paths)
        return fingerprint((file, stat.st_size, stat.st_mtime_ns) for file, stat in found)
    config = None
    # A mistyped path is an invalid hub name too. The loader reports that with a better message.
    with suppress(ValueError):
        config = try_to_load_from_cache(name, "config.json")
    return fingerprint([name, isinstance(config, str) and Path(config).parent.name])
