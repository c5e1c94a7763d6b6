"""The `tracker` command. Each subcommand imports what it needs itself, so that help is quick."""

import os
import sys

import typer

from tracker import logs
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
    logs.set_up()
    try:
        app(prog_name="tracker")
    except (TrackerError, OSError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        extra = EXTRAS.get(str(error.name).partition(".")[0])
        wanted = f'".[{extra}]"' if extra else "."  # the container leaves out some of the usual
        sys.exit(f"Error: This needs {error.name}. In the clone, run: pip install {wanted}")
