"""Sets up .venv beside this file if need be, and runs a command in it.

python run.py demo      any `tracker` command
python run.py test      the tests; further arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = {
    "calibrate": "research", "evaluate": "research", "--measures": "research", "train": "train",
    "--papers": "tokens", "--mqtt": "mqtt", "--bus": "cluster", "--database": "cluster",
}  # fmt: skip


def install(target: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + target.encode()).hexdigest()
    if (VENV / wanted).exists():
        return
    print("Installing into .venv. This happens once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--no-compile", "--editable", target]
    subprocess.run(pip, cwd=ROOT, check=True, stdout=sys.stderr)
    (VENV / wanted).touch()


def target_for(arguments: list[str]) -> str:
    """The package, with the extras that a command line needs."""
    words = {word.partition("=")[0] for word in arguments if word.startswith("--")}
    words |= {f"--{name[8:].lower()}" for name in os.environ if name.startswith("TRACKER_")}
    words |= {*arguments[:1]}
    if words & {"train", "evaluate"} and {"long", "--only=long"} & {*arguments}:
        words.add("--papers")
    extras = sorted({EXTRAS[word] for word in words & EXTRAS.keys()})
    return f".[{','.join(extras)}]" if extras else "."


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("tracker needs Python 3.11 or newer.")
    # Only what gets imported is compiled. That must be kept, or every start would compile it again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if arguments[:1] == ["test"]:
        install(".[dev,cluster,mqtt,research]")
        side_by_side = ["-n", "3", "--dist", "loadfile"]  # much of their time is spent waiting
        return subprocess.call([PYTHON, "-m", "pytest", *(arguments[1:] or side_by_side)], cwd=ROOT)
    install(target_for(arguments))
    command = subprocess.Popen([PYTHON, "-m", "tracker", *arguments])
    try:
        return command.wait()
    except KeyboardInterrupt:  # the command has had it too, and is closing
        return command.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
