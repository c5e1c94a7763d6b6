"""Decodes a clip that is meant to hold one voice."""

from tracker.audio.decode import Audio, channel_blocks, joined
from tracker.audio.mixing import Mixer
from tracker.errors import TrackerError
from tracker.frontend.channel_dominance import ChannelDominance
from tracker.frontend.vad import VoiceActivityDetector
from tracker.units import Floats


def several_voices(remedy: str = "Pick") -> TrackerError:
    return TrackerError(
        "several_voices",
        f"The channels or tracks seem to hold different people. {remedy} one with `channel`: "
        "0 is the left, 1 the right, and a second track's channels follow the first's.",
    )


def one_voice(
    audio: Audio, longest_s: int, channel: int | None, vad: VoiceActivityDetector
) -> Floats:
    """Decodes a clip. Mixing two people's channels would make a voice that is neither's."""
    dominance, blocks = ChannelDominance(vad), channel_blocks(audio, longest_s)
    samples = joined(map(Mixer(channel), map(dominance.add, blocks) if channel is None else blocks))
    dominance.finish()
    if dominance.talkers():
        raise several_voices()
    return samples
