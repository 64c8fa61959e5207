"""What a command will do to a point, in a technician's words."""

from collections.abc import Iterable

from hi_edge.commands import Command
from hi_edge.judging.closings import closed_by
from hi_edge.judging.point import Episode, PointState
from hi_edge.messages import Kind
from hi_inference.parts import PARTS
from hi_inference.verdicts import HEALTHY

AGAIN = "What is still there raises again."

_CALLED: dict[Kind, str] = {
    "initial_fault": "wear",
    "severe_fault": "DANGER from advanced wear",
    "novel_fault": "new pattern {}",
    "known_fault": "known fault “{}”",
    "defect": "damage to the {}",
    "vibration": "vibration",
    "sensor_fault": "sensor fault ({})",
    "speed_fault": "speed fault ({})",
}
_ANEW = (
    "False alarms are forgotten; history and names are kept. A damaged part, a known fault and "
    "vibration in zone C or D still raise."
)
_EFFECTS = {
    "acknowledge": "This says that you have seen it. It stands until it clears or is resolved.",
    "mute": "Alarms are still raised, shown and sent, a new danger too, but are marked as muted.",
    "relearn": "The baseline is forgotten, and what the sensor hears next becomes “healthy”. "
    f"Do this after moving the sensor or changing the machine, never on a worn bearing. {_ANEW}",
    "repaired": f"This ends the bearing's life, forgets its baseline and learns a new one. {_ANEW}",
    "lubricated": f"The baseline is kept. {AGAIN}",
    "sensor_mended": f"The baseline and the bearing's life are kept. {AGAIN}",
    "other": f"The baseline is kept. {AGAIN}",
    "false_alarm": "The sound as it was last heard does not raise again. A worse one does, and so "
    "does a newly named part or fault. You can undo this.",
    "undismiss": "This sound raises an alarm again when it is heard.",
    "name": "From the next measurements on, this pattern is reported as a fault of this name.",
    "normal": "This pattern no longer counts as wear or as a fault, unless it grows. A damaged "
    "part and vibration are judged apart from it, and still raise. You can undo this.",
    "unname": "This pattern is judged as an unknown one again, and raises if it sounds worn.",
}


def called(episodes: Iterable[Episode]) -> str:
    """The episodes that are raised, as a list within a sentence."""
    return ", ".join(dict.fromkeys(_called(episode) for episode in episodes if episode.id))


def effect(state: PointState, command: Command) -> str:
    """What follows from a command that applies, beside what it closes."""
    own = {"name": command.name == HEALTHY and "normal", "resolve": command.cause}
    key = own.get(command.action) or command.action
    words, undone = _EFFECTS[key], (command.false_alarm or "").lower()
    if key == "false_alarm" and not state.baseline.ready:
        return f"{words} The baseline, which is being learned, takes it in as healthy for good."
    if any(each.id == undone and each.learning for each in state.false_alarms):
        return (
            "It was dismissed while the baseline was learned, which may have taken it in as "
            "healthy. It raises again only if that is not so. Relearn once the bearing is healthy."
        )
    return words


def closes_and_leaves(state: PointState, command: Command) -> tuple[str, str]:
    """Of the alarms that stand, those that a command closes and those that go on."""
    closed = closed_by(state, command)
    return called(closed), called(each for each in state.standing if each not in closed)


def _called(episode: Episode) -> str:
    kind, subject = episode.kind, episode.subject
    if kind == "defect" and subject not in PARTS:
        return "a damaged part"
    if (kind, subject) == ("vibration", "danger"):
        return "DANGER from vibration"
    return _CALLED[kind].format(subject if kind == "known_fault" else subject.replace("_", " "))
