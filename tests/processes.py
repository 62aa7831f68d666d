"""Runs the installed command, and servers on free loopback ports."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

ONLEVEL = str(Path(sys.executable).parent / "onlevel")


def onlevel(*arguments, stdin="", cwd=None, **variables):
    return subprocess.run(
        [ONLEVEL, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | variables,
        timeout=300,
    )


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


@dataclass
class Server:
    process: subprocess.Popen
    log_file: Path

    def log(self, event):
        lines = self.log_file.read_text().split("\n")[:-1]
        entries = [json.loads(line) for line in lines if '"event"' in line]
        return [entry for entry in entries if entry["event"] == event]

    @property
    def ready(self):
        """The log entry with the server's addresses, once it is serving."""

        def entries():
            assert self.process.poll() is None, self.log_file.read_text()
            return self.log("serving")

        return wait_until(entries)[0]

    @property
    def address(self):
        return self.ready["grpc"]


@contextmanager
def serving(*arguments, open_files=None, **variables):
    """`onlevel serve ARGUMENTS` in float32, with `variables` added to its environment."""
    defaults = {"ONLEVEL_PORT": "0", "ONLEVEL_HTTP_PORT": "0", "ONLEVEL_LLM__DTYPE": "float32"}
    with TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        command = [ONLEVEL, "serve", *map(str, arguments)]
        if open_files:
            command = ["sh", "-c", f'ulimit -n {open_files} && exec "$@"', "sh", *command]
        process = subprocess.Popen(command, stderr=log, env=os.environ | defaults | variables)
        try:
            yield Server(process, Path(log.name))
        finally:
            process.kill()
            process.wait()
