"""Live input through PortAudio."""

import logging
import queue
from collections.abc import Iterator
from typing import Any

from tracker.audio.mixing import checked
from tracker.audio.resample import Resampler
from tracker.errors import TrackerError
from tracker.units import Floats

BLOCK_S = 0.05
BACKLOG_BLOCKS = 600  # beyond these 30 s, new audio is dropped
STALL_S = 3

log = logging.getLogger(__name__)


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise TrackerError(
            "no_portaudio",
            "The microphone needs PortAudio. Install it with `sudo apt install libportaudio2` "
            "(Debian, Ubuntu) or `sudo dnf install portaudio` (Fedora).",
        ) from error
    return sounddevice


def devices() -> list[dict[str, Any]]:
    """Windows lists each microphone once for every host API. Of those, the default's is kept."""
    sounddevice = _sounddevice()
    inputs = [device for device in sounddevice.query_devices() if device["max_input_channels"]]
    usual = [device for device in inputs if device["hostapi"] == sounddevice.default.hostapi]
    # The default one, MME, cuts names short.
    names = tuple(device["name"] for device in usual)
    return usual + [d for d in inputs if d not in usual and not d["name"].startswith(names)]


def chosen(device: str | None) -> int | str | None:
    """A name that fits one listed microphone becomes its number. PortAudio explains any other."""
    if not device or device.isdecimal():
        return int(device) if device else None
    words = device.lower().split()
    fitting = [one for one in devices() if all(word in one["name"].lower() for word in words)]
    return int(fitting[0]["index"]) if len(fitting) == 1 else device


class Microphone:
    """A device, given by its number or a part of its name. It is opened by the first read."""

    def __init__(self, device: str | None = None) -> None:
        self._device = device
        self._waiting: queue.Queue[Floats] = queue.Queue(BACKLOG_BLOCKS)
        self._input: Any = None
        self._gaps = 0

    def __iter__(self) -> Iterator[Floats]:
        while True:
            yield self.read()

    def read(self) -> Floats:
        """The next block, as 16 kHz mono."""
        if not self._input:
            self._open()
        try:
            return self._resampler.push(checked(self._waiting.get(timeout=STALL_S)[:, 0]))
        except queue.Empty:
            raise TrackerError("no_microphone", "The microphone stopped sending audio.") from None

    def close(self) -> None:
        if self._input:
            self._input.close()
        if self._gaps:
            log.warning("Audio from the microphone was lost in %d places.", self._gaps)

    def _open(self) -> None:
        sounddevice = _sounddevice()
        try:
            device = chosen(self._device)
            rate = int(sounddevice.query_devices(device, "input")["default_samplerate"])
            self._resampler = Resampler(rate)
            self._input = sounddevice.InputStream(
                rate, int(BLOCK_S * rate), device, channels=1, callback=self._hand_over
            )
            self._input.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            # PortAudio lists the devices only as it starts, so a next try needs a fresh start.
            self._input = None
            sounddevice._terminate()
            sounddevice._initialize()
            raise TrackerError(
                "no_microphone",
                f"The microphone could not be opened ({error}). "
                "See `tracker listen --list-devices`.",
            ) from error

    def _hand_over(self, block: Floats, _frames: int, _time: object, status: Any) -> None:
        self._gaps += status.input_overflow or self._waiting.full()
        if not self._waiting.full():
            self._waiting.put(block.copy())
