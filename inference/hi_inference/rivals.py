"""Check a speed against every other at which the same strikes would make sense.

A line's rate names a part only together with the speed: an outer race at 900 rpm strikes as often
as an inner race at 600. The shaft's own lines and the strikes' sidebands tell them apart.
"""

from dataclasses import replace
from functools import cached_property

from hi_inference.accounts import HEARD, UNSUPPORTED, Account, Speed, account_of
from hi_inference.bearings import Orders
from hi_inference.combs import Comb, Lines
from hi_inference.order_spectra import PADDING
from hi_inference.parts import AS_DEEP, TOLERANCE, PartCombs
from hi_inference.shaft import Shaft, ShaftLines
from hi_inference.strikes import (
    RACE_DEPTH,
    SLIP,
    could_be_shaft,
    is_deep,
    is_harmonic,
    is_mains,
    is_plain,
    is_strike,
    lowest_hz,
)

LEAST_ORDER = 1.5
"""No race is struck less often in a turn."""

_FAR = 2.2  # the most that a speed is thought to be wrong by, as a factor
_MISCOUNTED = 6.5  # and a tachometer's, whose pulses a turn may be misstated
_STATED = 2.0  # what being stated is worth beside that score
_LEAST_TURNS = 5  # in a shorter burst, a slower shaft's lines and sidebands run together
_UNLIKELY = 0.3  # a defect that moves through the load seldom lacks sidebands


