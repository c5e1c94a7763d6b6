"""Audio saved in the ways that people's programs save it."""

import io

import av
import numpy as np
import soundfile
import soxr

from tracker.units import RATE


def saved(audio, rate=RATE, form="WAV", subtype="PCM_16"):
    soundfile.write(file := io.BytesIO(), audio, rate, subtype, format=form)
    return file.getvalue()


def at_rate(audio, rate, form="WAV", subtype="PCM_16"):
    return saved(soxr.resample(audio, RATE, rate), rate, form, subtype)


def encoded(audio, container, codec, rate=48000, video=None, options=None):
    with av.open(file := io.BytesIO(), "w", container, options) as output:
        pictures = video and output.add_stream(video, 5, width=64, height=64)
        sound = output.add_stream(codec, rate, layout="mono", bit_rate=96_000)
        frame = av.AudioFrame.from_ndarray(soxr.resample(audio, RATE, rate)[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        if pictures:
            picture = av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8))
            output.mux([*pictures.encode(picture), *pictures.encode()])
        output.mux([*sound.encode(frame), *sound.encode()])
    return file.getvalue()


def muxed(container, codec, tracks, video=None, rate=48000):
    """Each track is a list of (start in seconds, samples), with no packets in between."""
    with av.open(file := io.BytesIO(), "w", container) as output:
        pictures = video and output.add_stream(video, 25, width=64, height=64)
        layouts = ["mono" if track[0][1].ndim == 1 else "stereo" for track in tracks]
        sounds = [output.add_stream(codec, rate, layout=layout) for layout in layouts]
        packets, length_s = [], max(at + len(part) / RATE for own in tracks for at, part in own)
        for number in range(int(25 * length_s) if video else 0):
            picture = av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8))
            picture.pts = number
            packets += pictures.encode(picture)
        packets += pictures.encode() if video else []
        for sound, layout, track in zip(sounds, layouts, tracks, strict=True):
            whole = np.zeros((int(length_s * RATE) + 1, *track[0][1].shape[1:]), np.float32)
            for at, part in track:
                whole[int(at * RATE) :][: len(part)] = part
            floats = soxr.resample(whole, RATE, rate).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(floats, "flt", layout)
            frame.sample_rate, frame.pts = rate, 0
            packets += [
                packet
                for packet in [*sound.encode(frame), *sound.encode()]
                if any(
                    -0.05 < packet.pts * packet.time_base - at < len(part) / RATE
                    for at, part in track
                )
            ]
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return file.getvalue()
