"""Drives a cluster through the command, as an operator does."""

import json
import os
import subprocess
import sys
from pathlib import Path

from processes import ONLEVEL

PATIENCE_S = 900
# The product must set these itself.
_WITHHELD = ("RAY_", "HF_HUB_OFFLINE")


class Operator:
    def __init__(self, home, **variables):
        self.home = home
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_WITHHELD)}
        folders = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
        path = os.pathsep.join(filter(None, folders))
        # Ray lowers its workers' priority, so on two cores the tests' own load would starve them.
        own = {"HOME": str(home), "PYTHONPATH": path, "RAY_worker_niceness": "0"}
        self.environment = inherited | own | variables

    def attempt(self, *arguments, program=(ONLEVEL, "cluster")):
        return subprocess.run(
            [*program, *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=self.home,
            env=self.environment,
            timeout=PATIENCE_S,
        )

    def run(self, *arguments, **options):
        result = self.attempt(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def call(self, function, *arguments):
        """A function of stand_ins.py, in a process of its own."""
        code = f"from cluster.stand_ins import {function}; {function}(*{arguments!r})"
        return self.run(code, program=(sys.executable, "-c"))

    def replicas(self):
        shown = json.loads(self.run("show", "--json"))
        return {
            service: {replica["id"]: replica for replica in status["running"]}
            for service, status in shown.items()
        }
