"""An HTTP server on loopback that keeps what it is sent and answers as a test tells it to."""

import json
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    def __init__(self, tls=None):
        self.requests = []
        self.accepted = []
        # Returns a status, or a status, a body and headers.
        self.answer = lambda request: 200
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._create_handler_class())
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer_first(self, *answers):
        """Then 200."""
        waiting = list(answers)
        self.answer = lambda request: waiting.pop(0) if waiting else 200

    def _create_handler_class(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def handle_request(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, self.headers, body)
                receiver.requests.append(request)
                answer = receiver.answer(request)
                status, text, headers = answer if isinstance(answer, tuple) else (answer, b"", {})
                if status < 300 and self.command == "POST":
                    receiver.accepted.append(request)
                self.send_response(status)
                for name, value in {"Content-Length": len(text), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text)

            do_GET = do_HEAD = do_POST = handle_request  # noqa: N815

            def log_message(self, *_):
                pass

        return Handler
