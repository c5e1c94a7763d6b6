"""Audio files and arrays to 16 kHz mono samples."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from os import PathLike
from typing import Any, BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from tracker.audio.channels import Mixer
from tracker.audio.resample import Resampler
from tracker.errors import TrackerError
from tracker.units import RATE, Floats

File = str | PathLike[str] | bytes | BinaryIO
Audio = File | tuple[NDArray[Any], int]
"""A path, a file's bytes, an open file, or samples with their rate."""
Unmixed = Callable[[Floats, int], None]
"""Is shown each (samples, channels) block, with its rate."""

BLOCK_SAMPLES = 1 << 16
# Without these lists a playlist could make FFmpeg open other files.
_ONLY_PLAIN_AUDIO = {
    "format_whitelist": "wav,w64,flac,ogg,mp3,matroska,mov,aac,aiff,caf,amr,au,avi,asf,mpegts",
    "protocol_whitelist": "none",
}
# FFmpeg would search a WAV file for hidden compressed audio, which takes 15 times as long to open.
_OPTIONS = _ONLY_PLAIN_AUDIO | {"max_probe_packets": "1"}
_CAUSES: dict[type, str] = {
    av.error.ArgumentError: "it is a playlist, or some other kind of file",
    av.error.InvalidDataError: "it is empty, cut off before its sound, a playlist, or not audio",
    av.error.EOFError: "it is cut off before its sound",
    av.error.DecoderNotFoundError: "its encoding is not supported",
    av.error.PatchWelcomeError: "its encoding is not supported",
}


def blocks(
    audio: Audio, channel: int | None = None, unmixed: Unmixed | None = None
) -> Iterator[Floats]:
    """The sound piece by piece, so that memory does not grow with its length."""
    if isinstance(audio, np.ndarray):
        raise TrackerError("bad_audio", "Give samples together with their rate: (samples, rate).")
    mixer, resampler = Mixer(channel), None
    source = _of_array(*audio) if isinstance(audio, tuple) else _of_file(audio, bool(unmixed))
    for samples, rate in source:
        resampler = resampler or Resampler(rate)
        yield resampler.push(mixer(samples))
        if unmixed:
            unmixed(samples, rate)
    if resampler is None:
        raise TrackerError("bad_audio", "The file holds no audio samples.")
    yield resampler.flush()


def decode(
    audio: Audio,
    limit_s: float = np.inf,
    channel: int | None = None,
    unmixed: Unmixed | None = None,
) -> Floats:
    whole = bytearray()  # grows in place, where joining pieces would hold the audio twice
    for block in blocks(audio, channel, unmixed):
        whole += block.data
        if len(whole) > limit_s * RATE * block.itemsize:
            raise TrackerError(
                "too_long", f"The audio is longer than {limit_s:g} s. Cut it, or stream it."
            )
    return np.frombuffer(whole, np.float32)


def _of_array(samples: NDArray[Any], rate: int) -> Iterator[tuple[Floats, int]]:
    samples = np.asarray(samples, np.float32)
    if samples.ndim not in (1, 2) or len(samples) <= samples.shape[-1] * (samples.ndim - 1):
        raise TrackerError(
            "bad_audio", f"Samples must be (samples,) or (samples, channels), not {samples.shape}."
        )
    for at in range(0, len(samples), BLOCK_SAMPLES):
        yield samples.reshape(len(samples), -1)[at : at + BLOCK_SAMPLES], rate


def _of_file(file: File, whole_blocks: bool) -> Iterator[tuple[Floats, int]]:
    if isinstance(file, str | PathLike):
        with open(file, "rb") as opened:
            yield from _of_file(opened, whole_blocks)
        return
    source = io.BytesIO(file) if isinstance(file, bytes) else file
    # A pipe's header cannot know its length, and its audio must not wait for a block to fill.
    options = _OPTIONS if source.seekable() else _OPTIONS | {"ignore_length": "1"}
    block = BLOCK_SAMPLES if source.seekable() or whole_blocks else None
    try:
        with av.open(source, "r", options=options) as container:
            if not container.streams.audio:
                raise TrackerError("bad_audio", "The file has no audio track.")
            to_float = av.AudioResampler(format="flt", frame_size=block)
            for decoded in chain(_frames(container), [None]):
                for frame in to_float.resample(decoded):
                    samples: NDArray[Any] = frame.to_ndarray()
                    yield samples.reshape(frame.samples, -1), frame.sample_rate
    except (av.FFmpegError, ValueError, OSError) as error:
        cause = _CAUSES.get(type(error), "it is empty or damaged")
        raise TrackerError(
            "bad_audio",
            f"The file could not be read as audio: {cause}. "
            "Use an undamaged WAV, FLAC, MP3, Ogg, M4A or WebM file.",
        ) from error


def _frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    """A file that is cut off ends in half a packet, and still gives all that came before it."""
    for packet in container.demux(container.streams.audio[0]):
        with suppress(av.error.InvalidDataError):
            yield from packet.decode()
