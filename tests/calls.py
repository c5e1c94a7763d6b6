"""Calls to a test's server."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tracker.audio.pcm import to_pcm
from tracker.units import HOP_SAMPLES, RATE

TRACKER = [sys.executable, "-m", "tracker"]
STOP = '{"type": "stop"}'


def opened(server, path, **options):
    url = f"ws://{server.address}/{path}"
    usual = {"additional_headers": server.headers, "max_queue": None, "ping_interval": None}
    return connect(url, proxy=None, **usual | options)


def drain(link):
    events = []
    with suppress(ConnectionClosed):
        while True:
            events.append(json.loads(link.recv(30)))
    return events


def exchange(server, query, messages):
    with opened(server, f"stream?{query}") as link:
        with suppress(ConnectionClosed):
            for message in messages:
                link.send(message)
        return drain(link), link.close_code


def eventually(check):
    deadline = time.monotonic() + 30
    while not (outcome := check()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return outcome


def problem(answer):
    assert answer.headers["content-type"] == "application/problem+json"
    body = answer.json()
    assert body["status"] == answer.status_code
    assert body["detail"]
    return answer.status_code, body["code"]


def until(link, wanted):
    """The events up to the first that is wanted."""
    events = [json.loads(link.recv(30))]
    while not wanted(events[-1]):
        events.append(json.loads(link.recv(30)))
    return events


def feed(link, samples, sent_s=0):
    """Sends whole hops, and gives the events up to the last one's decision."""
    link.send(to_pcm(samples := samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES]))
    return until(link, lambda event: event.get("end") == sent_s + len(samples) / RATE)


def run(*words, fails=False, **options):
    done = subprocess.run([*TRACKER, *map(str, words)], capture_output=True, text=True, **options)
    assert bool(done.returncode) == fails, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if fails else done.stdout


@contextmanager
def site(pages):
    """A web server of our own. A page is its bytes, or a function that answers the request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            content = pages.get(self.path, b"")
            content(self) if callable(content) else self.answer(200, content)

        def answer(self, status, content, promised=None):
            self.send_response(status)
            self.send_header("Content-Length", promised or len(content))
            self.end_headers()
            self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def begun(server, path, length, headers=None):
    """A socket on which an upload's headers have been sent, and none of its body."""
    form = {"Content-Length": length, "Content-Type": "multipart/form-data; boundary=x"}
    link = socket_to(server)
    fields = {"Host": "localhost"} | server.headers | form | (headers or {})
    lines = [f"POST /v1{path} HTTP/1.1", *(f"{k}: {v}" for k, v in fields.items() if v), "", ""]
    link.sendall("\r\n".join(lines).encode())
    return link


def socket_to(server, window=None):
    link = socket.socket()
    if window:
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
    link.settimeout(30)
    link.connect(("127.0.0.1", int(server.page.rpartition(":")[2])))
    return link


def answer_on(link):
    with link:
        (answer := HTTPResponse(link)).begin()
        return answer.status, json.load(answer)["code"]


def deaf(server, path):
    """A websocket that takes in next to nothing until it is read."""
    return opened(server, path, sock=socket_to(server, 4096), max_queue=1, close_timeout=0)


def metric(server, name):
    text = server.http.get(f"{server.page}/metrics").text
    return float(text.split(f"\ntracker_{name} ")[1].split()[0])


def enrol_and_settle(server, clips):
    """Watchers hear of enrolments a moment late. One that connects after this hears of none."""
    for name, clip in clips.items():
        server.enroll(name, clip)
    assert eventually(lambda: metric(server, "speakers") == len(clips))


def running(server):
    return server.http.get("/streams").json()["streams"]
