import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from calls import run
from conftest import missing

from tracker import settings
from tracker.assets import MODELS
from tracker.audio import samples, simulate
from tracker.audio.decode import decode
from tracker.audio.pcm import to_wav
from tracker.embedding.mixture import Mixture
from tracker.engines.loading import load_engine
from tracker.papers.long.fused_systems import FUSION, FusedSystems
from tracker.papers.long.fusion import fit_fusion, fused
from tracker.papers.long.mllr import regressed_shifts
from tracker.papers.long.transcript import Transcript, Word
from tracker.units import RATE


def test_mllr_recovers_an_affine_map_even_for_components_not_heard():
    rng = np.random.default_rng(0)
    means, variances = 30 * rng.normal(size=(12, 3)), rng.uniform(0.5, 2, (12, 3))
    moves, heard = means @ rng.normal(0, 0.01, (3, 3)) + 0.3, rng.integers(9, size=20_000)
    frames = rng.normal((means + moves)[heard], np.sqrt(variances[heard]))
    shifts = regressed_shifts(Mixture(np.full(12, 1 / 12), means, variances), frames)
    np.testing.assert_allclose(shifts, (moves / np.sqrt(variances)).ravel(), atol=0.12)


def test_tokens_and_classes():
    words = [Word(("IH", "Z"), 10, 26), Word((), 40, 50), Word(("AH",), 60, 62)]
    words.append(Word(("B", "IY"), 90, 500))
    transcript = Transcript.of("", samples.line("amber", 0)[:RATE], lambda _: words)
    assert transcript.phone_strings([3]) == {"IH Z AH": 1, "Z AH B": 1, "AH B IY": 1}
    assert transcript.word_pairs() == {"AH B IY": 1}
    sonorants, obstruents = (np.flatnonzero(own[:90]).tolist() for own in transcript.classes())
    assert (sonorants, obstruents) == ([*range(10, 20), *range(60, 66)], [*range(20, 30)])


def test_the_fusion_gives_a_likelihood_ratio_however_rare_targets_are():
    rng = np.random.default_rng(0)
    same = rng.random(5000) < 0.05
    weights = fit_fusion([rng.normal(8 * same - 4, 4), rng.normal(size=5000)], same)
    assert fused(weights, [np.array([-2, 0, 2]), np.ones(3)]) == pytest.approx([-1, 0, 1], abs=0.3)


@pytest.fixture(scope="module")
def recogniser():
    if not find_spec("transformers"):
        missing("the `tokens` extra")
    from tracker.papers.long.recogniser import Recogniser

    return Recogniser(settings.RECOGNISER)


def test_words_come_with_phones_and_times_across_pieces(recogniser):
    line = samples.line("amber", 1)
    words = recogniser(np.concatenate([np.zeros(16 * RATE, np.float32), line]))
    assert sum(bool(word.phones) for word in words) >= 0.8 * len(words) > 4
    assert 1600 <= words[0].start < 1650
    assert words[-1].end == pytest.approx(1600 + len(line) / 160, abs=50)


@pytest.fixture
def voices(recogniser, corpus, home):
    """Four real speakers, with two sessions of 12 s each."""
    for second in sorted(corpus.glob("speakers/*/b.flac"))[:4]:
        (folder := Path("voices", second.parent.name)).mkdir(parents=True)
        for path in second.parent.iterdir():
            (folder / f"{path.stem}.wav").write_bytes(to_wav(decode(path)[: 12 * RATE]))
    return sorted(Path("voices").iterdir())


def test_compare(voices):
    first, second = (str(voices[0] / name) for name in ("a.wav", "b.wav"))
    same = json.loads(run("compare", first, second, "--papers", "--json"))
    assert len(same["scores"]) == 8
    assert np.log(same["likelihood_ratio"]) == pytest.approx(same["scores"][FUSION], abs=0.01)
    assert same["likelihood_ratio"] > 1
    assert "from two people" in run("compare", first, str(voices[1] / "b.wav"))


def test_compare_with_the_engine_alone(home):
    Path("other.wav").write_bytes(to_wav(samples.line("slate", 0)))
    Path("short.wav").write_bytes(to_wav(samples.line("slate", 0)[:RATE]))
    same, other = (
        json.loads(run("compare", "amber.wav", f, "--json")) for f in ("line.wav", "other.wav")
    )
    assert list(same["scores"]) == ["The builtin engine"]
    assert 400 >= same["likelihood_ratio"] > 1 > other["likelihood_ratio"] >= 1 / 400
    assert "short.wav has" in run("compare", "amber.wav", "short.wav", fails=True)


def test_compare_names_what_is_wrong(voices):
    from tracker import TrackerError
    from tracker.papers.long.comparison import compared

    Path("hum.wav").write_bytes(to_wav(0.01 * simulate.noise(11 * RATE, np.random.default_rng(0))))
    for file, model, cause in [
        ("amber.wav", settings.RECOGNISER, r"amber\.wav lasts"),
        ("hum.wav", settings.RECOGNISER, r"English words were made out in hum\.wav"),
        ("hum.wav", "voices", "Cannot load the recogniser voices"),
    ]:
        with pytest.raises(TrackerError, match=cause):
            compared(
                [(path, decode(path)) for path in (file, voices[0] / "a.wav")],
                load_engine("builtin")[0],
                model,
            )


def test_evaluate(voices):
    run("evaluate", "long", "voices")
    systems = json.loads(Path("results/long.json").read_text())["systems"]
    assert len(systems) == 8
    assert systems[FUSION]["clean"]["eer"]["value"] < 20


def test_train(recogniser, models, home):
    for index in range(10):
        (folder := Path("speech", str(index))).mkdir(parents=True)
        speech = simulate.at_speed(samples.speech(samples.VOICES[index % 2]), 0.9 + index / 40)
        (folder / "a.wav").write_bytes(to_wav(speech[: 3 * RATE]))
        (folder / "b.wav").write_bytes(to_wav(speech[: 12 * RATE]))
    Path("noise").mkdir()
    shutil.copy("amber.wav", "noise")
    shutil.copytree(MODELS, "models", ignore=shutil.ignore_patterns("long.*"))
    run("train", "speech", "noise", "--only", "long", "--models", str(models))
    pair = [Transcript.of("", samples.line("amber", line), recogniser) for line in (0, 1)]
    scores = FusedSystems(load_engine("builtin")[0], Path("models")).scores(pair[:1], pair[1:])
    assert np.isfinite([*scores.values()]).all()
    assert scores[FUSION] > 0