class Rivals:
    """The accounts that can be given of one signal's lines."""

    def __init__(self, lines: Lines, speed: Speed, orders: Orders | None) -> None:
        self._lines, self._speed, self._orders = lines, speed, orders
        self._heard = ShaftLines([lines])
        far = _MISCOUNTED if speed.counted else _FAR
        self._wide_hz = speed.low_hz / far, speed.high_hz * far

    @cached_property
    def _deep(self) -> list[Comb]:
        above_hz = max(lowest_hz(self._lines), LEAST_ORDER * self._speed.low_hz / _FAR)
        combs = self._lines.deepest(above_hz, RACE_DEPTH / 2, 6)
        deep = (comb for comb in combs if is_deep(comb))
        return sorted(deep, key=lambda comb: -comb.depth)

    @cached_property
    def strikes(self) -> list[Comb]:
        """The deep combs, wherever they lie, that are not the mains'. The deepest comes first."""
        return [comb for comb in self._deep if not is_mains(comb)]

    def strays(self, shaft: Shaft) -> list[Comb]:
        """Those that are not a shaft's own."""
        fast = (comb for comb in self.strikes if comb.hz > LEAST_ORDER * shaft.hz)
        return [comb for comb in fast if not could_be_shaft(self._lines, comb, shaft)]

    def knocking(self, hz: float) -> Shaft | None:
        """The shaft near a speed, if something strikes once or twice in each of its turns."""
        for comb in filter(is_strike, self._deep):
            if (times := round(comb.hz / hz)) in (1, 2) and abs(
                comb.hz / times / hz - 1
            ) < TOLERANCE:
                return Shaft(comb.hz / times, comb.error_hz)
        return None

    @cached_property
    def own(self) -> Account | None:
        """At the speed that is given or, where its lines say so, at another that is allowed."""
        speed = self._speed
        if speed.hz and speed.counted:
            return self._account(speed.hz, Shaft(speed.hz))
        shaft = self._shaft_near(speed.hz) if speed.hz else None
        if shaft is None or shaft.score < 2 * HEARD:
            sure = self._heard.sure(speed.low_hz, speed.high_hz)
            shaft = sure if sure and (shaft is None or sure.score > 2 * shaft.score) else shaft
        return self._account(hz, shaft) if (hz := shaft.hz if shaft else speed.hz) else None

    def best(self) -> Account | None:
        """Of the speeds that explain the deepest strikes, the one that the signal bears out best.

        Another shaft may well be louder than this one, but then it does not explain them.
        """
        own = self.own
        if own and own.hz < _LEAST_TURNS * PADDING * self._lines.spectra.step_hz:
            return own
        if own and own.shaft and not (self.strikes or own.suspect):
            return own
        heard = self._heard.best(*self._wide_hz, 3)
        loudest = [
            each
            for each in heard
            if each.score >= HEARD and (self._heard.has_tones(each.hz) or not self._is_strike(each))
        ]
        if own and loudest and self._is_miscounted(own, loudest[0]):
            return Account(loudest[0].hz, loudest[0], loudest[0].score)
        heard_best = own and loudest and abs(loudest[0].hz / own.hz - 1) < TOLERANCE
        if own and heard_best and own.named and not own.bare:
            return own
        best = own
        if self.strikes or (own and own.suspect):
            best = self._likeliest(self._accounts(loudest))
        if best is own and own and self._speed.counted:
            return own
        if best is None or best.has_sidebands:
            return best
        if own and best is not own and best.suspect and not best.shaft:
            return replace(best, suspect=replace(best.suspect, doubt=UNSUPPORTED))
        if best.named and is_plain(best.named.comb):
            return best
        # Little speaks for this speed, so a far louder shaft overrules it.
        loud = self._heard.sure(*self._wide_hz)
        if loud and loud.score > best.support * (3 if best.shaft else 2):
            return best if self._is_strike(loud) else self._account(loud.hz, loud)
        return best

    def _is_miscounted(self, own: Account, loud: Shaft) -> bool:
        """Whether the shaft makes many turns to a tachometer's one. Its lines then lie too high."""
        if not (self._speed.counted and loud.hz > _FAR * own.hz and _is_multiple(loud.hz, own.hz)):
            return False
        named = own.named and not is_harmonic(own.named.comb, loud)
        return self._heard.has_tones(loud.hz) and not (named or self._heard.has_first_tone(own.hz))

    def _likeliest(self, accounts: list[Account]) -> Account | None:
        own = self.own
        if not (deepest := max(map(self._explained, accounts), default=0)):
            return own
        deep = [each for each in accounts if self._explained(each) >= AS_DEEP * deepest]
        best = max(deep, key=lambda each: self._worth(each) * self._explained(each))
        if own is None:
            return best if best.borne_out or self._fitting(accounts, deepest) == [best] else None
        if best is own or self._worth(best) > self._worth(own) or not own.borne_out:
            return best
        # The stated speed stands. What it leaves unexplained is another bearing's.
        return own

    def _fitting(self, accounts: list[Account], depth: float) -> list[Account]:
        """Those that are allowed, and at which strikes so deep would fit a part."""
        allowed = (each for each in accounts if self._speed.allows(each.hz))
        deep = (each for each in allowed if each.suspect and each.suspect.depth >= AS_DEEP * depth)
        return [each for each in deep if each.suspect and each.suspect.doubt in ("", UNSUPPORTED)]

    def is_neighbour(self, other: Account) -> bool:
        """Whether another speed is that of another shaft, since the given one is heard too."""
        own = self.own
        return bool(
            own and self._heard.has_first_tone(own.hz) and not _is_multiple(own.hz, other.hz)
        )

    def _is_possible(self, hz: float) -> bool:
        """Only a miscount of a tachometer's pulses puts a speed far off, by a whole factor."""
        near = self._speed.low_hz / _FAR <= hz <= self._speed.high_hz * _FAR
        return near or _is_multiple(hz, self._speed.low_hz)

    def _is_strike(self, shaft: Shaft) -> bool:
        """Whether what looks like a shaft's comb is that of the deepest strikes themselves."""
        own = [self.own.suspect.comb] if self.own and self.own.suspect else []
        return any(comb.could_be(shaft.hz, shaft.error_hz) for comb in (*self.strikes[:1], *own))

    def _accounts(self, loudest: list[Shaft]) -> list[Account]:
        """The own one, each loud shaft's, and each that makes a part of some deep strikes."""
        speeds: list[tuple[float, Shaft | None]] = [(each.hz, each) for each in loudest]
        low_hz, high_hz = self._wide_hz
        orders = self._orders.lines_hz(60).values() if self._orders else ()
        for comb in self.strikes:
            if comb.depth >= self.strikes[0].depth / 2:
                implied = (comb.hz / order for order in orders)
                speeds += [(hz, None) for hz in implied if low_hz <= hz <= high_hz]
        accounts = [self.own] if self.own else []
        tried = [each.hz for each in accounts]
        for hz, shaft in speeds:
            if all(abs(hz / other - 1) > TOLERANCE / 2 for other in tried):
                tried.append(hz)
                account = self._account(hz, shaft or self._shaft_near(hz))
                apart = all(abs(account.hz / each.hz - 1) > TOLERANCE for each in accounts)
                open_range = self.own is None and self._speed.allows(hz)
                if apart and (account.borne_out or open_range) and self._is_possible(account.hz):
                    accounts.append(account)
        return accounts

    def _account(self, hz: float, shaft: Shaft | None) -> Account:
        hz = shaft.hz if shaft else hz
        support = self._heard.score(hz) if shaft else self._score_near(hz)
        if self._orders is None:
            return Account(hz, shaft, support)
        case, strays = (
            PartCombs(self._lines, self._orders, hz, shaft),
            self.strays(shaft or Shaft(hz)),
        )
        return account_of(case, shaft, support, case.suspect(strays[0].depth if strays else 0))

    def _shaft_near(self, hz: float) -> Shaft | None:
        best = self._heard.best(hz / (1 + TOLERANCE), hz * (1 + TOLERANCE))
        return best[0] if best and best[0].score >= HEARD else None

    def _score_near(self, hz: float) -> float:
        """Some shafts are heard in their even harmonics only."""
        return self._heard.highest_score(hz / (1 + TOLERANCE / 2), hz * (1 + TOLERANCE / 2))

    def _explained(self, account: Account) -> float:
        """The depth of the strikes that an account puts down to a part, or to the shaft."""
        own, suspect = self.own, account.suspect
        if suspect and (account is own or not suspect.doubt):
            return suspect.depth
        if own and own.suspect and account.shaft and not own.borne_out:
            comb = own.suspect.comb
            knocks = self._lines.at(comb.band, account.hz).depth >= comb.depths[0] / 2
            if knocks and comb.hz > LEAST_ORDER * account.hz and is_harmonic(comb, account.shaft):
                return own.suspect.depth
        return 0

    def _worth(self, account: Account) -> float:
        own = account is self.own
        stated = (own or self._speed.allows(account.hz)) + (own and self._speed.counted)
        slip = account.suspect.misfit / SLIP if account.suspect else 0
        return max(1, account.support + _STATED * stated - slip**2) * (
            _UNLIKELY if account.bare else 1
        )


def _is_multiple(hz: float, other_hz: float) -> bool:
    ratio = max(hz / other_hz, other_hz / hz)
    return round(ratio) > 1 and abs(ratio / round(ratio) - 1) < SLIP
