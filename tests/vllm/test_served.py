"""A stock `vllm serve` as the LLM."""

import subprocess
import sys
from contextlib import suppress

import httpx2
import pytest

from llm.remote_contract import RemoteContract
from models import CHAT_MODEL
from processes import wait_until

# Nothing else listens in this network namespace.
ADDRESS = "http://127.0.0.1:8123"


class TestVllmServe(RemoteContract):
    @pytest.fixture(scope="class")
    @classmethod
    def url(cls):
        flags = "--host 127.0.0.1 --port 8123 --enforce-eager --dtype float32 --block-size 32"
        # This is what `vllm serve` runs. That command itself fails under the CPU build's name.
        program = sys.executable, "-m", "vllm.entrypoints.openai.api_server"
        command = [*program, "--model", CHAT_MODEL, *flags.split(), "--max-model-len", "1024"]

        def is_up():
            assert server.poll() is None
            with suppress(httpx2.TransportError):
                return httpx2.get(f"{ADDRESS}/health").is_success

        with subprocess.Popen(command) as server:
            try:
                wait_until(is_up, timeout=300)
                yield f"{ADDRESS}/v1"
            finally:
                server.terminate()
