"""Live input through PortAudio."""

import logging
import queue
from collections.abc import Generator
from typing import Any

from tracker.audio.resample import Resampler, mono
from tracker.errors import TrackerError
from tracker.units import Floats

BLOCK_S = 0.05
BACKLOG_BLOCKS = 600  # beyond these 30 s, new audio is dropped
STALL_S = 5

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
    return [device for device in _sounddevice().query_devices() if device["max_input_channels"]]


def listen(device: str | None = None) -> Generator[Floats, None, None]:
    """Blocks of 16 kHz mono from a device, given by its number or a part of its name."""
    sounddevice = _sounddevice()
    chosen = int(device) if device and device.isdecimal() else device
    waiting: queue.Queue[Floats] = queue.Queue(BACKLOG_BLOCKS)
    gaps = 0

    def hand_over(block: Floats, _frames: int, _time: object, status: Any) -> None:
        nonlocal gaps
        gaps += status.input_overflow or waiting.full()
        if not waiting.full():
            waiting.put(block.copy())

    try:
        rate = int(sounddevice.query_devices(chosen, "input")["default_samplerate"])
        resampler, size = Resampler(rate), int(BLOCK_S * rate)
        with sounddevice.InputStream(rate, size, chosen, channels=1, callback=hand_over):
            while True:
                yield resampler.push(mono(waiting.get(timeout=STALL_S)))
    except (sounddevice.PortAudioError, ValueError) as error:
        raise TrackerError(
            "no_microphone",
            f"The microphone could not be opened ({error}). See `tracker listen --list-devices`.",
        ) from error
    except queue.Empty:
        raise TrackerError("no_microphone", "The microphone stopped sending audio.") from None
    finally:
        if gaps:
            log.warning("Audio from the microphone was lost in %d places.", gaps)
