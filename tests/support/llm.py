"""A scripted LLM over HTTP, which speaks the protocols of four providers."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def classified(*requests, words, **fields):
    """A model's answer: the mail surely asks for these, and `words` show each."""
    found = [{"type": each, "words": words} for each in requests]
    return {"found": found, "is_sure": True, "language": "en"} | fields


@dataclass
class Refusal:
    status: int
    body: object


class ScriptedLlm:
    """Each request takes the next of `answers`, and the last repeats: text, JSON, an HTTP status,
    a Refusal, a tool's name with its arguments, or a function of the request that gives one."""

    def __init__(self):
        self.answers = []
        self.requests = []
        self.headers = []
        self.finish_reason = "stop"
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.llm = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def settings(self, provider="openai-compatible"):
        return {"provider": provider, "name": "my-model", "base_url": self.url, "api_key": "k3y"}

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        llm = self.server.llm
        llm.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        llm.headers.append(str(self.headers))
        answer = llm.answers.pop(0) if len(llm.answers) > 1 else llm.answers[0]
        answer = answer(llm.requests[-1]) if callable(answer) else answer
        if isinstance(answer, int):
            status, body = answer, {"error": {"message": f"You sent {llm.requests[-1]}"}}
        elif isinstance(answer, Refusal):
            status, body = answer.status, answer.body
        elif isinstance(answer, tuple):
            status, body = 200, _tool_call(*answer, number=len(llm.requests))
        else:
            text = answer if isinstance(answer, str) else json.dumps(answer)
            status, body = 200, _completion(self.path, text)
        for choice in body.get("choices", ()) if status == 200 else ():
            choice["finish_reason"] = llm.finish_reason
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("X-Should-Retry", "false")
        self.end_headers()
        with suppress(OSError):  # The caller may have given up.
            self.wfile.write(data)

    def log_message(self, *_):
        pass


def _tool_call(name, arguments, number):
    body = _completion("", None)
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"id": f"call{number}", "type": "function", "function": function}]
    body["choices"][0]["message"]["tool_calls"] = calls
    return body


def _completion(path, text):
    common = {"id": "1", "model": "my-model"}
    if "generateContent" in path:
        content = {"role": "model", "parts": [{"text": text}]}
        return {"candidates": [{"content": content, "finishReason": "STOP"}]}
    if "/messages" in path:
        reply = {"role": "assistant", "content": [{"type": "text", "text": text}]}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return common | reply | {"type": "message", "stop_reason": "end_turn", "usage": usage}
    if "/responses" in path:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"id": "m", "type": "message", "role": "assistant", "content": content}
        return common | {
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "output": [message],
        }
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": text},
    }
    usage = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
    return common | {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}
