"""What a store of format 1 means in today's terms.

Format 1 kept a baseline, a "regime", for each setup, speed and state, numbered by the measurement
in which it was first heard. The regimes of one setup become the states of one `Baseline`.
"""

from collections.abc import Mapping
from sqlite3 import Connection
from statistics import median, median_low
from typing import Any

import numpy as np

from hi_edge.judging.operation import plausible_rpm, plausible_state
from hi_edge.judging.point import Episode, Place, PointState, Setup, Trend
from hi_edge.messages import FAULT_KINDS
from hi_inference.baseline import LEAST_KEPT, Baseline
from hi_inference.contrast import FEATURE_SET, FIRST_FEATURE_SET
from hi_inference.evidence import CELL, CELLS, level_edges_hz
from hi_inference.health import RECENT
from hi_inference.learning import Loudness
from hi_inference.operating_state import LEAST_MEMBERS, OperatingState
from hi_inference.record import Array, Floats, Record
from hi_inference.signal import decibels

_CEILINGS_TOP = 0.4875  # of the rate
_SCATTER_DB = 0.5  # was not stored; that of a steady machine

_BUNDLE_OF = {"initial_fault": 0, "severe_fault": 0, "novel_fault": -1, "known_fault": -1}


class _Features(Record):
    centre: Array
    spread: Array


class _Normal(Record):
    baseline: _Features
    level_db: float
    bands_db: Array


class _Learning(Record):
    features: Array
    bands_db: Array
    levels_db: Array

    @property
    def so_far(self) -> _Normal:
        return _Normal(
            baseline=_Features(centre=np.median(self.features, 0), spread=self.features.std(0)),
            level_db=float(np.median(self.levels_db)),
            bands_db=np.median(self.bands_db, 0),
        )


class _Regime(Record):
    setup: Setup
    operating_state: str | None
    rpm: float | None
    lesson: _Learning | None
    normal: _Normal | None

    @property
    def operation(self) -> dict[str, Any]:
        """The speed and the state, as far as they are plausible."""
        label = self.operating_state and plausible_state(self.operating_state)
        return {"rpm": self.rpm and plausible_rpm(self.rpm), "label": label}

    @property
    def plausible(self) -> bool:
        return self.operation == {"rpm": self.rpm, "label": self.operating_state}


class _Progress(Record):
    learned: int = 0
    learned_s: float = 0
    recent_db: tuple[float, ...] = ()
    trend: dict[str, dict[str, Array]] = {}


class _Episode(Episode):
    regime: int | None = None


class _Point(Record):
    regimes: dict[int, _Regime]
    progress: dict[int, _Progress]
    episodes: tuple[_Episode, ...] = ()

    def progress_of(self, number: int) -> _Progress:
        return self.progress.get(number, _Progress())

    @property
    def wear(self) -> _Episode | None:
        return next((e for e in self.episodes if e.id and e.kind == "initial_fault"), None)


def upgraded(db: Connection, point: str, fields: Mapping[str, Any]) -> PointState:
    """A point's state from its stored fields, whichever format they have. It writes nothing."""
    state = PointState.model_validate(fields)
    if "regimes" not in fields:
        return state
    old = _Point.model_validate(fields)
    onset = _onset(db, point, old.wear) if old.wear else state.measurements
    numbers: dict[Setup, list[int]] = {}
    for number, regime in sorted(old.regimes.items()):
        numbers.setdefault(regime.setup, []).append(number)
    baselines = {setup: _baseline(old, own, onset) for setup, own in numbers.items()}
    known = {each.number for baseline in baselines.values() for each in baseline.known}
    present = numbers.get(state.setup, []) if state.setup else []
    baseline = baselines.pop(state.setup) if state.setup and present else Baseline()
    return state.model_copy(
        update={
            "setup": state.setup and _renamed(state.setup),
            "baseline": baseline,
            "shelved_baselines": tuple((_renamed(key), each) for key, each in baselines.items()),
            "former": None if baseline.ready else _loudness(old, present),
            "trend": _trend(old, present, state.life.hi, onset),
            "episodes": tuple(_episode(old, each, known, state.bundles) for each in old.episodes),
        }
    )


def plausible_reports(reports: Mapping[str, Any]) -> dict[str, Any]:
    """The stored speeds and states, less those that format 1 should not have believed."""
    return {
        key: value
        for key, value in reports.items()
        if (plausible_rpm if key.startswith("rpm ") else plausible_state)(value) is not None
    }


def _renamed(setup: Setup) -> Setup:
    default = setup.feature_set == FIRST_FEATURE_SET
    return setup.model_copy(update={"feature_set": FEATURE_SET}) if default else setup


def _onset(db: Connection, point: str, wear: _Episode) -> int:
    """The measurement that raised the wear or, if that event is pruned, began its regime."""
    row = db.execute(
        "SELECT measurement FROM events "
        "WHERE point = ? AND time >= ? AND episode = ? AND phase = 'raised'",
        (point, wear.since - 1, wear.id),  # an event's time is rounded
    ).fetchone()
    return int(row[0] if row else wear.regime or 0)


