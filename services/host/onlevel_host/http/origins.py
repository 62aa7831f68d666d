"""Keeps other sites' pages from using a server that has no key.

With a key there is nothing to check: a browser never adds one on a page's behalf.
"""

from starlette.datastructures import URL, Headers

from onlevel_host.access import is_loopback
from onlevel_host.http.errors import PermissionDenied

# What a chat front end in a container calls its host. No site can be served under these names.
_CONTAINER_HOSTS = {"host.docker.internal", "host.containers.internal"}


def check_origin(headers: Headers, trusted_origins: list[str]) -> None:
    host, origin = headers.get("host", "localhost"), headers.get("origin")
    # A site that points its own name at 127.0.0.1 is same-origin, but its name is still in Host.
    name = _hostname(f"//{host}")
    named = _CONTAINER_HOSTS | {"0.0.0.0", *map(_hostname, trusted_origins)}
    if not (is_loopback(name) or name.endswith(".localhost") or name in named):
        raise PermissionDenied("Host: not this machine; set ONLEVEL_API_KEY or http_origins")
    if origin not in (None, f"http://{host}", f"https://{host}", *trusted_origins):
        raise PermissionDenied("Origin: another site's page; add it to http_origins")


def _hostname(url: str) -> str:
    try:
        return URL(url).hostname or ""
    except ValueError:
        return ""
