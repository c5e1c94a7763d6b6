"""The wording of advice on enrolment clips, and which of it stands for a speaker."""

from collections.abc import Sequence

from tracker.messages import Advice, Sample

ENOUGH_SPEECH_S = 3.5
FOR_FLAW = {
    "clipping": Advice(
        code="clipping", message="The recording is clipped. Lower the gain, or move back a little."
    ),
    "noisy": Advice(
        code="noisy",
        message="The voice is barely above the noise. Add a clip from a quieter place.",
    ),
    "narrow_band": Advice(
        code="narrow_band",
        message="The recording has telephone bandwidth. Unless this person will only be heard by "
        "phone, add a clip from a better microphone.",
    ),
    "second_voice": Advice(
        code="second_voice", message="There may be a second voice. Use a clip of this person alone."
    ),
    "duplicate": Advice(
        code="similar_speaker",
        message="This voice is very like one that is enrolled under another name; the Voices view "
        "or `tracker voices` says which. If it is the same person, remove one of the two.",
    ),
    "confusable": Advice(
        code="similar_speaker",
        message="This voice may be mixed up with one that is enrolled; the Voices view or "
        "`tracker voices` says which. Add a clip of each, from where they will be heard.",
    ),
}


def speaker_advice(samples: Sequence[Sample]) -> list[Advice]:
    """One good clip makes up for a poor one, but not for a clip of the wrong person."""
    found = [advice for sample in samples for advice in sample.advice]
    standing = [
        advice
        for advice in dict.fromkeys(found)
        if found.count(advice) == len(samples)
        or (advice.code in ("second_voice", "similar_speaker") and advice != FOR_FLAW["confusable"])
    ]
    seconds = sum(sample.speech_seconds for sample in samples)
    if seconds < ENOUGH_SPEECH_S:
        message = f"There is only {seconds:.1f} s of speech. Add a clip, to reach 5 s or more."
        standing.append(Advice(code="little_speech", message=message))
    return standing
