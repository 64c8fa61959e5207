"""The verdict on a signal's envelope spectra, with its reason and its evidence."""

from typing import Any, Literal

from pydantic import Field

from hi_inference.accounts import Account, Speed
from hi_inference.bearings import Orders
from hi_inference.combs import SURE_SIGMA, Comb, Line, Lines
from hi_inference.order_spectra import OrderSpectra
from hi_inference.parts import AS_DEEP, FAINT, NO_HARMONICS, Part, Suspect
from hi_inference.record import Record
from hi_inference.rivals import LEAST_ORDER, Rivals
from hi_inference.runs import Runs, runs_at
from hi_inference.shaft import Shaft
from hi_inference.signal import BEARING_RATE_HZ
from hi_inference.strikes import is_harmonic, is_plain, is_strike, lowest_hz, sidebands

Defect = Literal[Part, "unclear", "none"]

_LEAST_INNER_ORDER = 4.2  # of a bearing with seven elements
_STATED_ERROR = 0.01  # the standard error of a speed that nothing bears out
_RUNS_SIGMA = 4.2
_HINT_SIGMA = 2.0


class Diagnosis(Record):
    """The damaged part, and the evidence. `unclear` and `none` show the nearest candidate's.

    Attributes:
        reason: The verdict in one sentence.
        rpm: The mean speed that it goes by, at which all frequencies are given.
        likely_rpm: What the speed seems to be, if the one given seems wrong.
        expected_hz: The rate at which each part would strike.
        part: The part whose lines the evidence shows.
        suggested: The race that strikes suggest, where they fit no part that is known.
        score: How far the harmonics together stand above the noise, in standard deviations.
        band_hz: The band whose envelope shows them best.
        found_hz: The spacing of the harmonics, and `found_order` that over the speed.
        found_rpm: The speed that this spacing implies, if a part is named.
        sidebands: The lines beside the first harmonic, a shaft's or cage's turn away.
        knocks: Whether something strikes in step with the shaft, and nothing else does.
        ripe: Whether it stands, or more turns could well change it.
    """

    defect: Defect
    reason: str
    rpm: float | None = None
    likely_rpm: float | None = None
    expected_hz: dict[str, float] = {}
    part: Part | None = None
    suggested: Part | None = None
    score: float = 0
    band_hz: tuple[float, float] | None = None
    found_hz: float | None = None
    found_order: float | None = None
    found_rpm: float | None = None
    harmonics: tuple[Line, ...] = ()
    sidebands: tuple[Line, ...] = ()
    knocks: bool = Field(False, exclude=True)
    ripe: bool = Field(True, exclude=True)


def spoken(part: str) -> str:
    return part.replace("_", " ")


def diagnose_spectra(spectra: OrderSpectra, speed: Speed, orders: Orders | None) -> Diagnosis:
    """The verdict, for a bearing with these orders or for an unknown one."""
    lines = Lines(spectra)
    rivals, words = Rivals(lines, speed, orders), _Words(lines, orders, speed.hz)
    if not spectra.power.any():
        return words.unclear("The signal is flat. Check the sensor and the channel.")
    slowest_order = orders.bpfo if orders else 2 * LEAST_ORDER
    if (speed.hz or speed.high_hz) * slowest_order < lowest_hz(lines):
        return words.unclear("Too few turns. Check that the speed is in rpm, or measure longer.")
    if (own := rivals.own) and own.case and "inner_race" not in own.case.combs:
        return words.unclear("The sample rate is too low for this speed.")
    if (best := rivals.best()) is None:
        return words.no_speed(rivals.strikes)
    if best is not own and not speed.allows(best.hz):
        if best.named and rivals.is_neighbour(best):
            return words.neighbour(best.hz, best.named)
        return words.wrong_speed(best, quiet=not (rivals.strikes or best.suspect))
    words = _Words(lines, orders, best.hz)
    if best.named:
        return words.named(best.named)
    # Where the speed is borne out, a smooth beat is the drive's or a neighbour's.
    shaft = best.shaft or rivals.knocking(best.hz) or Shaft(best.hz)
    strays = rivals.strays(shaft)
    strays = [comb for comb in strays if not best.shaft or is_strike(comb, 1.5) or is_plain(comb)]
    if strays and not (best.suspect and best.suspect.depth >= AS_DEEP * strays[0].depth):
        return _stray(words, best, strays)
    found = _without_a_line(words, best, spectra, orders)
    if found.defect == "none" and rivals.knocking(best.hz):
        reason = "Something knocks in step with the shaft, which no part of a bearing does."
        return found.model_copy(update={"reason": reason, "knocks": True})
    return found


def _stray(words: "_Words", account: Account, strays: list[Comb]) -> Diagnosis:
    first = strays[0]
    as_deep = (c for c in strays if c.depth >= AS_DEEP * first.depth or c.could_be(first.hz))
    if (comb := next(filter(is_plain, as_deep), None)) is None:
        return words.stray(first, sure=False)
    shaft = account.shaft or Shaft(account.hz, _STATED_ERROR * account.hz)
    return words.stray(comb, sure=not is_harmonic(comb, shaft))


def _without_a_line(
    words: "_Words", account: Account, spectra: OrderSpectra, orders: Orders | None
) -> Diagnosis:
    """No comb proves a part damaged, but a ball may yet strike in runs."""
    suspect, runs = account.suspect, None
    if orders and account.shaft and (suspect is None or suspect.part in ("ball", "cage")):
        runs = runs_at(spectra.stretches, orders.lines_hz(60 * account.hz)["ball"])
    if runs and runs.sigma >= _RUNS_SIGMA:
        own_beat = suspect and suspect.part == "ball" and suspect.doubt in (NO_HARMONICS, FAINT)
        if own_beat or not runs.locked:
            return words.runs(runs)
    if suspect:
        return words.doubted(suspect)
    if spectra.bands_hz[0][1] < BEARING_RATE_HZ / 2:
        return words.too_slow()
    return words.no_defect(account, ripe=runs is None or runs.sigma < _HINT_SIGMA)


