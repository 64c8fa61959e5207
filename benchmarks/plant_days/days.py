"""The seeded list of plant days, and which of them are set aside.

Nothing may be tuned on a day that is set aside. Those are the days of the rig HIT, those that may
use UESTC's records at 1000 or 1400 rpm, and a third of the others. Any change to the order in
which this module draws its random numbers changes the split.
"""

from collections.abc import Iterable, Iterator
from itertools import cycle
from pathlib import Path
from typing import TypeVar

import numpy as np

from benchmarks.plant_days.day import ALWAYS, AT_A_NEW_SPEED, UNDER_LOAD, Day, Fault
from benchmarks.plant_days.machines import Machine, machines
from benchmarks.plant_days.stories import STORIES

LEVELS_DB = (-3, -3, -3, -3, -3, 0, 0, 0, 3, 3, 6, 12)
FAINT_LEVELS_DB = (-6, -9, -12, -15, -18)
_SEED = 2026
_FAULTY_SHARE = 0.6
_SET_ASIDE = ("HIT", "UESTC, all speeds")
# The days of each story. It has a fifth continuous one, of each of these kinds in turn.
_CONTINUOUS = ("HIT", "UESTC", "CWRU", "IMS")
_FIFTH = ("UESTC, all speeds", "CWRU", "UESTC, all speeds", "UESTC", "UESTC, all speeds", "IMS")
_BURSTS = (*_SET_ASIDE, "IMS") * 2 + ("UESTC", "CWRU", "FEMTO") * 3
_FAINT = (*_SET_ASIDE, "UESTC", "CWRU", "IMS", "FEMTO") * 3
_MODES = {
    **dict.fromkeys(("faster", "slower", "between", "speed-ramps"), AT_A_NEW_SPEED),
    **dict.fromkeys(("new-load", "load-cycles", "load-ramps"), UNDER_LOAD),
}
# Bursts further apart would hardly hear these stories.
_INTERVALS_S = {"short-runs": (30,), "speed-ramps": (30, 60), "load-ramps": (30, 60)}
_FEMTO_INTERVAL_S = 10

T = TypeVar("T")


def days(data: Path) -> list[Day]:
    """Twenty for each story: five continuous and fifteen in bursts, and 60% of each faulty."""
    draw, found = _Draw(data, _SEED), []
    for story, fifth in zip(STORIES, cycle(_FIFTH)):
        intervals_s = draw.in_turn(_INTERVALS_S.get(story, (30, 60, 600)))
        modes = draw.in_turn([ALWAYS, *[_MODES.get(story, ALWAYS)] * 2])
        for kinds, bursts in (((*_CONTINUOUS, fifth), False), (_BURSTS, True)):
            faulty = draw.some(range(len(kinds)), _FAULTY_SHARE)
            for at, (kind, aside) in enumerate(zip(kinds, draw.split(kinds), strict=True)):
                machine = next(draw.machines[kind])
                every_s = _interval_s(machine, next(intervals_s)) if bursts else 1
                fault = None
                if at in faulty:
                    fault = draw.fault(kind, machine, next(draw.levels_db), next(modes))
                name = _name(f"{len(found):03}", machine, story, every_s)
                found.append(Day(name, story, machine, every_s, draw.seed(), aside, fault))
    return found


def faint_days(data: Path) -> list[Day]:
    """Eighteen faults, each at every one of `FAINT_LEVELS_DB`, on a machine that stops at times.

    The days of one fault differ in nothing but its level.
    """
    draw, found = _Draw(data, _SEED + 1), []
    for kind, aside in zip(_FAINT, draw.split(_FAINT), strict=True):
        machine, seed = next(draw.machines[kind]), draw.seed()
        every_s = _interval_s(machine, 60)
        first = draw.fault(kind, machine, 0, ALWAYS)
        for level_db in FAINT_LEVELS_DB:
            fault = Fault(first.record, first.defect, level_db, ALWAYS)
            name = _name(f"faint{len(found):02}", machine, "stops", every_s)
            found.append(Day(name, "stops", machine, every_s, seed, aside, fault))
    return found


def _interval_s(machine: Machine, wanted_s: int) -> int:
    return _FEMTO_INTERVAL_S if machine.rig == "FEMTO" else wanted_s


def _name(number: str, machine: Machine, story: str, every_s: int) -> str:
    capture = "continuous" if every_s == 1 else f"burst{every_s}s"
    return f"{number}_{machine.rig.lower()}_{story}_{capture}"


class _Draw:
    """Seeded choices. Most go through all that there is in turn, so that nothing is left out."""

    def __init__(self, data: Path, seed: int) -> None:
        self._chance = np.random.default_rng(seed)
        self._turns: dict[object, Iterator[str]] = {}
        self.machines = {kind: self.in_turn(each) for kind, each in machines(data).items()}
        self.levels_db = self.in_turn(LEVELS_DB)

    def seed(self) -> int:
        return int(self._chance.integers(2**31))

    def in_turn(self, choices: Iterable[T]) -> Iterator[T]:
        """Without end, in a new order each time round."""
        listed = list(choices)
        while True:
            yield from (listed[at] for at in self._chance.permutation(len(listed)))

    def some(self, numbers: Iterable[int], share: float) -> set[int]:
        shuffled = self._chance.permutation(list(numbers)).tolist()
        return set(shuffled[: round(share * len(shuffled))])

    def split(self, kinds: tuple[str, ...]) -> list[bool]:
        """Whether each is set aside."""
        third = self.some((at for at, kind in enumerate(kinds) if kind not in _SET_ASIDE), 1 / 3)
        return [kind in _SET_ASIDE or at in third for at, kind in enumerate(kinds)]

    def fault(self, kind: str, machine: Machine, level_db: float, mode: str) -> Fault:
        """Each damaged part comes equally often, however many records it has."""
        defect = self._next(kind, {each.defect for each in machine.faults})
        label = self._next(kind, {each.label for each in machine.faults if each.defect == defect})
        return Fault(label, defect, level_db, mode)

    def _next(self, kind: str, names: set[str]) -> str:
        ordered = sorted(names)
        return next(self._turns.setdefault((kind, *ordered), self.in_turn(ordered)))
