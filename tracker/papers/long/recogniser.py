"""Words and phones with their times. This alone needs the `tokens` extra."""

import math
from pathlib import Path

import numpy as np
import pocketsphinx
import torch
import transformers

from tracker.errors import TrackerError
from tracker.machine import cores
from tracker.papers.long.transcript import Word
from tracker.units import FRAME_RATE, FRAME_SAMPLES, RATE, Floats

PIECE = 15 * RATE  # attention's cost grows with the square of a length


def _pronunciations() -> dict[str, tuple[str, ...]]:
    """The CMU dictionary, as its makers ship it."""
    lines = Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict")).read_text("utf-8")
    return {word: tuple(phones) for word, *phones in map(str.split, lines.splitlines())}


class Recogniser:
    def __init__(self, model: str) -> None:
        """An English CTC model: its name on Hugging Face, or a folder."""
        torch.set_num_threads(cores())  # the command keeps BLAS to one, and torch would follow
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._processor = transformers.AutoProcessor.from_pretrained(model)
            self._model = transformers.AutoModelForCTC.from_pretrained(model).eval()
        except (OSError, ValueError) as error:
            raise TrackerError("no_model", f"Cannot load the recogniser {model}: {error}") from None
        self._stride = self._model.config.inputs_to_logits_ratio // FRAME_SAMPLES
        self._phones = _pronunciations()

    def __call__(self, samples: Floats) -> list[Word]:
        words, done = [], 0
        for piece in np.array_split(samples, math.ceil(len(samples) / PIECE)):
            words += self._words(piece, done * FRAME_RATE // RATE)
            done += len(piece)
        return words

    def _words(self, piece: Floats, first_frame: int) -> list[Word]:
        inputs = self._processor(piece, sampling_rate=RATE, return_tensors="pt")
        with torch.inference_mode():
            letters = self._model(**inputs).logits[0].argmax(-1)
        return [
            Word(
                self._phones.get(found["word"].lower(), ()),
                first_frame + self._stride * int(found["start_offset"]),
                first_frame + self._stride * int(found["end_offset"]),
            )
            for found in self._processor.decode(letters, output_word_offsets=True).word_offsets
        ]
