"""The distribution, installed outside the checkout. It borrows this environment's dependencies."""

import json
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from models import CHAT_MODEL
from processes import onlevel

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_chat_answers(source, tmp_path):
    pip = sys.executable, "-m", "pip"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", CHECKOUT, cwd=tmp_path)
        [package] = tmp_path.glob("*.whl")
    elif (CHECKOUT / ".git").exists():
        package = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("this copy is not a git checkout")
    venv.create(tmp_path / "env")
    run(*pip, "--python", "env/bin/python", "install", "--no-deps", package, cwd=tmp_path)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    assert all(path.name.startswith("onlevel") for path in packages.iterdir())
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    flags = "--level", "A1", "--model", CHAT_MODEL, "--max-tokens", "8", "--seed", "1", "--json"
    output = run("env/bin/onlevel", "chat", "Hello!", "--predictor", "both", *flags, cwd=tmp_path)

    assert len(json.loads(output)["text"].split()) > 1


CLIENT_PROGRAM = """
import asyncio, sys, onlevel

address, options = sys.argv[1], {"max_tokens": 3, "seed": 1}

async def ask():
    async with onlevel.AsyncClient(address) as client:
        return await client.generate("Hi", "A1", **options)

with onlevel.Client(address) as client:
    assert client.generate("Hi", "A1", **options).text == asyncio.run(ask()).text
    print(client.score("Precipitation", "A1").tmr)
"""


@pytest.mark.parametrize(
    ("source", "versions"),
    [
        ("folder", ["protobuf==5.26.1", "grpcio==1.63.2"]),
        ("folder", ["protobuf==6.*", "grpcio==1.76.*"]),
        ("git", ["protobuf==7.*"]),
    ],
)
def test_the_client_installs_alone(source, versions, tiny_server, tmp_path):
    package = CHECKOUT / "clients" / "python"
    if source == "git":
        if not (CHECKOUT / ".git").exists():
            pytest.skip("this copy is not a git checkout")
        package = f"git+{CHECKOUT.as_uri()}#subdirectory=clients/python"
    venv.create(tmp_path / "env")
    pip = sys.executable, "-m", "pip", "--python", "env/bin/python"
    run(*pip, "install", "--no-compile", package, *versions, cwd=tmp_path)
    installed = {
        each["name"] for each in json.loads(run(*pip, "list", "--format=json", cwd=tmp_path))
    }
    # Newer releases of grpcio need typing_extensions.
    assert installed - {"typing_extensions"} == {"onlevel-client", "grpcio", "protobuf"}
    program = "env/bin/python", "-W", "error", "-c", CLIENT_PROGRAM, tiny_server.address
    assert float(run(*program, cwd=tmp_path)) == 1


@pytest.mark.parametrize("command", ["chat", "score"])
def test_commands_that_need_no_server_load_none_of_its_code(command, tiny_server):
    arguments = ["Hi", "--server", tiny_server.address, "--max-tokens", 2] * (command == "chat")
    done = onlevel(command, *arguments, "--level", "A1", stdin="Hi", PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0
    packages = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "onlevel_cli" in packages
    services = {
        f"onlevel_{name}" for name in ("host", "llm", "orchestrator", "predictor", "runtime")
    }
    assert not packages & (services | {"starlette", "torch", "transformers", "uvicorn"})
