"""What onlevel keeps in Ray's key-value store.

Releases hold API keys, which Serve would log if they were arguments of its applications.
"""

import pickle
import secrets
from collections.abc import Collection

from pydantic import SecretStr
from ray.experimental.internal_kv import (
    _internal_kv_del,
    _internal_kv_get,
    _internal_kv_list,
    _internal_kv_put,
)

from onlevel_cluster.release import Release

CURRENT = "current"
_KEY = "key"
_PREFIX = "onlevel/"


def save(name: str, release: Release) -> None:
    """`name` is `CURRENT`, or the application whose replicas are to run this release."""
    _internal_kv_put(_PREFIX + name, pickle.dumps(release))


def load(name: str) -> Release:
    release: Release = pickle.loads(_internal_kv_get(_PREFIX + name))
    return release


def has(name: str) -> bool:
    return _internal_kv_get(_PREFIX + name) is not None


def forget_all_but(apps: Collection[str]) -> None:
    """The current release and the cluster's key stay for as long as any application does."""
    kept = {_PREFIX + name for name in [*apps, CURRENT, _KEY]} if apps else set()
    for name in {name.decode() for name in _internal_kv_list(_PREFIX)} - kept:
        _internal_kv_del(name)


def cluster_key() -> SecretStr:
    """The key for calls between replicas, so that changing callers' keys leaves the LLM alone."""
    _internal_kv_put(_PREFIX + _KEY, secrets.token_hex(32), overwrite=False)
    return SecretStr(_internal_kv_get(_PREFIX + _KEY).decode())
