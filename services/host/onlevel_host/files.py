"""Each connection holds a file. These limits keep either port from using up the process's files."""

import resource
from contextlib import suppress

GREETING_S = 5
"""How long a new connection has to shake hands and, over HTTP, to send a request's headers."""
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
