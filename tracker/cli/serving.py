"""`tracker serve`, `demo` and `bench`."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from tracker import logs, settings
from tracker.cli.options import Engine, Limit, Models, ModelUrl, Setup, expanded


def _option(name: str, text: str, **more: Any) -> Any:
    variable = f"TRACKER_{name.upper().replace('-', '_')}"
    return Option(f"--{name}", envvar=variable, help=text, **more)


@expanded
def serve(
    setup: Setup,
    device: Annotated[
        str | None,
        Argument(envvar="TRACKER_DEVICE", help="With --mic: its number, or a part of its name."),
    ] = None,
    mic: Annotated[bool, _option("mic", "Follow this machine's microphone.")] = False,
    host: Annotated[str, _option("host", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, _option("port", "0 picks a free one.", min=0, max=65535)] = 8000,
    token: Annotated[str | None, _option("token", "An admin token.")] = None,
    require_token: Annotated[bool, _option("require-token", "On loopback too.")] = False,
    tls_cert: Annotated[Path | None, _option("tls-cert", "A PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, _option("tls-key", "Its private key.")] = None,
    limit: Limit = None,
    history_days: Annotated[
        float, _option("history-days", "How long turns are kept; 0 keeps none.", min=0, max=9999)
    ] = settings.HISTORY_DAYS,
    bus: Annotated[str | None, _option("bus", "valkey://..., shared with other nodes.")] = None,
    mqtt: Annotated[str | None, _option("mqtt", "mqtt://..., to publish who is talking.")] = None,
    twilio_token: Annotated[str | None, _option("twilio-token", "Twilio's auth token.")] = None,
    public_url: Annotated[str | None, _option("public-url", "This server, to Twilio.")] = None,
    log_format: Annotated[logs.LogFormat, _option("log-format", "Of standard error.")] = "text",
    log_level: Annotated[logs.LogLevel, _option("log-level", "The least that is logged.")] = "info",
) -> None:
    """Run the dashboard and the API."""
    from tracker.server.access import is_loopback
    from tracker.server.app import create_server
    from tracker.server.running import listening_socket
    from tracker.store.tokens import Tokens

    if tls_key and not tls_cert:
        raise BadParameter("--tls-key needs --tls-cert.")
    logs.set_up(log_format, log_level)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # comes after the server's own shutdown
    limits = settings.Limits.of(limit)
    with (
        listening_socket(host, port, limits) as listener,
        setup.tracker(limits, prepare=False) as tracker,
    ):
        bound, port = listener.getsockname()[:2]
        serving = settings.Serving(
            token=token,
            require_token=require_token or bool(token) or not is_loopback(bound),
            tls_cert=tls_cert,
            tls_key=tls_key,
            limits=limits,
            history_days=history_days,
            mic=mic,
            device=device,
            bus=bus,
            mqtt=mqtt,
            twilio_token=twilio_token,
            public_url=public_url,
        )
        server, tokens = create_server(tracker, serving), Tokens(tracker.database)
        scheme, shown = "https" if tls_cert else "http", f"[{host}]" if ":" in host else host
        print(f"Serving the {tracker.engine.name} engine at {scheme}://{shown}:{port}", flush=True)
        if serving.require_token and not token and "admin" not in {t.role for t in tokens.all()}:
            print(f"The admin token, shown only now: {tokens.create('first', 'admin')}", flush=True)
        server.run([listener])


def demo(
    fast: Annotated[bool, Option("--fast", help="Do not wait for the clock.")] = False,
    browser: Annotated[bool, Option(help="Open the dashboard, and go on until Ctrl-C.")] = True,
    engine: Engine = "auto",
    models: Models = None,
    model_url: ModelUrl = settings.MODEL_URL,
) -> None:
    """Enrol three synthetic voices, and follow them and a stranger in a noisy car."""
    from tracker.bench.harness import engine_options
    from tracker.cli.demo import run_demo

    run_demo(engine_options(engine, models, model_url), fast, browser and not fast)


def bench(
    engine: Engine = "auto", models: Models = None, model_url: ModelUrl = settings.MODEL_URL
) -> None:
    """Measure how many streams this machine will carry."""
    from tracker.bench.capacity import report

    for line in report(engine, models or settings.models_folder(), model_url):
        print(line, flush=True)
