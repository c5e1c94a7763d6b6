"""The `tracker` command. Each subcommand imports what it needs itself, so that help is quick."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

from tracker import __version__, logs
from tracker.assets import PACKAGE
from tracker.cli import (
    backup,
    compare,
    doctor,
    research,
    serving,
    speakers,
    tokens,
    tracking,
    voices,
)
from tracker.errors import TrackerError

EXTRAS = {
    "psycopg": "cluster", "valkey": "cluster", "paho": "mqtt", "torch": "train",
    "pocketsphinx": "tokens", "transformers": "tokens",
    **dict.fromkeys(["librosa", "matplotlib", "pyannote", "scipy", "sklearn"], "research"),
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
    speakers.enroll,
    voices.voices,
    tracking.identify,
    tracking.track,
    tracking.listen,
    backup.export,
    doctor.doctor,
    compare.compare,
    serving.bench,
    research.evaluate,
    research.calibrate,
    research.train,
):
    app.command()(command)
app.command("import")(backup.import_)
app.add_typer(tokens.tokens, name="tokens")
app.add_typer(speakers.speakers, name="speakers")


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
        # From a wheel there is no clone, and pip reads the extras of the installed package.
        project = (
            PACKAGE.parent if (PACKAGE.parent / "pyproject.toml").exists() else "speaker-tracker"
        )
        wanted = f"{project}[{extra}]" if extra else project
        sys.exit(
            f'Error: This needs {error.name}. Run: "{sys.executable}" -m pip install "{wanted}"'
        )
