"""Regenerate the synthetic voices in tracker/samples.

pip install piper-tts huggingface_hub soundfile soxr
python scripts/make_samples.py
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice

FOLDER = Path(__file__).parent.parent / "tracker" / "samples"
# For each voice: its model, a sentence to enrol from, and three lines of a conversation.
VOICES = {
    "amber": (
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
        "Every morning the ferry leaves the harbour just before seven, "
        "carrying bread, newspapers and a few sleepy passengers to the island.",
        "We should reach the bridge in about twenty minutes if the road stays clear.",
        "There is a small bakery on the left, just past the railway station.",
        "Good, then we can unload everything before it gets dark.",
    ),
    "indigo": (
        "en/en_US/john/medium/en_US-john-medium",
        "The old workshop smelled of glue and sawdust, and its shelves were "
        "crowded with jars of screws that nobody had sorted for years.",
        "I would like to stop for fuel first, because the gauge is rather low.",
        "The forecast says that the rain will move north during the evening.",
        "Please remind me to check the tyres when we get there.",
    ),
    "olive": (
        "en/en_GB/cori/high/en_GB-cori-high",
        "A good map shows more than roads: it tells you where the ground rises, "
        "which way the rivers flow, and how far you must walk for shelter.",
        "Could somebody look up when the museum closes this afternoon?",
        "I packed sandwiches and a flask of tea, so nobody has to go hungry.",
        "That was a much quicker journey than I had expected.",
    ),
    "slate": (
        "en/en_US/norman/medium/en_US-norman-medium",
        "When the thaw came, the valley filled with the sound of running water, "
        "and the first yellow flowers pushed up through the mud.",
        "Excuse me, is this the right way to the garage on the main square?",
        "Thank you very much, I have been driving in circles for half an hour.",
        "I hope you all have a pleasant trip and a quiet weekend.",
    ),
    "coral": (
        "en/en_US/kristin/medium/en_US-kristin-medium",
        "She measured the flour, warmed the milk, and left the dough "
        "beside the stove to rise while the kitchen slowly grew light.",
        "The parcel should have arrived on Thursday, but it never did.",
        "Just leave the keys under the blue pot by the back door.",
        "Five or six chairs will be enough for the whole group.",
    ),
}

for name, (model, *lines) in VOICES.items():
    hf_hub_download("rhasspy/piper-voices", f"{model}.onnx.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", f"{model}.onnx"))
    for index, line in enumerate(lines):
        samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(line)])
        samples = soxr.resample(0.7 * samples, voice.config.sample_rate, 16_000)
        soundfile.write(FOLDER / f"{name}-{index}.opus", samples, 16_000, "OPUS", format="OGG")
