"""Each connection holds a file, so each port has a limit that leaves files for everything else."""

import resource
from contextlib import suppress

# macOS refuses a limit of more files than this.
_FILES_WANTED = 24_576


def connections_per_port() -> int:
    """Also raises the limit on open files as far as is needed and allowed."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, _FILES_WANTED)
    if 0 <= soft < wanted:
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
    # A third stays for models, logs and calls to other services.
    return (min(soft, wanted) if soft >= 0 else wanted) // 3
