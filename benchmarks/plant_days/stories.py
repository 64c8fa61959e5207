"""What a plant does to a healthy machine. Each story fills in the plan of a day."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle

import numpy as np

from benchmarks.plant_days.plan import Operation, Plan

LOAD_DB = 8.0
_HOUR = 3600
_TWO_MINUTES = 120
_RUN_UP = (0.4, 0.6, 0.8)  # shares of the speed
_RUN_UP_STEP_S = 1.5
_RAMP_STEPS = 16


def faster(plan: Plan) -> None:
    learned, new = _two_speeds(plan, up=True)
    plan.run(0, learned)
    _change(plan, learned, new)


def slower(plan: Plan) -> None:
    learned, new = _two_speeds(plan, up=False)
    plan.run(0, learned)
    _change(plan, learned, new)


def between(plan: Plan) -> None:
    """Two speeds take turns while the baseline is learned."""
    real = [each.rpm for each in plan.machine.speeds]
    if len(real) == 1:
        ratio = plan.chance.uniform(1.12, 1.25)
        low, new, high = real[0] / ratio, real[0], real[0] * ratio
    elif len(real) == 2:
        low, high = real
        new = low + (high - low) * plan.chance.uniform(0.3, 0.7)
    else:
        low, new, high = real[plan.chance.integers(len(real) - 2) :][:3]
    for turn, rpm in enumerate([low, high] * 3):
        plan.run(plan.learned_s * turn / 6, Operation(rpm))
    _change(plan, Operation(high), Operation(new))


def new_load(plan: Plan) -> None:
    idle, loaded = _two_loads(plan)
    plan.run(0, idle)
    _change(plan, idle, loaded)


def load_cycles(plan: Plan) -> None:
    """From the start on two days of three, and else only after learning."""
    idle, loaded = _two_loads(plan)
    loaded_s, idle_s = plan.chance.choice([(8, 5), (20, 10), (40, 20), (10, 20)])
    plan.run(0, idle)
    now_s = idle_s if plan.chance.random() < 2 / 3 else plan.at(0.02, 0.1)
    turns = cycle([(loaded, loaded_s), (idle, idle_s)])
    while now_s < plan.horizon_s:
        operation, lasts_s = next(turns)
        plan.run(now_s, operation)
        now_s += lasts_s * plan.chance.uniform(0.9, 1.1)


def speed_ramps(plan: Plan) -> None:
    _ramps(plan, *_two_speeds(plan, up=plan.chance.random() < 0.6))


def load_ramps(plan: Plan) -> None:
    _ramps(plan, *_two_loads(plan))


def wash_down(plan: Plan) -> None:
    """Each has its own sound, and is measured at least once. A fault begins soon after one."""
    plan.run(0, Operation(plan.machine.rpm))
    count = 3 if plan.every_s == 1 else 5
    times_s = [plan.at((turn + 0.1) / count, (turn + 0.4) / count) for turn in range(count)]
    if plan.chance.random() < 1 / 4:
        times_s.append(plan.learned_s * plan.chance.uniform(0.3, 0.9))
    for time_s in times_s:
        start_s = time_s // plan.every_s * plan.every_s - plan.chance.uniform(0, 10)
        plan.add_noise("wash-down", plan.chance.uniform(6, 20), start_s, start_s + _TWO_MINUTES)
    plan.onset_s = times_s[1] + _TWO_MINUTES + plan.chance.uniform(0, 30)


def knocks(plan: Plan) -> None:
    """In two long spells. On a third of the days there is one more while learning."""
    plan.run(0, Operation(plan.machine.rpm))
    spells = [(plan.at(0.02, 0.1), plan.at(0.45, 0.55)), (plan.at(0.65, 0.7), plan.at(0.9, 1))]
    if plan.chance.random() < 1 / 3:
        spells.append((0.5 * plan.learned_s, 0.7 * plan.learned_s))
    for start_s, end_s in spells:
        plan.add_noise("knocks", plan.chance.uniform(20, 35), start_s, end_s)


def short_runs(plan: Plan) -> None:
    """Two minutes an hour, beside one neighbour that always runs and one that comes and goes.

    On half of the days it is so from the start, and the story begins after 48 measurements of
    the running machine and two runs at least. On the others it runs steadily while it is learned.
    """
    usual = Operation(plan.machine.rpm)
    continuous = plan.every_s == 1
    if plan.chance.random() < 1 / 2:
        plan.run(0, None)
        first_s = 20.0
        plan.learned_s = max(2, 48 * plan.every_s // _TWO_MINUTES) * _HOUR
        judged_s = plan.learned_s + first_s
    else:
        plan.run(0, usual)
        _stop(plan, plan.learned_s, usual)
        first_s = judged_s = plan.learned_s + _HOUR - _TWO_MINUTES
    plan.story_s = judged_s - plan.learned_s + (0 if continuous else 4 * _HOUR) + 300
    plan.onset_s = judged_s + (0 if continuous else _HOUR) + plan.chance.choice([0, 40])
    for start_s in np.arange(first_s, plan.end_s + 16 * _HOUR, _HOUR):
        start_s += plan.chance.random() - 8
        _start(plan, start_s, usual)
        _stop(plan, start_s + _TWO_MINUTES + len(_RUN_UP) * _RUN_UP_STEP_S, usual)
    plan.add_noise("neighbour", plan.chance.uniform(-20, -12))
    plan.add_noise("neighbour", plan.chance.uniform(-14, -6))
    fitful, now_s = plan.noises.pop(), 0.0
    while now_s < plan.starts_s[-1]:
        off_s, on_s = plan.chance.uniform(300, 1800, 2)
        plan.noises.append(replace(fitful, start_s=now_s + off_s, end_s=now_s + off_s + on_s))
        now_s += off_s + on_s


def running_in(plan: Plan) -> None:
    """It begins louder and brighter, and settles. A fault begins when it all but has."""
    settled_s = 2.5 * _HOUR if plan.every_s <= 10 else plan.end_s * plan.chance.uniform(0.6, 0.8)
    gain_db, tilt_db = plan.chance.uniform(5, 9), plan.chance.uniform(0, 4)
    for share in np.linspace(0, 1, 100):
        left = (1 - share) ** 1.5
        operation = Operation(plan.machine.rpm, gain_db * left, round(tilt_db * left * 2) / 2)
        plan.run(round(share * settled_s), operation)
    plan.story_s = max(plan.story_s, settled_s + 120 * plan.every_s - plan.learned_s)
    plan.onset_s = settled_s * plan.chance.uniform(0.9, 1)


def stops(plan: Plan) -> None:
    """Three, and on half of the days one more while learning. A fault begins with a start."""
    usual = Operation(plan.machine.rpm)
    plan.run(0, usual)
    plan.add_noise("neighbour", plan.chance.uniform(-40, -25))
    if plan.chance.random() < 1 / 2:
        stop_s, lasts_s = plan.learned_s * plan.chance.uniform([0.3, 0.05], [0.8, 0.1])
        _stop(plan, stop_s, usual)
        _start(plan, stop_s + lasts_s, usual)
        plan.learned_s += lasts_s + 10
    for turn in range(3):
        _stop(plan, plan.at(turn / 3 + 0.02, turn / 3 + 0.08), usual)
        _start(plan, plan.at(turn / 3 + 0.12, turn / 3 + 0.25), usual)
        if turn == 1:
            plan.onset_s = plan.starts_s[-1]


STORIES: dict[str, Callable[[Plan], None]] = {
    story.__name__.replace("_", "-"): story
    for story in (
        *(faster, slower, between, speed_ramps),
        *(new_load, load_cycles, load_ramps),
        *(wash_down, knocks, short_runs, running_in, stops),
    )
}


def _two_speeds(plan: Plan, *, up: bool) -> tuple[Operation, Operation]:
    """The learned speed and a new one. One is the usual speed, and the other real if it can be."""
    usual = plan.machine.rpm
    if others := [each.rpm for each in plan.machine.speeds if each.rpm != usual]:
        learned, new = sorted([usual, float(plan.chance.choice(others))], reverse=not up)
    else:
        learned, new = usual, usual * plan.chance.uniform(1.1, 1.4) ** (1 if up else -1)
    return Operation(learned), Operation(new)


def _two_loads(plan: Plan) -> tuple[Operation, Operation]:
    """Idle and loaded. Without a real record of another load, half of the loads are tilted."""
    usual = plan.machine.rpm
    if real := [each.rpm for each in plan.machine.loads]:
        rpm, tilt_db = plan.chance.choice(real), 0
    else:
        rpm, tilt_db = usual, plan.chance.choice([-3, 0, 0, 3])
    return Operation(usual), Operation(float(rpm), LOAD_DB, float(tilt_db), loaded=True)


def _change(plan: Plan, learned: Operation, new: Operation) -> None:
    """To the new operation, back for a while, and to the new one again."""
    plan.change_s = plan.at(0.03, 0.1)
    plan.run(plan.change_s, new)
    plan.run(plan.at(0.65, 0.7), learned)
    plan.run(plan.at(0.8, 0.85), new)


def _ramps(plan: Plan, learned: Operation, new: Operation) -> None:
    """There and back, again and again, with a rest at each end."""
    ramp_s = plan.chance.choice([60, 180, 600, 1800] if plan.every_s == 1 else [300, 900, 1800])
    rest_s = max(_TWO_MINUTES, 15 * plan.every_s)
    plan.run(0, learned)
    now_s = round(plan.at(0.02, 0.05))
    plan.change_s = now_s + ramp_s
    plan.onset_s = now_s + ramp_s * plan.chance.uniform(0.3, 1)
    plan.story_s = max(plan.story_s, plan.change_s + 2 * rest_s - plan.learned_s)
    way = [_part_way(learned, new, step / _RAMP_STEPS) for step in range(1, _RAMP_STEPS)]
    ways = cycle([[*way, new], [*reversed(way), learned]])
    while now_s < plan.horizon_s:
        for step, operation in enumerate(next(ways), 1):
            plan.run(now_s + round(ramp_s * step / _RAMP_STEPS), operation)
        now_s += ramp_s + rest_s


def _part_way(start: Operation, end: Operation, share: float) -> Operation:
    if end.loaded:  # a real load's record cannot be blended, and takes over halfway
        nearer = end if share >= 0.5 else start
        return replace(nearer, gain_db=end.gain_db * share, tilt_db=round(end.tilt_db * share))
    return Operation(start.rpm + (end.rpm - start.rpm) * share)


def _start(plan: Plan, time_s: float, usual: Operation) -> None:
    for step, share in enumerate((*_RUN_UP, 1)):
        plan.run(time_s + step * _RUN_UP_STEP_S, Operation(usual.rpm * share))


def _stop(plan: Plan, time_s: float, usual: Operation) -> None:
    for step, share in enumerate(reversed(_RUN_UP)):
        plan.run(time_s + step * _RUN_UP_STEP_S, Operation(usual.rpm * share))
    plan.run(time_s + len(_RUN_UP) * _RUN_UP_STEP_S, None)
