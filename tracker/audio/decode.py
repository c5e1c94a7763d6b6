"""Audio files to 16 kHz mono samples."""

import io
from collections.abc import Iterator
from itertools import chain
from os import PathLike
from typing import BinaryIO

import av
import numpy as np

from tracker.audio.resample import Mixer, Resampler
from tracker.errors import TrackerError
from tracker.units import RATE, Floats

File = str | PathLike[str] | bytes | BinaryIO
# Without these lists a playlist could make FFmpeg open other files.
_ONLY_PLAIN_AUDIO = {
    "format_whitelist": "wav,w64,flac,ogg,mp3,matroska,mov,aac,aiff,caf,amr,au,avi,asf,mpegts",
    "protocol_whitelist": "none",
}
# FFmpeg would search a WAV file for hidden compressed audio, which takes 15 times as long to open.
_OPTIONS = _ONLY_PLAIN_AUDIO | {"max_probe_packets": "1"}


def blocks(file: File) -> Iterator[Floats]:
    """The file's sound piece by piece, so that memory does not grow with its length."""
    if isinstance(file, str | PathLike):
        with open(file, "rb") as opened:
            yield from blocks(opened)
        return
    source = io.BytesIO(file) if isinstance(file, bytes) else file
    try:
        with av.open(source, "r", options=_OPTIONS, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise TrackerError("bad_audio", "The file has no audio track.")
            yield from _resampled(container.decode(audio=0))
    except (av.FFmpegError, ValueError, OSError) as error:
        raise TrackerError(
            "bad_audio",
            f"The file could not be read as audio ({getattr(error, 'strerror', error)}). "
            "Use an undamaged WAV, FLAC, MP3, Ogg, M4A or WebM file.",
        ) from error


def _resampled(frames: Iterator[av.AudioFrame]) -> Iterator[Floats]:
    to_float, resampler = av.AudioResampler(format="flt", frame_size=1 << 15), None
    mixer = Mixer()
    for decoded in chain(frames, [None]):
        for frame in to_float.resample(decoded):
            resampler = resampler or Resampler(frame.sample_rate)
            yield resampler.push(mixer(frame.to_ndarray().reshape(frame.samples, -1)))
    if resampler is None:
        raise TrackerError("bad_audio", "The file holds no audio samples.")
    yield resampler.flush()


def decode(file: File, limit_s: float = np.inf) -> Floats:
    pieces, length = [], 0
    for block in blocks(file):
        pieces.append(block)
        length += len(block)
        if length > limit_s * RATE:
            raise TrackerError(
                "too_long", f"The audio is longer than {limit_s:g} s. Cut it, or stream it."
            )
    return np.concatenate(pieces)
