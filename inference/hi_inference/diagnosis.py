"""Name the damaged part from the combs in a signal's envelope spectra."""

import math
from functools import cached_property
from typing import Literal

from hi_inference.bearings import Orders
from hi_inference.combs import HARMONICS, Comb, Line, Lines
from hi_inference.envelope import PADDING, WHOLE, EnvelopePlot, EnvelopeSpectra, envelope_spectra
from hi_inference.errors import InferenceError
from hi_inference.record import Record
from hi_inference.signal import Signal

Defect = Literal["outer_race", "inner_race", "ball", "cage", "unclear", "none"]
PARTS: tuple[Defect, ...] = ("outer_race", "inner_race", "ball", "cage")

LEAST_RPM = 1

_PIECE_TURNS = 32
_SPEED_ERROR = 0.04  # 3% in the stated speed, and 1% of slip
_SLIP = 0.02  # against a shaft speed that the signal itself shows
_SEEN_SIGMA = 3.0
_SURE_SIGMA = 5.0
# Sound bearings show their lines too, so a comb must be deep as well as sure: in the whole
# spectrum, or much deeper in a narrow band, where it may carry little of the vibration.
_WHOLE_DEPTH = {"outer_race": 0.1, "inner_race": 0.1, "ball": 0.075, "cage": 0.15}
_BAND_DEPTH = 0.2
_CARRIED_DEPTH = 0.1
_MIN_STRIKES = 5  # fewer cannot be told from a change of level
_MAINS_HZ = tuple(hz * number for hz in (50, 60) for number in (1, 2, 3, 4, 6, 8))


class Diagnosis(Record):
    """The damaged part, and the evidence. `unclear` and `none` show the nearest candidate's.

    Attributes:
        reason: The verdict in one sentence.
        expected_hz: The rate at which each part would strike at the stated speed.
        part: The part whose lines the evidence shows.
        score: How far the harmonics together stand above the noise, in standard deviations.
        band_hz: The band whose envelope shows them best.
        found_hz: The spacing of the harmonics.
        found_rpm: The speed that this spacing implies, if a part is named.
        sidebands: The lines beside the first harmonic, a shaft's or cage's turn away.
    """

    defect: Defect
    reason: str
    expected_hz: dict[str, float]
    part: Defect | None = None
    score: float = 0
    band_hz: tuple[float, float] | None = None
    found_hz: float | None = None
    found_rpm: float | None = None
    harmonics: tuple[Line, ...] = ()
    sidebands: tuple[Line, ...] = ()


def diagnose(signal: Signal, rpm: float, orders: Orders) -> Diagnosis:
    """Name the damaged part of a bearing whose shaft turns within 3% of `rpm`."""
    return diagnose_spectra(spectra_for(signal, rpm, orders), rpm, orders)


def piece_count(duration_s: float, rpm: float) -> int:
    """How many pieces a signal is averaged over. They are short, so that the speed may wander."""
    if not LEAST_RPM <= rpm <= 200_000:
        raise InferenceError(f"A speed of {rpm:g} rpm cannot be used. Give 1 to 200,000 rpm.")
    return max(1, int(duration_s * rpm / 60 / _PIECE_TURNS))


def spectra_for(signal: Signal, rpm: float, orders: Orders) -> EnvelopeSpectra:
    """The envelope spectra, as long and as fine as this bearing's lines need them."""
    pieces = piece_count(signal.duration_s, rpm)
    top_hz = HARMONICS * (1 + 2 * _SPEED_ERROR) * max(orders.lines_hz(rpm).values())
    # A few turns hold too few points to find the noise between the lines.
    return envelope_spectra(signal, max(top_hz, 64 / signal.duration_s), pieces)


def diagnose_spectra(spectra: EnvelopeSpectra, rpm: float, orders: Orders) -> Diagnosis:
    """The verdict on spectra from `spectra_for`, which may be a sum of many."""
    return _Case(spectra, rpm, orders).diagnosis()


def envelope_plot(signal: Signal, rpm: float, orders: Orders) -> EnvelopePlot:
    """The envelope spectrum of the most telling band, in at most 1,000 points."""
    spectra = spectra_for(signal, rpm, orders)
    band_hz = diagnose_spectra(spectra, rpm, orders).band_hz
    return spectra.plot(spectra.bands_hz.index(band_hz) if band_hz else WHOLE)


