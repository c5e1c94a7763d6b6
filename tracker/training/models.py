"""Trains the project's own models. All but the mixtures need torch, which is imported late."""

from dataclasses import replace

import numpy as np
from rich.progress import Progress

from tracker.embedding.backend import with_backend
from tracker.embedding.neural import level_normalised
from tracker.engines.cache import AUGMENTER
from tracker.training.run import Run
from tracker.training.train_mixtures import COMPONENTS, train_mixtures

VAD_UPDATES, NETWORK_UPDATES, OVERLAP_UPDATES = 16_000, 12_000, 2000


def _without_calibration_speakers(run: Run) -> Run:
    return replace(run, corpus=run.corpus.split()[0])


def vad(run: Run, progress: Progress) -> None:
    from tracker.training.train_vad import train_vad

    updates = run.scaled(VAD_UPDATES)
    (run.out / "speech.onnx").write_bytes(train_vad(run.corpus, updates, progress))
    run.write_card(
        "speech",
        "speech.onnx",
        f"The voice activity detector: a dilated convolutional network, fitted in {updates:,} "
        "updates. Speech was changed in speed, pace, level and colour, placed in the measured "
        "rooms and in generated ones with decays of up to 2 s, and mixed with the noises and with "
        "generated music, cries, coughs, clatter, engines and babble. The labels are automatic: "
        "speech is the frames within 25 dB of a clean recording's loud ones.",
    )


def mixtures(run: Run, progress: Progress) -> None:
    run = _without_calibration_speakers(run)
    np.savez(run.out / "mixtures.npz", allow_pickle=False, **train_mixtures(run.corpus, progress))
    run.write_card(
        "mixtures",
        "mixtures.npz",
        f"The builtin engine's background mixtures: {COMPONENTS['high']} diagonal Gaussians "
        f"for high-energy frames and {COMPONENTS['low']} for low, fitted by EM to the cepstra "
        "of 5 s from each speaker, both clean and in noise. With them, the directions in which "
        "noise, rooms and a narrow band move the adapted means most, which scoring leaves out.",
    )


def network(run: Run, progress: Progress) -> None:
    from tracker.training.train_network import train_network

    run, updates = _without_calibration_speakers(run), run.scaled(NETWORK_UPDATES)
    voices = [np.concatenate(clips) for clips in run.corpus.speakers.values()]
    parts = train_network(run.corpus, updates, progress)
    built = with_backend(parts, level_normalised, voices, AUGMENTER)
    np.savez(run.out / "network.npz", allow_pickle=False, **built)
    run.write_card(
        "network",
        "network.npz",
        f"The small speaker network, fitted from scratch in {updates:,} updates to tell the "
        "speakers apart, each at seven speeds, from 0.32 s in simulated rooms, noise and phone "
        "lines. With it, how its embeddings move with those conditions, and the embeddings of "
        "up to 50 of the speakers as a cohort. CAM++ had no part in it.",
    )


def overlap(run: Run, progress: Progress) -> None:
    from tracker.training.train_overlap import train_overlap

    run, updates = _without_calibration_speakers(run), run.scaled(OVERLAP_UPDATES)
    fitted = train_overlap(run.corpus, updates, progress)
    np.savez(run.out / "overlap.npz", allow_pickle=False, **fitted.arrays())
    run.write_card(
        "overlap",
        "overlap.npz",
        f"The overlapped-speech detector: a convolutional network, fitted in {updates:,} "
        "updates to tell 0.75 s of one voice from 0.75 s of two at about one level. Both kinds "
        "were changed in speed and colour, placed in generated rooms, and mixed with the "
        "noises and with babble.",
    )


TRAINERS = {"detector": vad, "mixtures": mixtures, "network": network, "overlap": overlap}
