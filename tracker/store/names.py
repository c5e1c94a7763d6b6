"""What may be a speaker's name, and when two names are the same."""

import unicodedata

from tracker.errors import TrackerError

LONGEST = 200


def tidy(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= LONGEST:
        raise TrackerError("bad_name", f"A name needs 1 to {LONGEST} characters, not {len(name)}.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise TrackerError("bad_name", "A name cannot hold control characters.")
    return name


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def name_taken(name: str) -> TrackerError:
    return TrackerError(
        "name_taken", f"{name!r} is enrolled already. Choose another name, or add clips to them."
    )
