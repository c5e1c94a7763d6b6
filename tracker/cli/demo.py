"""The demo: a staged conversation through the real server, beside what was really said."""

from tracker.audio import scene
from tracker.cli.display import TURN_HEADING, console, watching
from tracker.lab.harness import serving
from tracker.messages import Decision, Turn


def _recognised(line: scene.Line, turns: list[Turn]) -> bool:
    overlaps = [
        min(turn.end, line.end) - max(turn.start, line.start)
        for turn in turns
        if turn.speaker == line.name
    ]
    return sum(overlap for overlap in overlaps if overlap > 0) > (line.end - line.start) / 2


def run_demo(options: list[str], fast: bool) -> None:
    samples, lines = scene.conversation()
    turns = []
    with serving(*options) as client:
        console.print(f"The {client.engine()} engine, on synthetic voices in a noisy car.")
        for name, clip in scene.enrolments().items():
            speaker = client.enroll(name, clip)
            console.print(f"Enrolled {name} from {speaker.speech_seconds:.1f} s of speech.")
        order = ", ".join(line.name or "a stranger" for line in lines)
        console.print(f"They will talk in this order: {order}.\n", TURN_HEADING, sep="\n")
        with watching() as watch:
            for event in client.stream(samples, not fast, watch.hear):
                if isinstance(event, Decision | Turn):
                    watch.show(event)
                if isinstance(event, Turn):
                    turns.append(event)
    right = sum(_recognised(line, turns) for line in lines)
    console.print(f"\n{right} of {len(lines)} lines went to the right voice.")
    console.print("Now try your own: `tracker enroll NAME --mic`, then `tracker listen`.")
