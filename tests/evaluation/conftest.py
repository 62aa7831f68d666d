import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from onlevel_cli.main import app


@pytest.fixture
def endpoint():
    """A mock OpenAI-compatible endpoint on loopback.

    Set `answer` to a function from the request to the reply's text. If it returns None, the
    endpoint responds with status 400.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(request | {"authorization": self.headers["Authorization"]})
            text = server.answer(request)
            choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            self.send_response(400 if text is None else 200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    server = Server(("127.0.0.1", 0), Handler)
    server.requests = []
    server.answer = lambda request: "I like cats. They are nice."
    server.spec = f"endpoint=http://127.0.0.1:{server.server_port}/v1,model=hosted"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def evaluate(tmp_path):
    """Runs an eval command on one folder, and returns the tables of its summary by group."""

    def run(command, *arguments):
        words = ["eval", command, *map(str, [tmp_path / "run", *arguments])]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads((tmp_path / "run" / "summary.json").read_text())["groups"]

    return run
