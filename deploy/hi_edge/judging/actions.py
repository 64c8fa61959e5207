"""What each command does to a point."""

from collections.abc import Callable

from hi_daq.duration import format_duration
from hi_edge.commands import Command
from hi_edge.errors import EdgeError
from hi_edge.judging import greasings
from hi_edge.judging.announcements import Draft
from hi_edge.judging.closings import closed_by
from hi_edge.judging.dismissals import can_dismiss, dismiss, undismiss
from hi_edge.judging.effects import AGAIN, called, closes_and_leaves, effect
from hi_edge.judging.episodes import close
from hi_edge.judging.point import Episode, Life, Trend, UsualVelocity
from hi_edge.judging.validity import loudness, plainly_stopped
from hi_inference.baseline import Baseline
from hi_inference.learning import Loudness
from hi_inference.verdicts import HEALTHY


def act(draft: Draft, command: Command, via: str) -> None:
    """Carry out a command and log it as an event. A refusal changes nothing."""
    _require_unchanged(draft, command)
    summary = _ACTIONS[command.action](draft, command)
    evidence = command.model_dump(exclude_defaults=True, exclude={"id", "expires"})
    draft.notice("action", summary, **evidence, via=via, command_id=command.id)


def _acknowledge(draft: Draft, command: Command) -> str:
    _require_alarm(draft, "acknowledge")
    draft.update(
        episodes=tuple(
            episode.model_copy(update={"acknowledged": episode.id is not None})
            for episode in draft.state.episodes
        )
    )
    return "The alarm was acknowledged."


def _mute(draft: Draft, command: Command) -> str:
    if not command.duration:
        draft.update(muted_until=None)
        return "The point was unmuted."
    draft.update(muted_until=draft.time + command.duration)
    return f"The point was muted for {format_duration(command.duration)}."


def _resolve(draft: Draft, command: Command) -> str:
    state = draft.state
    closes, leaves = closes_and_leaves(state, command)
    if command.cause == "repaired":
        _forget_baselines(draft, command, "The bearing was repaired.")
        known = loudness(state)  # tells the machine's stops until the new baseline can
        former = Loudness(usual_db=known.usual_db) if known else None
        draft.update(life=Life(number=state.life.number + 1), former=former, greasing=None)
        return f"Repaired: life {state.life.number} is closed, and a new baseline will be learned."
    if command.cause == "lubricated":
        greasings.remember(draft, command)
        if not state.standing:
            return greasings.account(command)
    if command.cause != "sensor_mended":  # that alarm may have cleared as the work was done
        _require_alarm(draft, "resolve")
    if command.cause == "false_alarm" and can_dismiss(state):
        draft.state = dismiss(state, draft.time, closes)
        summary = (
            f"Resolved as a false alarm: {closes}. "
            "This pattern will not raise again, a worse one will."
        )
    else:
        summary = (
            f"Resolved ({str(command.cause).replace('_', ' ')}). The baseline is kept. {AGAIN}"
        )
    _close(draft, closed_by(state, command), summary)
    return f"{summary} Still standing: {leaves}." if leaves else summary


def _undismiss(draft: Draft, command: Command) -> str:
    assert command.false_alarm
    follows = effect(draft.state, command)
    draft.state = undismiss(draft.state, command.false_alarm)
    return f"The false alarm {command.false_alarm} was undone. {follows}"


def _relearn(draft: Draft, command: Command) -> str:
    summary = "The baseline will be learned again."
    # What is only too quiet may be the machine as it now runs. A plain standstill is waited out.
    stopped = plainly_stopped(draft.state)
    _forget_baselines(draft, command, summary)
    draft.update(stopped=stopped)
    draft.update(life=draft.state.life.model_copy(update={"hi": None, "accepted": True}))
    return summary


def _name(draft: Draft, command: Command) -> str:
    """Give a group a name, another one, or none."""
    state, group = draft.state, command.group
    assert group is not None
    name = command.name if command.action == "name" else None
    told = {None: "no longer has a name", HEALTHY: "was called normal"}.get(name)
    summary = f"Group {group} {told or f'was named {name}'}."
    closed, (_, leaves) = closed_by(state, command), closes_and_leaves(state, command)
    draft.update(groups=state.groups.named(group, name))
    _close(draft, closed, summary)
    episodes = [
        each.model_copy(update={"groups": tuple(n for n in each.groups if n != group)})
        if each.subject != name
        else each
        for each in draft.state.episodes
    ]
    seen = next((each for each in closed if each.acknowledged), None)
    if seen and not told and all((e.kind, e.subject) != ("known_fault", name) for e in episodes):
        # It will be raised under its name, which is no news to whoever named it.
        heir = {"kind": "known_fault", "subject": name, "id": None, "progress": 0}
        episodes.append(seen.model_copy(update=heir | {"groups": (group,)}))
    draft.update(episodes=tuple(episodes))
    return f"{summary} Still standing: {leaves}." if leaves and name == HEALTHY else summary


def _require_unchanged(draft: Draft, command: Command) -> None:
    """Nobody may close, or vouch for, what they have not seen."""
    state, life = draft.state, draft.state.life.number
    if command.life not in (None, life):
        raise EdgeError(
            f"Nothing was done: {draft.point} is in life {life}, not {command.life}. "
            "Someone may have logged its replacement already."
        )
    standing = {episode.id for episode in state.standing}
    other = command.episodes is not None and set(command.episodes) != standing
    since = command.measurement
    if other or (since is not None and any(each.told_at > since for each in state.standing)):
        now = ", ".join(f"{called([each])} ({each.id})" for each in state.standing) or "nothing"
        raise EdgeError(
            f"Nothing was done: the alarm at {draft.point} has "
            f"{'changed' if other else 'grown worse or has another cause'} since you saw it. "
            f"Now standing: {now}."
        )


def _require_alarm(draft: Draft, verb: str) -> None:
    if not draft.state.standing:
        raise EdgeError(f"No alarm stands at {draft.point}, so there is nothing to {verb}.")


def _close(draft: Draft, episodes: list[Episode], summary: str) -> None:
    close(draft, lambda each: each in episodes, summary)


def _forget_baselines(draft: Draft, command: Command, summary: str) -> None:
    _close(draft, closed_by(draft.state, command), summary)
    draft.update(
        baseline=Baseline(), shelved_baselines=(), former=None, trend=Trend(), false_alarms=()
    )
    draft.update(usual_velocity=UsualVelocity())


_ACTIONS: dict[str, Callable[[Draft, Command], str]] = {
    "acknowledge": _acknowledge,
    "mute": _mute,
    "resolve": _resolve,
    "undismiss": _undismiss,
    "grease": greasings.grease,
    "relearn": _relearn,
    "name": _name,
    "unname": _name,
}
