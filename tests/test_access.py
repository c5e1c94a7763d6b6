import ssl
import subprocess
from contextlib import contextmanager

import httpx
import pytest
import trustme
from calls import TRACKER, answer_on, begun, drain, eventually, opened, problem, run, socket_to
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tracker.audio import samples
from tracker.audio.pcm import to_wav
from tracker.bench.harness import serving

CLIP = {"audio": to_wav(samples.line("coral", 0))}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def handshake(server, path, headers):
    """The client takes Host from the address, and would send ours as a second one."""
    others = dict(headers)
    url = f"ws://{others.pop('Host', server.page.removeprefix('http://'))}/v1/{path}"
    try:
        with connect(url, sock=socket_to(server), additional_headers=others):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def new_token(data, role):
    return run("tokens", "create", f"a {role}", "--role", role, "--data", data).strip()


@pytest.fixture(scope="module")
def plain():
    with serving("--engine", "builtin", guarded=False) as server:
        yield server


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def guarded(data):
    with (
        (data / "log").open("w") as log,
        serving("--engine", "builtin", "--data", str(data), log=log) as server,
    ):
        yield server


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Sec-Fetch-Site": "cross-site"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_on_loopback_only_programs_on_this_machine_get_in(plain, headers):
    assert plain.http.get("/speakers", headers={"Origin": plain.page}).status_code == 200
    post = plain.http.post("/speakers", data={"name": "X"}, files=CLIP, headers=headers)
    assert problem(post) == problem(plain.http.get("/turns", headers=headers))
    assert problem(post) == (403, "foreign_origin")
    assert {handshake(plain, path, headers) for path in ("events", "stream")} == {403}


def test_off_loopback_a_token_is_made_and_shown_once(tmp_path):
    options = "--engine", "builtin", "--host", "0.0.0.0", "--data", str(tmp_path)
    with serving(*options, guarded=False) as server:
        secret = server.process.stdout.readline().split()[-1]
    with serving(*options, guarded=False) as server:
        assert problem(server.http.get("/speakers")) == (401, "unauthorized")
        assert server.http.get("/speakers", headers=bearer(secret)).status_code == 200
        run("tokens", "revoke", run("tokens", "list", "--data", tmp_path)[:8], "--data", tmp_path)
        assert eventually(lambda: server.http.get("/speakers", headers=bearer(secret)).is_error)
        assert server.http.get("/speakers").status_code == 401
        server.process.terminate()
        assert server.process.stdout.read() == ""


def test_only_health_and_the_pages_files_need_no_token(guarded):
    described = guarded.http.get(f"{guarded.page}/openapi.json").json()["paths"]
    calls = [(method, path) for path, methods in described.items() for method in methods]
    calls += [("get", path) for path in ("/", "/docs", "/static/main.js", "/openapi.json")]
    with httpx.Client(base_url=guarded.page, trust_env=False) as nobody:
        statuses = {path: nobody.request(method, path).status_code for method, path in calls}
        in_url = nobody.get("/v1/speakers", params={"token": guarded.headers["Authorization"][7:]})
    assert {path for path, status in statuses.items() if status != 401} == {
        "/", "/docs", "/static/main.js", "/v1/health",
    }  # fmt: skip
    assert in_url.status_code == handshake(guarded, "stream", {}) == 401


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("view", {"list", "history", "events"}),
        ("stream", {"identify", "stream"}),
        ("admin", {"list", "history", "events", "identify", "stream", "enrol", "delete", "name"}),
    ],
)
def test_roles(guarded, data, role, allowed):
    headers = bearer(secret := new_token(data, role))
    calls = {
        "list": ("GET", "/speakers"),
        "history": ("GET", "/turns/export"),
        "identify": ("POST", "/identify"),
        "enrol": ("POST", "/speakers"),
        "delete": ("DELETE", "/speakers/x"),
        "name": ("POST", "/streams/x/strangers"),
    }
    statuses = {k: guarded.http.request(*c, headers=headers).status_code for k, c in calls.items()}
    statuses |= {path: handshake(guarded, path, headers) for path in ("events", "stream")}
    assert {name for name, status in statuses.items() if status != 403} == allowed
    assert 401 not in statuses.values()
    assert not any(secret.encode() in path.read_bytes() for path in data.iterdir())  # or the log


def test_a_token_is_checked_before_the_body_is_read(guarded):
    assert answer_on(begun(guarded, "/speakers", 10**6, bearer("wrong"))) == (401, "unauthorized")


def test_revoking_ends_a_running_stream(guarded, data):
    with opened(guarded, "stream", additional_headers=bearer(new_token(data, "stream"))) as link:
        link.recv()
        newest = run("tokens", "list", "--data", data).splitlines()[-1].split()[0]
        run("tokens", "revoke", newest, "--data", data)
        link.send(bytes(32_000 * 60))
        assert (drain(link)[-1]["code"], link.close_code) == ("unauthorized", 1008)


def test_the_cookie_serves_this_site_alone(guarded):
    cookie = guarded.http.post("/session").headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
    headers = {"Cookie": cookie.split(";")[0], "Origin": guarded.page}
    assert handshake(guarded, "events", headers) == 101
    assert handshake(guarded, "events", headers | {"Origin": "http://127.0.0.1:1"}) == 403
    assert "Max-Age=0" in guarded.http.delete("/session").headers["set-cookie"]


@contextmanager
def started(*options):
    command = [*TRACKER, "serve", "--engine", "builtin", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def test_tls(tmp_path):
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    issued, cert, key = authority.issue_cert("127.0.0.1"), tmp_path / "c.pem", tmp_path / "k.pem"
    issued.cert_chain_pems[0].write_to_path(cert)
    issued.private_key_pem.write_to_path(key)
    with started("--data", tmp_path, "--tls-cert", cert, "--tls-key", key, "--token", "t") as page:
        with httpx.Client(verify=trust, trust_env=False, headers=bearer("t")) as client:
            assert "Secure" in client.post(f"{page}/v1/session").headers["set-cookie"]
        address = f"{page.replace('https', 'wss')}/v1/stream"
        with connect(address, ssl=trust, proxy=None, additional_headers=bearer("t")) as link:
            assert "ready" in link.recv()
    mistake = "serve", "--engine", "builtin", "--port", 0, "--data", tmp_path, "--tls-cert", key
    assert "matching pair" in run(*mistake, fails=True)
