"""Starts and stops a single-machine Ray cluster.

The cluster listens on loopback, requires a token, and sends no usage reports. This module does not
import Ray, because Ray's environment variables must be set before that import.
"""

import json
import os
import secrets
import site
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from filelock import FileLock

from onlevel.errors import FailedPrecondition

FOLDER = Path(os.environ.get("ONLEVEL_CLUSTER_FOLDER") or Path.home() / ".onlevel" / "cluster")
HEAD_FILE = FOLDER / "head.json"
LOG_FILE = FOLDER / "head.log"
_TOKEN_FILE = FOLDER / "token"

RAY_ENVIRONMENT = {
    # Ray opens a port on all interfaces in each Serve replica. Token authentication keeps other
    # callers out of it.
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN_PATH": str(_TOKEN_FILE),
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this keeps Ray on loopback on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def head() -> psutil.Process | None:
    """The local cluster's head process, if it is running."""
    with suppress(FileNotFoundError, psutil.Error):
        noted = json.loads(HEAD_FILE.read_text())
        process = psutil.Process(noted["pid"])
        # The pid may have been reused by another process, so the command line is checked too.
        if process.cmdline()[-2:] == _head_command()[-2:]:
            return process
    return None


def ray_address() -> str:
    if not head():
        raise FailedPrecondition("no local cluster is running; `onlevel cluster start` starts one")
    address: str = json.loads(HEAD_FILE.read_text())["address"]
    return address


def check_not_running() -> None:
    if head():
        raise FailedPrecondition("a local cluster is running; `onlevel cluster stop` ends it")


def check_free(host: str, *ports: int) -> None:
    """Raises if a port is in use.

    Orchestrators bind with SO_REUSEPORT, so they could otherwise silently share a port with an
    unrelated process that does the same.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with ExitStack() as held:
        for port in ports:
            try:
                held.enter_context(socket.create_server((host.strip("[]"), port), family=family))
            except OSError:
                raise FailedPrecondition(f"can't listen on {host}:{port}; is it in use?") from None


def start_head() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    FOLDER.chmod(0o700)
    # Of two commands at once, the second waits here, and then finds the first one's head.
    with FileLock(FOLDER / "start.lock"):
        check_not_running()
        _launch_head()


def _launch_head() -> None:
    HEAD_FILE.unlink(missing_ok=True)
    _TOKEN_FILE.write_text(secrets.token_hex(32))
    # Without this file in its home folder, Ray probes the clouds' metadata addresses.
    (FOLDER / "ray_bootstrap_config.yaml").write_text("{}")
    with LOG_FILE.open("w") as log:
        process = subprocess.Popen(
            _head_command(),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=_head_environment(),
            start_new_session=True,
        )
    try:
        while not head():
            if process.poll() is not None:
                raise FailedPrecondition(f"Ray did not start; {LOG_FILE} says why")
            time.sleep(0.1)
    except BaseException:
        process.terminate()
        raise


def stop_head() -> None:
    if process := head():
        process.terminate()
    while head():
        time.sleep(0.2)


def _head_command() -> list[str]:
    return [sys.executable, "-P", "-m", "onlevel_cluster.head", str(HEAD_FILE)]


def _head_environment() -> dict[str, str]:
    defaults = {
        # HOME is overridden below, so the model cache and user packages are pinned to their usual
        # locations.
        "XDG_CACHE_HOME": str(Path.home() / ".cache"),
        "PYTHONUSERBASE": site.getuserbase(),
        # Without this, Ray limits a replica that reserves no cores to a single thread.
        "OMP_NUM_THREADS": str(max((psutil.cpu_count(logical=False) or 1) // 2, 1)),
        # A local cluster runs no Ray tasks, so prestarting a worker for each core would be wasted.
        "RAY_enable_worker_prestart": "0",
        "RAY_prestart_worker_first_driver": "0",
    }
    inherited = {name: value for name, value in os.environ.items() if name != "RAY_AUTH_TOKEN"}
    return defaults | inherited | RAY_ENVIRONMENT | {"HOME": str(FOLDER)}
