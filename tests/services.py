"""Real PostgreSQL, Valkey, Mosquitto and nginx, each private to whoever starts it."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest
import valkey

from tracker.bench.harness import serving

_PLACES = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]


def missing(what):
    """Skips, except in CI, which has everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name, path=os.pathsep.join(_PLACES)) or missing(name)


class Service:
    """Runs on one free port and in one scratch folder, however often it is stopped and started."""

    user, stop_signal = None, signal.SIGTERM

    def __enter__(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        if self.user:
            shutil.chown(self.folder, self.user)
        self._command = [str(word) for word in self.prepare()]
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._scratch.cleanup()

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = psutil.Popen(self._command, cwd=self.folder, user=self.user, **quiet)
        while self.process.poll() is None:
            with suppress(OSError, psycopg.OperationalError):
                return self.probe().close()
            time.sleep(0.05)
        raise RuntimeError(f"{self._command} did not start")

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            self.process.send_signal(self.stop_signal)
        self.process.wait()

    def probe(self):
        return socket.create_connection(("127.0.0.1", self.port))

    def cpu_seconds(self):
        family = [self.process, *self.process.children(recursive=True)]
        return sum(sum(member.cpu_times()[:4]) for member in family)


class Postgres(Service):
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it refuses root
    stop_signal = signal.SIGINT  # does not wait for its clients

    def prepare(self):
        make = [program("initdb"), "-D", "data", "-U", "tracker", "-E", "UTF8", "--no-sync"]
        subprocess.run(make, cwd=self.folder, user=self.user, check=True, capture_output=True)
        return (
            program("postgres"),
            "-D",
            "data",
            "-p",
            self.port,
            "-k",
            self.folder,
            "-h",
            "127.0.0.1",
        )

    def probe(self):
        return psycopg.connect(self._url("postgres"), autocommit=True)

    def new_database(self):
        with self.probe() as db:
            db.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://tracker:secret@127.0.0.1:{self.port}/{name}"


class Valkey(Service):
    def prepare(self):
        self._numbers = itertools.count()
        options = "--bind", "127.0.0.1", "--save", "", "--databases", 256
        return program("valkey-server"), "--port", self.port, *options

    def new_bus(self):
        return f"valkey://127.0.0.1:{self.port}/{next(self._numbers)}"

    def channels(self, pattern):
        with valkey.Valkey("127.0.0.1", self.port) as client:
            return client.pubsub_channels(pattern)


class Mosquitto(Service):
    def prepare(self):
        return program("mosquitto"), "-p", self.port


class Nginx(Service):
    def __init__(self, site):
        """`site` is what a file in conf.d holds, listening on 8000."""
        self._site = site

    def prepare(self):
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        site = self._site.replace("listen 8000", f"listen 127.0.0.1:{self.port}")
        top = "daemon off; master_process off; pid pid; events {}"
        (self.folder / "conf").write_text(f"{top} http {{ access_log off; {scratch} {site} }}")
        return program("nginx"), "-p", self.folder, "-c", "conf", "-e", "stderr"


@contextmanager
def two_nodes(*options):
    with ExitStack() as stack:
        yield [stack.enter_context(serving(*options, guarded="shared")) for _ in range(2)]


@contextmanager
def balanced(*options):
    """A client whose REST calls go to two nodes in turn. Its streams go to the first."""
    with two_nodes(*options) as nodes:
        ports = itertools.cycle([node.http.base_url.port for node in nodes])

        def to_next_node(request):
            request.url = request.url.copy_with(port=next(ports))

        nodes[0].http.event_hooks["request"].append(to_next_node)
        yield nodes[0]