def _baseline(old: _Point, numbers: list[int], onset: int) -> Baseline:
    """Of one setup's regimes. Unfinished lessons count only where none was finished.

    Format 1 took a worn bearing for healthy at any new speed or state, a nonsensical one included.
    Beside a regime that can be trusted, such a one must prove itself like any new state. Without
    one, the baseline is known to hold the wear.
    """
    learned = [number for number in numbers if old.regimes[number].normal]
    before = [number for number in learned if number <= onset]
    trusted = [number for number in before if old.regimes[number].plausible] or before or learned
    states = [
        _state(number, old.regimes[number], old.progress_of(number), known=number in trusted)
        for number in learned or [number for number in numbers if old.regimes[number].lesson]
    ]
    if old.wear and learned and not before:
        states = [each.model_copy(update={"worn_db": old.wear.told_db or 0}) for each in states]
    progresses = [old.progress_of(state.number) for state in states]
    return Baseline(
        states=tuple(states),
        lessons=sum(each.learned for each in progresses),
        learned_s=sum(each.learned_s for each in progresses),
        ready=bool(learned),
    )


def _state(number: int, regime: _Regime, progress: _Progress, *, known: bool) -> OperatingState:
    """The default recipe's features had another meaning, so healthy measurements teach it anew."""
    normal = regime.normal or (regime.lesson and regime.lesson.so_far)
    assert normal
    default, features = regime.setup.feature_set == FIRST_FEATURE_SET, normal.baseline
    doubted = regime.normal is not None and not known
    top_db = np.full(CELL, np.median(normal.bands_db[-CELL:]))
    if default:
        top_db += _roll_off_db(features.centre[:-2], regime.setup.rate_hz)
    healthy_db = np.append(normal.bands_db, top_db)
    members = progress.learned
    if default or doubted:
        # With more members, the first impacts to be measured would count for all of them.
        members = 0 if regime.normal else min(members, LEAST_KEPT)
    return OperatingState(
        number=number,
        known=known,
        late=doubted,
        members=members,
        heard_s=0 if doubted else progress.learned_s,
        level_db=normal.level_db,
        duration_s=regime.setup.measure_s or 1,
        healthy_db=healthy_db,
        recent_db=healthy_db,
        scatter_db=np.full(CELLS, _SCATTER_DB, np.float32),
        features=None if default else features.centre,
        deviations=None if default else features.spread,
        **regime.operation,
    )


def _roll_off_db(ceilings_db: Floats, rate_hz: float) -> Floats:
    """How the bands above the fingerprint lie to its last cell, by the half-overlapping ceilings.

    Only their shape is used, since their height is that of the loudest load.
    """
    centres_hz = np.linspace(0, _CEILINGS_TOP * rate_hz, len(ceilings_db) + 2)[1:-1]
    edges_hz = np.array(level_edges_hz(rate_hz)[-2 * CELL - 1 :])
    hz = np.linspace(edges_hz[:-1], edges_hz[1:])
    levels_db = decibels(np.mean(10 ** (np.interp(hz, centres_hz, ceilings_db) / 10), axis=0))
    return np.asarray(levels_db[CELL:] - np.median(levels_db[:CELL]), np.float32)


def _loudness(old: _Point, numbers: list[int]) -> Loudness | None:
    """How loud a machine runs that is still being run in or learned."""
    heard = max(
        map(old.progress_of, numbers),
        key=lambda each: (each.learned, len(each.recent_db)),
        default=_Progress(),
    )
    enough = len(heard.recent_db) >= LEAST_MEMBERS
    return Loudness(usual_db=median(heard.recent_db)) if enough else None


def _trend(old: _Point, numbers: list[int], hi: float | None, onset: int) -> Trend:
    """The HI goes on from where it was, and the severity from the regime that had risen most."""
    if hi is None:
        return Trend()
    wear, severity_db, curve = old.wear, 0.0, Trend().curve
    if pasts := [past for n in numbers if (past := old.progress_of(n).trend.get("arrays"))]:
        past = max(pasts, key=_severity_db)
        severity_db, curve = _severity_db(past), past["curve"]
    elif wear:
        severity_db = wear.told_db or 0
    if wear and not wear.calm and any(n > onset and old.regimes[n].normal for n in numbers):
        hi, severity_db = 0, max(severity_db, wear.told_db or 0)  # it was read beside the wear
    # Impacts were not told apart. Rows for and against, in turn, leave the median to what comes.
    recent = tuple((1 - hi, 1.0 - row % 2, severity_db) for row in range(RECENT))
    return Trend(recent=recent, curve=curve)


def _severity_db(past: Mapping[str, Floats]) -> float:
    return max(0.0, float(median_low(past["rise_db"][-RECENT:])))


def _episode(old: _Point, episode: _Episode, known: set[int], bundles: tuple[str, ...]) -> Episode:
    """One that was not raised yet is counted anew, since the rules for raising have changed."""
    place, number = None, episode.regime
    if episode.kind in FAULT_KINDS and number is not None and (regime := old.regimes.get(number)):
        heard_db = old.progress_of(number).recent_db
        if regime.normal or heard_db:
            place = Place(
                state=number if number in known else None,
                level_db=regime.normal.level_db if regime.normal else median(heard_db),
                **regime.operation,
            )
    bundle = bundles[_BUNDLE_OF[episode.kind]] if bundles and episode.kind in _BUNDLE_OF else None
    fields = {"place": place, "bundle": bundle, "progress": float(episode.id is not None)}
    return Episode.model_validate(episode.model_dump() | fields)
