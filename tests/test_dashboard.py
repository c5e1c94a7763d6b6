import base64
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
from browser import chromium, find_chromium
from calls import TRACKER, eventually, feed, opened, run, site
from conftest import missing
from files import saved
from playwright.sync_api import expect

from tracker.audio import samples, scene
from tracker.audio.pcm import to_wav
from tracker.bench.harness import serving

NAMES = ["<img src=x onerror=alert(1)>", "=1+1", "Zoë O'Neil", "李雷"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its microphone hears Amber for 11 s, and then Slate."""
    if not find_chromium():
        missing("Chromium")
    amber = [samples.line("amber", 0), samples.line("amber", 1)]
    speech = np.concatenate([*amber, np.zeros(8000), np.tile(samples.speech("slate"), 4)])
    hiss = np.random.default_rng(0).normal(0, 0.001, len(speech))
    (microphone := tmp_path_factory.mktemp("microphone") / "in.wav").write_bytes(
        to_wav(speech + hiss)
    )
    with chromium(microphone) as launched:
        yield launched


@contextmanager
def visit(browser, address, expected_errors=None):
    """Fails on a console error, a script's dialog, or a request to anywhere else."""
    faults, site = [], httpx.URL(address).netloc.decode()
    with browser.new_page() as page:
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda call: site in call.url or faults.append(call.url))
        page.goto(address)
        yield page
    assert [f for f in faults if not (expected_errors and re.search(expected_errors, f))] == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()


def download(page, form):
    with page.expect_download() as pending:
        go(page, form)
    return Path(pending.value.path()).read_text("utf-8-sig")


def test_a_newcomer_enrols_is_named_names_a_stranger_exports_and_deletes(browser, models):
    options = "--engine", "neural", "--models", str(models)
    with serving(*options, guarded=False) as server, visit(browser, server.page) as page:
        expect(page.locator("#engine")).to_have_text("neural engine")
        expect(page.locator("#builtin")).to_be_hidden()
        press(page, "Enrol my voice")
        page.keyboard.type("Zoë O'Neil\n")
        expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", re.compile(".."))
        expect(page.locator(".card")).to_have_count(0)
        press(page, "Try it: use my microphone")
        expect(page.locator(".name")).to_have_text("Zoë O'Neil")
        expect(page.locator(".chance")).to_have_text(re.compile(r"\d\d%"))

        page.get_by_role("switch").check()
        expect(page.locator("path.high")).to_have_attribute("d", re.compile("M"))
        expect(page.locator(".name")).to_have_text(re.compile(r"Unknown \d"))
        page.wait_for_timeout(6000)
        page.locator(".lane.stranger").last.get_by_role("button").click()
        page.keyboard.type("=1+1\n")
        expect(page.locator(".name")).to_have_text("=1+1")
        page.keyboard.press("Escape")  # any advice
        expect(page.locator(".lane:not(.stranger) bdi")).to_have_text(["Zoë O'Neil", "=1+1"])
        press(page, "Stop")
        expect(page.locator("#nothing-live")).to_be_visible()

        go(page, "History")
        expect(page.locator("td.speaker").first).to_have_text("=1+1")
        assert re.search(r",Zoë O'Neil,.*,'=1\+1,", download(page, "CSV"), re.S)
        assert " Zoë%20O'Neil " in download(page, "RTTM")
        assert "<v =1+1>" in download(page, "WebVTT")

        go(page, "People")
        press(page.locator(".person", has_text="Zoë"), "Delete")
        press(page.locator("#ask"), "Delete")
        expect(page.locator(".person h2")).to_have_text(["=1+1"])
        go(page, "History")
        expect(page.locator("td.speaker", has_text="Zoë")).to_have_count(0)
        assert "Zoë" not in download(page, "CSV")


def test_names_stay_text_on_the_page(browser, talk):
    with serving("--engine", "builtin", guarded=False) as server:
        clips = [*scene.enrolments().values(), samples.line("coral", 0)]
        for name, clip in zip(NAMES, clips, strict=True):
            server.enroll(name, clip)
        path = f"stream?{httpx.QueryParams(name=NAMES[0])}"
        with opened(server, path) as link, visit(browser, server.page) as page:
            expect(page.locator(".card h2")).to_have_text(NAMES[0])
            expect(page.locator("#builtin")).to_contain_text("neural")
            feed(link, talk[:56_000])
            expect(page.locator(".name")).to_have_text(NAMES[0])
            feed(link, talk[56_000:], 3.5)
            expect(page.locator(".lane:not(.stranger)")).to_have_count(3)
            assert set(page.locator(".lane bdi").all_inner_texts()) >= set(NAMES[:3])
            go(page, "History")
            expect(page.locator("td.speaker").last).to_have_text(NAMES[0])
            go(page, "Voices")
            expect(page.locator("#map th")).to_have_count(2 * len(NAMES))
            assert set(page.locator("#map th").all_inner_texts()) == set(NAMES)
            twin = server.enroll("Twin", samples.speech("amber")[len(clips[0]) :])
            expect(page.locator("#remarks")).to_contain_text(f"easily mistaken for {NAMES[0]}")
            expect(page.locator(".risky").first).to_have_attribute("title", re.compile("Twin"))
            server.api.remove(twin.id)
            go(page, "People")
            expect(page.locator(".person")).to_have_count(len(NAMES))
            assert set(page.locator(".person h2").all_inner_texts()) == set(NAMES)
            press(page.locator(".person", has_text="<img"), "Rename")
            expect(page.locator("#ask h2")).to_have_text(f"Rename {NAMES[0]}")
            assert page.locator("img[src=x]").count() == 0


