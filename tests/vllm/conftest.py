import socket

import pytest


@pytest.fixture(scope="session", autouse=True)
def isolated():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("vLLM listens on every interface: run these with `make test-vllm`", 1)
