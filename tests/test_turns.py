import math
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tracker.diarization.turns import LONGEST_TURN, Span, Turns


def play(hops):
    """Each hop is None for silence, or who is talking and for how many hops they have been."""
    turns, sent = Turns(), []
    for index, hop in enumerate(hops):
        now = 25 * index + 25
        if hop:
            turns.add_speech(now - 25, now)
            turns.attribute(max(0, now - 25 * hop[1]), hop[0], now)
        sent += [(span, now) for span in turns.settled(now)]
    return sent + [(span, 25 * len(hops)) for span in turns.settled(math.inf)]


def test_hindsight_renames_the_start_of_a_turn():
    hops = [("a", 1)] * 8 + [(7, 1), (7, 2), ("b", 3)] + [("b", 1)] * 5
    assert [span for span, _ in play(hops)] == [Span(0, 200, "a"), Span(200, 410, "b")]


def test_a_breath_does_not_end_a_turn_but_a_silence_does():
    hops = [("a", 1)] * 4 + [None] * 2 + [("a", 1)] * 4 + [None] * 8 + [("a", 1)] * 4
    assert [span for span, _ in play(hops)] == [Span(0, 260, "a"), Span(440, 560, "a")]


def test_a_change_found_late_after_a_pause_does_not_make_a_turn_late():
    hops = [("a", 1)] * 4 + [None] * 6 + [("a", 1)] * 7 + [("b", 8)] + [("b", 1)] * 12
    sent = play(hops)
    assert [span.who for span, _ in sent] == ["a", "b"]
    assert all(now - span.end <= 300 for span, now in sent)


def test_a_monologue_is_cut_every_30_s():
    ends = [span.end for span, _ in play([("a", 1)] * 300)]
    assert ends == [3000, 6000, 7510]


hop = st.none() | st.tuples(st.sampled_from(["a", "b", 1]), st.integers(1, 40))


@given(st.lists(st.tuples(hop, st.integers(1, 60)), max_size=25))
def test_turns_are_ordered_prompt_and_cover_all_speech(runs):
    hops = [hop for hop, count in runs for _ in range(count)]
    sent = play(hops)
    assert all(
        now - span.end <= 300 and span.end - span.start <= LONGEST_TURN for span, now in sent
    )
    assert all(first.end <= second.start for (first, _), (second, _) in pairwise(sent))
    covered = {frame // 25 for span, _ in sent for frame in range(span.start, span.end, 25)}
    assert covered >= {index for index, hop in enumerate(hops) if hop}
