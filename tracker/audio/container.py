"""The audio tracks of a file, decoded by FFmpeg, at 16 kHz and on the file's own clock."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
import numpy as np

from tracker.audio.resample import Resampler
from tracker.audio.timeline import BLOCK_SAMPLES, Timeline
from tracker.errors import TrackerError
from tracker.units import RATE, Floats

MOST_CHANNELS = 64
JITTER_S = 0.1  # timestamps are rounded, and recorders stamp packets as they come
LONGEST_GAP_S = 12 * 3600
_OPTIONS = {
    # Without these lists a playlist could make FFmpeg open other files.
    "format_whitelist": "wav,w64,flac,ogg,mp3,matroska,mov,aac,aiff,caf,amr,au,avi,asf,flv,mpeg,"
    "mpegts,ac3,eac3,wv",
    "protocol_whitelist": "none",
}
# FFmpeg would search a WAV file for hidden compressed audio, which takes 15 times as long to open.
_WAV_OPTIONS = _OPTIONS | {"max_probe_packets": "1"}
# MPEG and FLV files declare a track only with its first packet, which may come after the picture.
_LATE_SOUND = {"analyzeduration": str(60 * av.time_base), "probesize": str(64 << 20)}
_TO_THE_END = {"ignore_length": "1"}
# For other formats FFmpeg makes timestamps up, and wrongly once the rate has changed.
_TIMESTAMPED = "matroska", "mov", "flv", "mpeg", "avi", "asf", "ogg"
_AFTER_SAMPLES = rb".{0,8}|\0?(ID3|TAG|RIFF|[\w ]{4}...\0).*"
_CAUSES: dict[type, str] = {
    av.error.ArgumentError: "it is a playlist, or some other kind of file",
    av.error.InvalidDataError: "it is empty, cut off before its sound, a playlist, or not audio",
    av.error.EOFError: "it is cut off before its sound",
    av.error.DecoderNotFoundError: "its encoding is not supported",
    av.error.PatchWelcomeError: "its encoding is not supported",
}

Piece = tuple[int, Floats]
"""The place of its first sample, and (samples, channels) at 16 kHz."""


def can_seek(file: BinaryIO) -> bool:
    """On Windows a pipe claims that it can."""
    if isinstance(raw := getattr(file, "raw", file), io.FileIO):
        return stat.S_ISREG(os.fstat(raw.fileno()).st_mode)
    return file.seekable()


def read_tracks(file: BinaryIO) -> Iterator[Floats]:
    """(samples, channels) blocks at 16 kHz. A second track's channels follow the first's."""
    try:
        if can_seek(file):
            opened = av.open(file, "r", options=_options(file))
            block = BLOCK_SAMPLES
        else:  # its header cannot know its length, and its audio must not wait for a block to fill
            pipe: Any = SimpleNamespace(read=file.read)
            opened, block = av.open(pipe, "r", options=_WAV_OPTIONS | _TO_THE_END), None
        with opened as container:
            yield from _blocks(container, block)
    except (av.FFmpegError, ValueError, OSError) as error:
        raise _unreadable(_CAUSES.get(type(error), "it is empty or damaged")) from error


def _unreadable(cause: str) -> TrackerError:
    return TrackerError(
        "bad_audio",
        f"The file could not be read as audio: {cause}. "
        "Use an undamaged WAV, FLAC, MP3, Ogg, M4A or WebM file.",
    )


def _options(file: BinaryIO) -> dict[str, str]:
    """A recorder that was stopped abruptly leaves a WAV header that counts too few samples."""
    start = file.tell()
    try:
        if not file.read(12).endswith(b"WAVE"):
            return _OPTIONS | _LATE_SOUND
        for _ in range(100):
            header = file.read(8)
            size = int.from_bytes(header[4:], "little")
            file.seek(size, os.SEEK_CUR)
            if header.startswith(b"data"):
                # What follows the counted samples is nothing, a tag, another chunk, or more audio.
                is_audio = not re.fullmatch(_AFTER_SAMPLES, file.read(9), re.S)
                return _WAV_OPTIONS | _TO_THE_END if is_audio else _WAV_OPTIONS
            file.seek(size % 2, os.SEEK_CUR)
        return _WAV_OPTIONS
    finally:
        file.seek(start)


def _blocks(container: av.container.InputContainer, block: int | None) -> Iterator[Floats]:
    if not container.streams.audio:
        raise TrackerError("bad_audio", "The file has no audio track.")
    # Phones add a track of spatial audio, which FFmpeg cannot decode, to the same sound in AAC.
    streams = [one for one in container.streams.audio if one.cctx and one.cctx.channels]
    if not streams:
        raise _unreadable("its encoding is not supported")
    if (count := sum(stream.cctx.channels for stream in streams)) > MOST_CHANNELS:
        raise _unreadable(f"it has {count} channels, and {MOST_CHANNELS} is the most")
    timeline = Timeline([stream.cctx.channels for stream in streams])
    zero_s = (container.start_time or 0) / av.time_base
    clock = zero_s if container.format.name.startswith(_TIMESTAMPED) else None
    tracks = [_Track(stream.cctx.layout, clock, block) for stream in streams]
    numbers = {stream.index: number for number, stream in enumerate(streams)}
    for packet in container.demux(*streams):
        number = numbers[packet.stream_index]
        # A file that is cut off ends in half a packet, and still gives all that came before it.
        with suppress(av.error.InvalidDataError):
            for frame in streams[number].decode(packet):
                for piece in tracks[number].push(frame):
                    yield from timeline.add(number, *piece)
    for number, track in enumerate(tracks):
        for piece in track.flush():
            yield from timeline.add(number, *piece)
    yield from timeline.finish()


class _Track:
    """Cuts a track into runs that have no gap and one format, and resamples each."""

    def __init__(self, layout: av.AudioLayout, zero_s: float | None, block: int | None) -> None:
        """`zero_s` is the timestamp of the file's start, if it has timestamps."""
        self._layout, self._zero_s, self._block = layout, zero_s, block
        self._format: tuple[int, str, str] | None = None
        self._due_s = 0.0  # where the next frame belongs if none is missing
        self._place = 0

    def push(self, frame: av.AudioFrame) -> list[Piece]:
        pieces, gap_s = [], self._gap_before(frame.time)
        own_format = frame.sample_rate, frame.format.name, frame.layout.name
        if gap_s or own_format != self._format:
            pieces, self._format = self.flush(), own_format
            self._due_s += gap_s
            self._place = round(self._due_s * RATE)
            self._resampler = Resampler(frame.sample_rate, self._layout.nb_channels)
            self._to_float = av.AudioResampler("flt", self._layout, frame_size=self._block)
        self._due_s += frame.samples / frame.sample_rate
        frame.pts = None  # FFmpeg's filter must not act on it too
        return pieces + self._converted(frame)

    def flush(self) -> list[Piece]:
        if not self._format:
            return []
        return [*self._converted(None), self._placed(self._resampler.flush())]

    def _gap_before(self, timestamp_s: float | None) -> float:
        if timestamp_s is None or self._zero_s is None:
            return 0
        if (gap_s := timestamp_s - self._zero_s - self._due_s) > LONGEST_GAP_S:
            raise _unreadable(f"its timestamps jump by {gap_s / 3600:.0f} hours")
        if gap_s < -JITTER_S:  # as where two recordings were joined
            self._zero_s += gap_s
        return gap_s if gap_s > JITTER_S else 0

    def _converted(self, frame: av.AudioFrame | None) -> list[Piece]:
        floats = (
            np.asarray(one.to_ndarray(), np.float32).reshape(one.samples, -1)
            for one in self._to_float.resample(frame)
        )
        return [self._placed(self._resampler.push(samples)) for samples in floats]

    def _placed(self, samples: Floats) -> Piece:
        self._place += len(samples)
        return self._place - len(samples), samples
