"""What may be a speaker's name, and when two names are the same."""

import re
import unicodedata
from collections.abc import Iterable

from tracker.errors import TrackerError
from tracker.messages import Speaker

LONGEST = 200
# Invisible marks that come along with pasted text. Some would reverse whatever follows the name.
_STRAY_MARKS = re.compile("[\u200b\u202a-\u202e\u2066-\u2069\ufeff]")


def tidy(name: str) -> str:
    if not isinstance(name, str):
        raise TrackerError("bad_name", f"A name is text, not {type(name).__name__}.")
    name = " ".join(unicodedata.normalize("NFC", _STRAY_MARKS.sub("", name)).split())
    if len(name) > LONGEST:
        raise TrackerError("too_long", f"A name may have {LONGEST} characters, not {len(name)}.")
    if not folded(name).strip():
        raise TrackerError("bad_name", "A name cannot be empty.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise TrackerError("bad_name", "A name cannot hold control characters.")
    return name


def folded(name: str) -> str:
    visible = "".join(c for c in name if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFKC", visible.replace("\u2019", "'")).casefold()


def name_taken(name: str) -> TrackerError:
    return TrackerError(
        "name_taken", f"{name!r} is enrolled already. Choose another name, or add clips to them."
    )


def checked_id(key: object) -> str:
    if isinstance(key, str):
        return key
    raise TrackerError(
        "bad_parameter", f"An id is text, such as `speaker.id`, not {type(key).__name__}."
    )


def unknown_speaker(speaker: str) -> TrackerError:
    return TrackerError("unknown_speaker", f"No speaker {speaker!r} is enrolled.")


def find(name: str, speakers: Iterable[Speaker]) -> str | None:
    """The id of whoever has this name."""
    wanted = folded(tidy(name))
    return next((speaker.id for speaker in speakers if folded(speaker.name) == wanted), None)


def id_of(name: str, speakers: Iterable[Speaker]) -> str:
    if speaker_id := find(name, speakers):
        return speaker_id
    raise unknown_speaker(name)