class _Case:
    """Each part's best combs, and the rules that they must pass."""

    def __init__(self, spectra: EnvelopeSpectra, rpm: float, orders: Orders) -> None:
        self._rpm, self._orders = rpm, orders
        self._lines = Lines(spectra)
        self._expected = orders.lines_hz(rpm)
        self._lowest_hz = _MIN_STRIKES * PADDING * spectra.step_hz
        highest_hz = (spectra.power.shape[1] - 2) * spectra.step_hz / (2 + 2 * _SPEED_ERROR)
        self._combs = {
            part: self._lines.combs(self._expected[part], _SPEED_ERROR)
            for part in PARTS
            if self._lowest_hz <= self._expected[part] <= highest_hz
        }

    def diagnosis(self) -> Diagnosis:
        if not self._lines.spectra.power.any():
            return self._verdict("unclear", "The signal is flat. Check the sensor and the channel.")
        if self._expected["outer_race"] < self._lowest_hz:
            return self._verdict("unclear", "Too few turns of the shaft. Measure for longer.")
        if "inner_race" not in self._combs:
            return self._verdict("unclear", "The sample rate is too low for this speed.")
        every = [(part, comb) for part, combs in self._combs.items() for comb in combs]
        deep = [one for one in every if _is_deep(*one) and not self._is_shaft(*one)]
        deep.sort(key=lambda suspect: self._rank(*suspect), reverse=True)
        if all(part in ("ball", "cage") for part, _ in deep) and (carried := self._carried()):
            evidence = next((one for one in deep if one[0] == "ball"), ("cage", carried))
            reason = "What the cage carries beats against both races, as a damaged element does."
            return self._verdict("ball", reason, *evidence)
        if deep:
            return self._judged(deep)
        if stray := self._stray():
            reason = f"Something beats at {stray.hz:.1f} Hz, which fits no part."
            return self._verdict("unclear", f"{reason} Check the speed and the bearing.")
        nearest = max(every, key=lambda suspect: suspect[1].sigma)
        return self._verdict("none", "No part's lines are deeper than a sound bearing's.", *nearest)

    def _judged(self, deep: list[tuple[Defect, Comb]]) -> Diagnosis:
        """The verdict on the deepest comb, or on one nearly as deep that leaves no doubt."""
        least = 0.7 * self._rank(*deep[0])[0]
        sure = (one for one in deep if self._rank(*one)[0] >= least and not self._doubt(*one))
        part, comb = next(sure, deep[0])
        line = f"The {part.replace('_', ' ')}'s line"
        if doubt := self._doubt(part, comb):
            return self._verdict("unclear", f"{line} stands out, but {doubt}.", part, comb)
        return self._verdict(part, f"{line} and its harmonics stand out.", part, comb)

    def _rank(self, part: Defect, comb: Comb) -> tuple[float, float, float]:
        """Depth decides; between two parts that claim one line, sidebands, then nearness."""
        # A striking cage's comb holds the outer race's, and so goes first if no tooth is missing.
        depth = 3 * min(comb.depths) if part == "cage" else math.hypot(*comb.depths)
        beside = sum(line.depth for line in self._sidebands(part, comb) if line.sigma > _SEEN_SIGMA)
        return depth, beside, -abs(comb.hz / self._expected[part] - 1)

    def _doubt(self, part: Defect, comb: Comb) -> str:
        """Why a deep comb does not prove the part damaged; empty if it does."""
        if comb.sigma < _SURE_SIGMA or max(comb.sigmas[1:]) < _SEEN_SIGMA:
            return "it has no clear harmonics"
        if part == "cage" and min(comb.sigmas) < _SEEN_SIGMA:
            return "it lacks the harmonics of a strike"
        if source := self._other_source(comb):
            return f"it could also come from the {source}"
        for hz in comb.slower_hz():
            # An element also shows its spin, and a shaft that shows has been ruled out above.
            spin = part == "ball" and hz > comb.hz / 2.5
            if not spin and not (self._shaft and abs(hz / self._shaft.hz - 1) < _SLIP):
                return f"it is one of the harmonics of something that beats at {hz:.1f} Hz"
        # A striking cage's own harmonics can pass for the shaft's.
        if part != "cage" and (shaft := self._shaft):
            misfit = abs(comb.hz / self._orders.lines_hz(60 * shaft.hz)[part] - 1)
            if misfit > _SLIP + shaft.error_hz / shaft.hz + comb.error_hz / comb.hz:
                return f"it does not fit the {60 * shaft.hz:.0f} rpm that the shaft's line shows"
        return ""

    def _other_source(self, comb: Comb) -> str:
        hz, error_hz = (
            (self._shaft.hz, self._shaft.error_hz) if self._shaft else (self._rpm / 60, 0)
        )
        number = round(comb.hz / hz)
        if comb.could_be(number * hz, number * error_hz):
            return "shaft"
        # A comb at the edge of the search is pulled inwards by a fraction of a point.
        pull_hz = self._lines.spectra.step_hz / 4
        return "mains" if any(comb.could_be(hz, pull_hz) for hz in _MAINS_HZ) else ""

    def _is_shaft(self, part: Defect, comb: Comb) -> bool:
        """Whether the comb is the shaft's, and can be told from where the part's would lie."""
        if not self._shaft or self._other_source(comb) != "shaft":
            return False
        order = self._orders.lines_hz(60)[part]
        return not comb.could_be(order * self._shaft.hz, order * self._shaft.error_hz)

    @cached_property
    def _shaft(self) -> Comb | None:
        """The shaft's own lines, where the envelope shows them."""
        if self._rpm / 60 < self._lowest_hz:
            return None
        combs = self._lines.combs(self._rpm / 60, _SPEED_ERROR, harmonics=2)
        shaft = max(combs, key=lambda comb: comb.sigma)
        return shaft if shaft.sigma >= _SURE_SIGMA - 1 else None

    def _stray(self) -> Comb | None:
        """A deep line that no part, nor the shaft or the mains, explains."""
        line = self._lines.deepest(self._lowest_hz)
        deep = line.depths[0] - 3 * line.depth_error >= _BAND_DEPTH and line.sigma > _SURE_SIGMA
        return line if deep and not self._other_source(line) else None

    def _carried(self) -> Comb | None:
        """The cage's comb, if its band also beats as the inner ring overtakes the cage."""
        for cage in self._combs.get("cage", ()):
            if cage.sigmas[0] >= _SURE_SIGMA and cage.depths[0] >= _CARRIED_DEPTH:
                turn_hz = self._shaft.hz if self._shaft else cage.hz / self._orders.ftf
                line = self._lines.at(cage.band, turn_hz - cage.hz)
                if line.sigma >= _SURE_SIGMA and line.depth >= _CARRIED_DEPTH:
                    return cage
        return None

    def _sidebands(self, part: Defect, comb: Comb) -> tuple[Line, ...]:
        """A moving defect passes through the load once a turn of whatever carries it."""
        carrier_hz = {"inner_race": self._rpm / 60, "ball": self._expected["cage"]}.get(part)
        if carrier_hz is None:
            return ()
        apart = carrier_hz / self._expected[part]
        return tuple(self._lines.at(comb.band, comb.hz * (1 + n * apart)) for n in (-2, -1, 1, 2))

    def _verdict(
        self, defect: Defect, reason: str, part: Defect | None = None, comb: Comb | None = None
    ) -> Diagnosis:
        expected_hz = {name: round(hz, 2) for name, hz in self._expected.items()}
        if not part or not comb:
            return Diagnosis(defect=defect, reason=reason, expected_hz=expected_hz)
        found_rpm = round(self._rpm * comb.hz / self._expected[part], 1)
        return Diagnosis(
            defect=defect,
            reason=reason,
            expected_hz=expected_hz,
            part=part,
            score=round(comb.sigma, 1),
            band_hz=self._lines.spectra.bands_hz[comb.band],
            found_hz=round(comb.hz, 2),
            found_rpm=found_rpm if defect in PARTS else None,
            harmonics=comb.harmonics(),
            sidebands=self._sidebands(part, comb),
        )


def _is_deep(part: Defect, comb: Comb) -> bool:
    first, *overtones = comb.depths
    if comb.sigmas[0] < _SEEN_SIGMA or max(comb.sigmas[0], comb.sigma) < _SURE_SIGMA:
        return False
    if comb.is_skirt():
        return False
    if part == "ball":  # an element's spin wanders
        first = max(first, comb.smeared_depth(_SLIP))
    overtones = [min(depth, 1.5 * first) for depth in overtones]
    if comb.band == WHOLE:
        return math.hypot(first, *overtones) - comb.depth_error >= _WHOLE_DEPTH[part]
    # Elements that merely pass swell a band smoothly; it takes a strike to make overtones.
    return max(first / 2, math.hypot(*overtones)) - comb.depth_error >= _BAND_DEPTH
