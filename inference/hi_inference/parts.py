"""The rules that name a damaged part from the combs in the envelope spectra, at one speed."""

from dataclasses import dataclass
from typing import Literal

from hi_inference.bearings import Orders
from hi_inference.combs import SEEN_SIGMA, SURE_SIGMA, Comb, Line, Lines
from hi_inference.envelope import WHOLE
from hi_inference.shaft import Shaft
from hi_inference.strikes import (
    RACE_DEPTH,
    SLIP,
    WHOLE_DEPTH,
    could_be_shaft,
    is_deep,
    is_mains,
    is_plain,
    lowest_hz,
    sidebands,
)

Part = Literal["outer_race", "inner_race", "ball", "cage"]
PARTS: tuple[Part, ...] = ("outer_race", "inner_race", "ball", "cage")

TOLERANCE = 0.045
"""How far from its place a part's line is sought: 3% for a stated speed, and the rest for slip."""

NO_HARMONICS, FAINT = "it has no clear harmonics", "a healthy bearing's can be as deep"
"""The doubts that runs of strikes dispel."""

AS_DEEP = 0.7
"""A comb that reaches this share of another's depth is its equal."""

_CARRIED_DEPTH = 0.075


@dataclass(frozen=True)
class Suspect:
    """A part that may be damaged.

    Attributes:
        shown: The part whose lines `comb` holds.
        sidebands: The lines beside the first harmonic, a shaft's or cage's turn away.
        misfit: The share by which it lies from its place, if the shaft's speed is known.
        carrier: The lines of the cage or shaft that carries the part through the load.
        doubt: Why it is not proved; empty if it is.
    """

    part: Part
    shown: Part
    comb: Comb
    sidebands: tuple[Line, ...]
    doubt: str = ""
    misfit: float = 0
    carrier: tuple[Line, ...] = ()

    @property
    def depth(self) -> float:
        # A striking cage's comb holds the outer race's, and so goes first if no tooth is missing.
        return 3 * min(self.comb.depths) if self.part == "cage" else self.comb.depth