def test_uploads_advice_clips_and_a_dropped_file(browser, lines):
    def upload(audio):
        with page.expect_file_chooser() as chooser:
            press(page, "Upload clips")
        chooser.value.set_files({"name": "a.wav", "mimeType": "audio/wav", "buffer": saved(audio)})

    clip = scene.enrolments()["Amber"]
    with (
        serving("--engine", "builtin", guarded=False) as server,
        visit(browser, f"{server.page}#people", "status of 4|blob:") as page,
    ):
        press(page, "Enrol the first voice")
        page.keyboard.type("Ochre")
        upload(0 * clip)
        expect(page.locator("#enrol .problem")).to_contain_text("No speech")
        upload(clip[:48_000])
        expect(page.locator("#ask .advice")).to_contain_text("Add a clip")
        page.keyboard.press("Escape")
        press(page, "Add a clip")
        upload(np.c_[np.r_[0 * clip, lines["Indigo"]], np.r_[clip, 0 * lines["Indigo"]]])
        page.get_by_label("Channel").select_option("Right")
        press(page, "Save again")
        expect(page.locator(".person .advice")).to_be_empty()
        press(page, "Remove Clip 1")
        press(page.locator("#ask"), "Remove")
        expect(page.locator(".clips li")).to_have_count(1)
        press(page.locator(".person"), "Rename")
        page.keyboard.type("Amber\n")
        expect(page.locator(".person h2")).to_have_text("Amber")

        drop = """content => {
            const dataTransfer = new DataTransfer();
            const bytes = Uint8Array.from(atob(content), (byte) => byte.charCodeAt());
            dataTransfer.items.add(new File([bytes], "talk.wav"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }"""
        page.evaluate(drop, base64.b64encode(b"no sound").decode())
        expect(page.locator("#toast")).to_contain_text("cannot play talk.wav")
        page.evaluate(drop, base64.b64encode(to_wav(lines["Amber"])).decode())
        expect(page.locator(".card:not(.ended) .lane:not(.stranger) bdi")).to_have_text("Amber")


def test_the_page_and_its_microphone_reconnect(browser):
    with serving("--engine", "builtin", guarded=False) as first:
        port = str(httpx.URL(first.page).port)
        with visit(browser, first.page, "WebSocket connection|ERR_CONNECTION") as page:
            press(page, "Use my microphone")
            expect(page.locator(".card")).to_have_count(1)
            first.process.kill()
            expect(page.locator("#link")).to_have_text("Reconnecting…")
            with serving("--engine", "builtin", "--port", port, guarded=False) as second:
                expect(page.locator("#link")).to_be_hidden()
                assert eventually(lambda: second.http.get("/streams").json()["streams"])
                expect(page.locator(".card h2")).to_have_text(["Browser microphone"])


def test_the_api_reference_works_offline(browser):
    with (
        serving("--engine", "builtin", guarded=False) as server,
        visit(browser, f"{server.page}/docs", "^data:") as page,
    ):
        page.get_by_text("/v1/identify").first.click()
        expect(page.get_by_role("button", name="Try it out")).to_be_visible()


def test_the_demo_opens_the_dashboard(tmp_path):
    script = "import sys; open('page', 'w').write(sys.argv[1])"
    environment = os.environ | {"BROWSER": f'{sys.executable} -c "{script}" %s'}
    command = [*TRACKER, "demo", "--engine", "builtin"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as demo:
        try:
            page = eventually(lambda: "".join(p.read_text() for p in tmp_path.glob("page")))
            with httpx.Client(base_url=page, trust_env=False) as client:
                assert "Who is talking" in client.get("/").text
                assert eventually(lambda: client.get("/v1/streams").json()["streams"])
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0


def test_signing_in_and_out_and_revocation(browser, tmp_path, talk):
    token = run("tokens", "create", "wall", "--role", "view", "--data", tmp_path).strip()

    def sign_in(secret):
        page.get_by_label("Token").fill(secret)
        press(page, "Sign in")

    with (
        serving("--engine", "builtin", "--data", str(tmp_path)) as server,
        visit(browser, server.page, "401|WebSocket") as page,
    ):
        sign_in("wrong")
        expect(page.locator("#sign-in .problem")).to_have_text("That token is not valid.")
        sign_in(server.headers["Authorization"].split()[1])
        expect(page.get_by_role("button", name="Enrol my voice")).to_be_visible()
        assert page.evaluate("document.cookie") == ""
        press(page, "Sign out")
        sign_in(token)
        with opened(server, "stream?name=hall") as link:
            expect(page.locator(".card h2")).to_have_text("hall")
            expect(page.get_by_role("button", name="Use my microphone")).to_be_hidden()
            token_id = run("tokens", "list", "--data", tmp_path).split()[0]
            run("tokens", "revoke", token_id, "--data", tmp_path)
            feed(link, talk)
        expect(page.get_by_label("Token")).to_be_visible()


def test_another_sites_page_cannot_enrol_or_listen(browser):
    attempts = """async (address) => {
        const body = new FormData();
        body.append("name", "Planted");
        body.append("audio", await (await fetch("/clip.wav")).blob());
        await fetch(`http://${address}/speakers`, { method: "POST", body, mode: "no-cors" });
        return new Promise((resolve) => Object.assign(new WebSocket(`ws://${address}/events`), {
            onopen: () => resolve("open"), onerror: () => resolve("refused"),
        }));
    }"""
    with (
        serving("--engine", "builtin", guarded=False) as server,
        site({"/": b"<p>elsewhere", "/clip.wav": to_wav(samples.line("coral", 0))}) as elsewhere,
        browser.new_page() as page,
    ):
        page.goto(elsewhere)
        assert page.evaluate(attempts, server.address) == "refused"
        assert server.http.get("/speakers").json() == {"speakers": []}
