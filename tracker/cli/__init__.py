"""The `tracker` command. Each subcommand imports what it needs itself, so that help is quick."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

from tracker import __version__, logs
from tracker.cli import doctor, keeping, lab, listening, people, serving, voices
from tracker.errors import TrackerError

EXTRAS = {
    "psycopg": "cluster", "valkey": "cluster", "paho": "mqtt", "torch": "train",
    "pocketsphinx": "tokens", "transformers": "tokens",
}  # fmt: skip

app = typer.Typer(
    help="Who is talking, four times a second.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"tracker {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


for command in (
    serving.demo,
    serving.serve,
    people.enroll,
    voices.voices,
    listening.identify,
    listening.track,
    listening.listen,
    keeping.export,
    doctor.doctor,
    lab.compare,
    lab.bench,
    lab.evaluate,
    lab.train,
):
    app.command()(command)
app.command("import")(keeping.import_)
app.add_typer(keeping.tokens, name="tokens")
app.add_typer(people.speakers, name="speakers")


def main() -> None:
    # Our products are small and we run them in parallel ourselves; BLAS threads would only spin.
    for library in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(library, "1")
    for stream in (sys.stdout, sys.stderr):  # on Windows, a file or pipe gets the code page
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    for name in (
        "SIGTERM",
        "SIGHUP",
    ):  # so that temporary files, which may hold voices, are removed
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    logs.set_up()
    try:
        app(prog_name="tracker")
    except (TrackerError, OSError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        extra = EXTRAS.get(str(error.name).partition(".")[0])
        wanted = f'".[{extra}]"' if extra else "."  # the container leaves out some of the usual
        sys.exit(f"Error: This needs {error.name}. In the clone, run: pip install {wanted}")
