"""Our voice activity detector beside the published ones: errors and cost on the same audio.

    pip install earshot webrtcvad-wheels
    python scripts/compare_detectors.py SILERO_ONNX SPEECH_FOLDER NOISE_FOLDER...

Each detector listens as a stream would: a hop is speech if it found any in it.
"""

import sys
import time
from pathlib import Path

import earshot
import numpy as np
import webrtcvad

from tracker.audio import simulate
from tracker.audio.pcm import to_pcm
from tracker.frontend.vad import VoiceActivityDetector
from tracker.frontend.window import windows_of
from tracker.runtime import session
from tracker.training.corpus import recordings, voiced
from tracker.units import HOP_FRAMES, HOP_SAMPLES, RATE

silero_model = session(Path(sys.argv[1]).read_bytes())
detector = VoiceActivityDetector.load()


def pieces(samples, size):
    return samples[: len(samples) // size * size].reshape(-1, size)


def by_hop(flags, size, samples):
    hops = np.zeros(len(samples) // HOP_SAMPLES + 1, bool)
    hops[((np.flatnonzero(flags) + 1) * size - 1) // HOP_SAMPLES] = True
    return hops[:-1]


def ours(samples):
    windows = windows_of(samples, detector)
    return np.array([bool(window.spoken_since(window.end - HOP_FRAMES)) for window in windows])


def silero(samples):
    state, context, flags = np.zeros((2, 1, 128), np.float32), np.zeros(64, np.float32), []
    for piece in pieces(samples, 512):
        feed = {"input": np.r_[context, piece][None], "state": state, "sr": np.array(RATE)}
        (chance, state), context = silero_model.run(None, feed), piece[-64:]
        flags.append(chance.item() > 0.5)
    return by_hop(flags, 512, samples)


def earshot_vad(samples):
    listener = earshot.Detector()
    return by_hop(
        [listener.predict_f32(piece) > 0.5 for piece in pieces(samples, 256)], 256, samples
    )


def webrtc(samples):
    listener = webrtcvad.Vad(3)
    flags = [listener.is_speech(to_pcm(piece), RATE) for piece in pieces(samples, 480)]
    return by_hop(flags, 480, samples)


rng = np.random.default_rng(0)
talks = [clip[: 10 * RATE] for clip in recordings(Path(sys.argv[2]))[:60]]
noises = {Path(folder).name: recordings(Path(folder)) for folder in sys.argv[3:]}
places = [noise for group in noises.values() for noise in group]
noisy = [
    simulate.mixed(talk, simulate.excerpt(places[index % len(places)], len(talk), rng), 5)
    for index, talk in enumerate(talks)
]
spoken = np.concatenate([pieces(voiced(talk), HOP_FRAMES).mean(axis=1) > 0.5 for talk in talks])
for listen in (ours, silero, earshot_vad, webrtc):
    began = time.process_time()
    detected = np.concatenate([listen(clip) for clip in noisy])
    cost_ms = 1000 * (time.process_time() - began) / len(detected)
    false = {
        name: np.concatenate(list(map(listen, group))).mean() for name, group in noises.items()
    }
    print(
        f"{listen.__name__:12} {cost_ms:.2f} ms a hop;",
        f"missed at 5 dB {1 - detected[spoken].mean():.1%};",
        *(f"fooled by {name} {share:.1%};" for name, share in false.items()),
    )
