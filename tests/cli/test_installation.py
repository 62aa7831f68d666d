"""The distribution, installed outside the checkout. It borrows this environment's dependencies."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from models import CHAT_MODEL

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
