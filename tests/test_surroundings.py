import numpy as np
import pytest

from tracker.audio import samples, simulate
from tracker.frontend.environment import EnvironmentMonitor
from tracker.frontend.vad import VoiceActivityDetector
from tracker.frontend.window import windows_of
from tracker.units import FRAME_RATE, RATE

HISS, RUMBLE = 0, 7


def placed(speech, tilt_db, seed=0):
    rng = np.random.default_rng(seed)
    noise = simulate.coloured(rng.standard_normal(len(speech), np.float32), rng, 0, tilt_db)
    return simulate.mixed(speech, noise, 8)


def changes(audio):
    windows, surroundings = windows_of(audio, VoiceActivityDetector.load()), EnvironmentMonitor()
    return [window.end / FRAME_RATE for window in windows if surroundings.changed(window)]


@pytest.mark.parametrize("tilt_db", [None, HISS, RUMBLE])
def test_other_speakers_are_not_other_surroundings(tilt_db):
    speech = samples.everyone()[: 60 * RATE]
    assert changes(speech if tilt_db is None else placed(speech, tilt_db)) == []


def test_a_move_is_reported_once_and_a_passing_noise_never():
    speech = samples.everyone()[: 20 * RATE]
    (when,) = changes(np.concatenate([placed(speech, HISS), placed(speech, RUMBLE)]))
    assert 24 <= when <= 28
    passing = [placed(speech, HISS), placed(speech[: 3 * RATE], RUMBLE), placed(speech, HISS)]
    assert changes(np.concatenate(passing)) == []


def test_evidence_adds_up_and_tells_where_somebody_enrolled(tracker):
    for voice, tilt_db in [("amber", HISS), ("indigo", RUMBLE), ("olive", RUMBLE)]:
        tracker.enroll(voice, (placed(samples.line(voice, 0), tilt_db), RATE))
    home, away = (
        tracker.identify((placed(samples.line("amber", 1), tilt_db, 1), RATE))
        for tilt_db in (HISS, RUMBLE)
    )
    assert (home.speaker, away.candidates[0].speaker) == ("amber", "amber")
    assert (home.evidence.same_surroundings, away.evidence.same_surroundings) == (True, False)
    assert away.score == pytest.approx(away.evidence.voice_score, abs=0.1)
    environment = home.evidence.environment_weight * home.evidence.environment_score
    assert home.score == pytest.approx(home.evidence.voice_score + environment, abs=0.01)
