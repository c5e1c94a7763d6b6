"""What somebody says, as vectors: bags of phone trigrams, and of telling pairs of words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.svm import LinearSVC

from tracker.embedding.extractor import unit
from tracker.errors import TrackerError
from tracker.papers.long.transcript import Transcript
from tracker.units import Floats

FEWEST_USES = 3
KEYWORDS = 400


def shares(counts: Counter[str], vocabulary: Sequence[str]) -> Floats:
    found = np.array([counts[token] for token in vocabulary], np.float32)
    return np.asarray(found / max(1, found.sum()), np.float32)


def rarities(known: Floats) -> Floats:
    """The paper's kernel weighs each token by the root of its rarity among all speakers."""
    weights: Floats = 1 / np.sqrt(known.mean(axis=0) + 1e-8)
    return weights


def _usual(bags: Sequence[Counter[str]]) -> list[str]:
    """A token that one recording alone has belongs to its text, not to a way of talking."""
    users = Counter(token for bag in bags for token in bag)
    if usual := sorted(token for token, count in users.items() if count >= FEWEST_USES):
        return usual
    raise TrackerError("no_data", "The recordings have too few English words in common.")


def trigrams(background: Sequence[Transcript]) -> list[str]:
    return _usual([own.phone_strings([3]) for own in background])


def keywords(background: Sequence[Transcript]) -> list[str]:
    """The phones of those pairs of words on which SVMs for the background's speakers lean most."""
    bags = [own.word_pairs() for own in background]
    pairs = _usual(bags)
    known = np.array([shares(bag, pairs) for bag in bags])
    speakers = [own.take.speaker for own in background]
    planes = LinearSVC(random_state=0).fit(unit(known * rarities(known)), speakers).coef_
    return [pairs[at] for at in np.argsort(-planes.std(axis=0))[:KEYWORDS]]
