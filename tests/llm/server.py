"""An OpenAI-style chat server on loopback, whose replies a test decides."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str | None = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    tool: tuple | None = None
    """A function's name, and its arguments."""
    usage: tuple | None = (100, 20)
    finish: str = "stop"
    raw: bytes | None = None

    def body(self, model):
        if self.raw is not None:
            return self.raw
        if self.status != 200:
            return json.dumps({"error": {"message": self.text or "trouble"}}).encode()
        message = {"role": "assistant", "content": self.text}
        if self.tool:
            function = {"name": self.tool[0], "arguments": json.dumps(self.tool[1])}
            message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": self.finish}
        body = {"id": "c", "object": "chat.completion", "created": 1, "model": model}
        if self.usage:
            read, written = self.usage
            counts = {"prompt_tokens": read, "completion_tokens": written}
            body["usage"] = counts | {"total_tokens": read + written}
        return json.dumps(body | {"choices": [choice]}).encode()


class Server(ThreadingHTTPServer):
    """`answer(request)` gives a `Reply`, or text, or a value to send as JSON text."""

    request_queue_size = 128

    def __init__(self, answer=lambda request: "hello"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests, self.keys, self.times = [], [], []
        self.busy = self.busiest = 0
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def script(self, *replies):
        """Gives these in turn, and the last one from then on."""
        left = list(replies)
        self.answer = lambda request: left.pop(0) if len(left) > 1 else left[0]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that timed out has hung up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.keys.append(self.headers.get("Authorization"))
            server.times.append(time.monotonic())
            server.busy += 1
            server.busiest = max(server.busiest, server.busy)
            reply = server.answer(request)
        if not isinstance(reply, Reply):
            reply = Reply(reply if isinstance(reply, str) else json.dumps(reply))
        time.sleep(reply.delay)
        with server.lock:
            server.busy -= 1
        body = reply.body(request["model"])
        self.send_response(reply.status)
        sent = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (sent | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *words):
        pass
