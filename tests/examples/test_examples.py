import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def output(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_python_client(tiny_server):
    printed = output(sys.executable, EXAMPLES / "python_client.py", tiny_server.address)
    assert re.fullmatch(r".+\nMiss rate: \d+%\nHard words: mountain erupt\n", printed, re.DOTALL)


def test_the_openai_client(tiny_server):
    printed = output(sys.executable, EXAMPLES / "openai_client.py", tiny_server.ready["http"])
    assert re.fullmatch(r".+\nMiss rate: \d+%\n", printed, re.DOTALL)


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl(tiny_server):
    printed = output(EXAMPLES / "grpcurl.sh", tiny_server.address)
    assert '"SERVING"' in printed
    assert re.search(r'"finish_?[rR]eason": "length"', printed)
    assert '"lemma": "薔薇"' in printed