class PartCombs:
    """Each part's best combs at one speed.

    Args:
        shaft: The shaft's own speed near `hz`, where a tachometer or its lines give it.
    """

    def __init__(self, lines: Lines, orders: Orders, hz: float, shaft: Shaft | None) -> None:
        self._lines, self._orders, self._shaft = lines, orders, shaft
        self.hz = shaft.hz if shaft else hz
        self._expected = orders.lines_hz(60 * self.hz)
        highest_hz = (lines.depth.shape[1] - 2) * lines.spectra.step_hz / (2 + 2 * TOLERANCE)
        self.combs = {
            part: lines.combs(self._expected[part], TOLERANCE)
            for part in PARTS
            if lowest_hz(lines) <= self._expected[part] <= highest_hz
        }

    def nearest(self) -> Suspect:
        """The clearest comb, however shallow."""
        every = ((part, comb) for part, combs in self.combs.items() for comb in combs)
        return self._suspect(*max(every, key=lambda each: each[1].sigma))

    def suspect(self, deepest: float) -> Suspect | None:
        """The deepest comb that is deep enough, or one as deep that leaves no doubt.

        Args:
            deepest: The depth of the deepest comb that is not the shaft's, wherever it lies.
        """
        deep = [
            self._suspect(part, comb, self._doubt(part, comb, deepest))
            for part, combs in self.combs.items()
            for comb in combs
            if is_deep(comb, part) and not self._is_shaft(part, comb)
        ]
        deep = sorted(deep, key=lambda each: self._rank(each, deep), reverse=True)
        if all(each.part in ("ball", "cage") for each in deep) and (cage := self._carried()):
            comb = next((each.comb for each in deep if each.part == "ball"), None)
            return self._suspect("ball", comb) if comb else Suspect("ball", "cage", cage, ())
        as_deep = (each for each in deep if each.depth >= AS_DEEP * deep[0].depth)
        sure = (each for each in as_deep if not (each.doubt or self._is_beside(each, deep[0])))
        return next(sure, deep[0]) if deep else None

    def _is_beside(self, suspect: Suspect, other: Suspect) -> bool:
        """Whether its line is a sideband of another's, a turn or two of the shaft away."""
        apart = abs(suspect.comb.hz - other.comb.hz) / self.hz
        return round(apart) in (1, 2) and abs(apart - round(apart)) < SLIP

    def _suspect(self, part: Part, comb: Comb, doubt: str = "") -> Suspect:
        """A defect passes through the load once a turn of whatever carries it, or the load."""
        carrier_hz = self._expected["cage"] if part == "ball" else self.hz
        if part == "ball" or not self._shaft:
            carrier_hz *= comb.hz / self._expected[part]
        beside = () if part == "cage" else sidebands(self._lines, comb, carrier_hz)
        turn_hz = carrier_hz / self._orders.ftf
        cage_hz = carrier_hz, 2 * carrier_hz, turn_hz - carrier_hz
        own_hz = {"ball": cage_hz, "inner_race": cage_hz[:1]}.get(part, ())
        carrier = tuple(self._lines.at(comb.band, hz) for hz in own_hz)
        misfit = max(0, self._misfit(part, comb)) if self._shaft else 0
        return Suspect(part, part, comb, beside, doubt, misfit, carrier)

    def _rank(self, suspect: Suspect, all_deep: list[Suspect]) -> tuple[float, ...]:
        """Depth decides; between two parts that claim one line, sidebands, then nearness."""
        beside = sum(line.depth for line in suspect.sidebands if line.sigma > SEEN_SIGMA)
        same = (each for each in all_deep if abs(each.comb.hz / suspect.comb.hz - 1) < SLIP / 2)
        depth = max(each.depth for each in same)
        best = max(each.depth for each in all_deep if each.part == suspect.part)
        return depth, suspect.depth == best, beside, -self._misfit(suspect.part, suspect.comb)

    def _misfit(self, part: Part, comb: Comb) -> float:
        """The share by which a comb lies from its place, beyond what is known of either."""
        error = comb.error_hz / comb.hz + (self._shaft.error_hz / self.hz if self._shaft else 0)
        return abs(comb.hz / self._expected[part] - 1) - error

    def _doubt(self, part: Part, comb: Comb, deepest: float) -> str:
        if is_mains(comb):
            return "it could also come from the mains"
        if could_be_shaft(self._lines, comb, self._shaft or Shaft(self.hz)):
            return "it could also come from the shaft"
        if comb.sigma < SURE_SIGMA or max(comb.sigmas[1:]) < SEEN_SIGMA:
            return NO_HARMONICS
        if part == "cage" and min(comb.sigmas) < SEEN_SIGMA:
            return "it lacks the harmonics of a strike"
        for hz in comb.slower_hz():
            # An element also shows its spin and the cage's turn. The shaft is ruled out above.
            spin = part == "ball" and (hz > comb.hz / 2.5 or hz < 2.2 * self._expected["cage"])
            if not spin and not (self._shaft and abs(hz / self.hz - 1) < TOLERANCE):
                return f"it is one of the harmonics of something that beats at {hz:.1f} Hz"
        # A striking cage's own harmonics can pass for the shaft's.
        loose = (
            self._shaft
            and part != "cage"
            and self._misfit(part, comb) > SLIP * (1 + (part == "ball") / 2)
        )
        if not self._shaft and part != "cage" and comb.depth < AS_DEEP * deepest:
            return "something else beats deeper, and nothing bears out the speed"
        if loose and not (is_plain(comb) and comb.depth >= AS_DEEP * deepest):
            return f"it does not fit the shaft's {60 * self.hz:.0f} rpm"
        least = RACE_DEPTH / WHOLE_DEPTH["ball"] if comb.band == WHOLE else 1
        return FAINT if part == "ball" and not is_deep(comb, part, least) else ""

    def _is_shaft(self, part: Part, comb: Comb) -> bool:
        """Whether the comb is the shaft's, and can be told from where the part's would lie."""
        if not self._shaft or not could_be_shaft(self._lines, comb, self._shaft):
            return False
        order = self._expected[part] / self.hz
        return not comb.could_be(self._expected[part], order * self._shaft.error_hz)

    def _carried(self) -> Comb | None:
        """The cage's comb, if its band also beats as the inner ring overtakes the cage."""
        for cage in self.combs.get("cage", ()):
            if (
                cage.sigmas[0] >= SEEN_SIGMA
                and cage.sigma >= SURE_SIGMA
                and cage.depth >= RACE_DEPTH
            ):
                turn_hz = self.hz if self._shaft else cage.hz / self._orders.ftf
                line = self._lines.at(cage.band, turn_hz - cage.hz)
                if line.sigma >= SURE_SIGMA and line.depth >= _CARRIED_DEPTH:
                    return cage
        return None