class _Words:
    """Each kind of verdict, at one speed."""

    def __init__(self, lines: Lines, orders: Orders | None, hz: float | None) -> None:
        self._lines, self._hz = lines, hz or 0
        self._expected = orders.lines_hz(60 * hz) if orders and hz else {}

    def named(self, suspect: Suspect) -> Diagnosis:
        reason = f"The {spoken(suspect.part)}'s line and its harmonics stand out."
        if suspect.shown != suspect.part:
            reason = "What the cage carries beats against both races, as a damaged element does."
        found_rpm = round(60 * self._hz * suspect.comb.hz / self._expected[suspect.shown], 1)
        return self._verdict(suspect.part, reason, found_rpm=found_rpm, **self._of(suspect))

    def runs(self, runs: Runs) -> Diagnosis:
        return self._verdict(
            "ball",
            f"Strikes come in runs: {runs.gaps} follow another after half a spin of an element.",
            part="ball",
            found_rpm=round(60 * self._hz, 1),
            **self._found(runs.band, runs.hz, runs.sigma),
        )

    def doubted(self, suspect: Suspect) -> Diagnosis:
        reason = f"The {spoken(suspect.part)}'s line stands out, but {suspect.doubt}."
        return self.unclear(reason, **self._of(suspect))

    def stray(self, comb: Comb, *, sure: bool) -> Diagnosis:
        """Something that fits no part. If `sure`, it strikes, and not in step with the shaft."""
        order, beside = comb.hz / self._hz, sidebands(self._lines, comb, self._hz)
        fields = self._found(comb.band, comb.hz, comb.sigma)
        fields |= {"harmonics": comb.harmonics(), "sidebands": beside}
        rate = f"{comb.hz:.1f} Hz, {order:.2f} times a turn"
        reason = f"Something beats at {rate}."
        if sure:
            carried = sum(line.depth for line in beside if line.sigma >= SURE_SIGMA)
            inner = order >= _LEAST_INNER_ORDER and carried >= comb.depths[0] / 2
            fields["suggested"] = race = "inner_race" if inner else "outer_race"
            reason = (
                f"Impacts come at {rate}, not in step with the shaft. They "
                f"{'swell once a turn' if inner else 'are like those of a fixed defect'}, "
                f"which suggests an {spoken(race)}."
            )
        if self._expected:
            reason += " That fits no part of this bearing. Check the speed and the bearing."
        else:
            reason += " Give the bearing to have the part named."
        return self.unclear(reason, **fields)

    def wrong_speed(self, likely: Account, *, quiet: bool) -> Diagnosis:
        rpm = 60 * likely.hz
        reason = f"The speed seems to be {rpm:.0f} rpm"
        reason += f", not {60 * self._hz:.0f}." if self._hz else ", outside the range."
        fields: dict[str, Any] = {"likely_rpm": round(rpm, 1)}
        if quiet:
            return self._verdict("none", f"Nothing strikes, at any speed. {reason}", **fields)
        if likely.named:
            fields["suggested"] = likely.named.part
            reason += (
                f" At that speed the lines are those of a damaged {spoken(likely.named.part)}."
            )
        return self.unclear(reason, **fields)

    def neighbour(self, hz: float, suspect: Suspect) -> Diagnosis:
        return self._verdict(
            "unclear",
            f"The lines are those of a damaged {spoken(suspect.part)} on another shaft, which "
            f"turns at {60 * hz:.0f} rpm. Measure at its bearings.",
            **self._found(suspect.comb.band, suspect.comb.hz, suspect.comb.sigma),
        )

    def too_slow(self) -> Diagnosis:
        reason = "No part's lines show, but at a rate under 10 kHz most damage would not."
        return self._verdict("unclear", reason)

    def no_speed(self, strikes: list[Comb]) -> Diagnosis:
        reason = "The signal does not show the speed. State it, or add a tachometer."
        heard = f"Something beats at {strikes[0].hz:.1f} Hz. " if strikes else ""
        return self.unclear(heard + reason)

    def no_defect(self, account: Account, *, ripe: bool) -> Diagnosis:
        if account.case is None:
            return self._verdict("none", "No regular impacts come out of step with the shaft.")
        reason = "No part's lines are deeper than a healthy bearing's."
        return self._verdict("none", reason, ripe=ripe, **self._of(account.case.nearest()))

    def unclear(self, reason: str, **fields: Any) -> Diagnosis:
        return self._verdict("unclear", reason, ripe="suggested" in fields, **fields)

    def _verdict(self, defect: Defect, reason: str, **fields: Any) -> Diagnosis:
        expected_hz = {part: round(hz, 2) for part, hz in self._expected.items()}
        rpm = round(60 * self._hz, 2) or None
        return Diagnosis(defect=defect, reason=reason, rpm=rpm, expected_hz=expected_hz, **fields)

    def _of(self, suspect: Suspect) -> dict[str, Any]:
        comb = suspect.comb
        lines = {"harmonics": comb.harmonics(), "sidebands": suspect.sidebands}
        return {"part": suspect.shown, **lines, **self._found(comb.band, comb.hz, comb.sigma)}

    def _found(self, band: int, hz: float, sigma: float) -> dict[str, Any]:
        return {
            "score": round(sigma, 1),
            "band_hz": self._lines.spectra.bands_hz[band],
            "found_hz": round(hz, 2),
            "found_order": round(hz / self._hz, 3),
        }
