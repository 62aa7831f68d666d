"""Blocks cross-site browser requests and DNS rebinding on a server that has no API key.

A server with a key needs no such check, because a browser never attaches the key automatically.
"""

from starlette.datastructures import URL, Headers

from onlevel_host.access import is_loopback
from onlevel_host.http.errors import PermissionDenied

# A chat front end in a container reaches its host machine by these names. They are safe to accept
# because no public site can be served under them.
_CONTAINER_HOSTS = {"host.docker.internal", "host.containers.internal"}


def check_origin(headers: Headers, trusted_origins: list[str]) -> None:
    host, origin = headers.get("host", "localhost"), headers.get("origin")
    # In DNS rebinding, a site points its own name at 127.0.0.1 and so passes the Origin check. The
    # Host header still carries that name, so it is checked too.
    name = _hostname(f"//{host}")
    allowed_names = _CONTAINER_HOSTS | {"0.0.0.0", *map(_hostname, trusted_origins)}
    if not (is_loopback(name) or name.endswith(".localhost") or name in allowed_names):
        raise PermissionDenied("Host: not this machine; set ONLEVEL_API_KEY or http_origins")
    if origin not in (None, f"http://{host}", f"https://{host}", *trusted_origins):
        raise PermissionDenied("Origin: another site's page; add it to http_origins")


def _hostname(url: str) -> str:
    try:
        return URL(url).hostname or ""
    except ValueError:
        return ""
