"""Each known class's region: its shape from the examples, and its limit by calibration."""

from dataclasses import fields, replace
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from hi_inference.bands import BANDS, smoother
from hi_inference.fault_features import FEATURES
from hi_inference.faults import Regions
from hi_inference.record import Floats
from hi_inference.verdicts import HEALTHY
from hi_train.faults.examples import Examples

Matrix = NDArray[np.float64]

# A class's covariance. A few recordings cannot show every way in which it may vary.
_OWN_SCATTER = 0.4  # the rest of the scatter within a recording is the mean of all classes
_SHARED_SHIFT = 0.4  # of the way other classes differ between recordings
_LOOSE_SCATTER = 0.3  # of each feature's scatter, as if independent of the others
_LOOSE_DETAIL = 0.75  # the same for detail that differs between recordings, such as moving tones
_LOOSE_SHIFT = 0.045  # the same for the mean shift between recordings, in every feature
_FLOOR_DB = 0.5
_GAIN_DB = 3.0
_GROWTH_DB = 3.0

# A class's limit, in standard deviations.
_LEAST_ROOM = 1.3
_MOST_FAULT_ROOM = 1.8
_MOST_HEALTHY_ROOM = 4.0  # leaving this region raises an alarm; leaving a fault's only renames one
_WIDE_LIMIT = 3.0
_NEIGHBOUR_SHARE = 0.6
_CALIBRATION_QUANTILE = 0.99
_ONE_OFF = 2.0  # a fold that reaches so many times as far as the usual one holds a one-off
_LEAST_MARGIN = 1.1
_MOST_CONDITION_FOLDS = 8
_HEALTHY_LEVEL_MARGIN_DB = 6.0
_FAULT_LEVEL_MARGIN_DB = 12.0


def fit_regions(examples: Examples, classes: tuple[str, ...]) -> list[Regions]:
    """Calibrated regions for each length of stretch, from the shortest.

    A limit takes in the class's own unseen stretches and unseen conditions, and leaves some room
    beyond them. That room is set at the longest length. It is as many dB at the shorter ones,
    which in their greater scatter is fewer standard deviations.
    """
    lengths = [examples.where(examples.length == each) for each in np.unique(examples.length)]
    tight = [_calibrated(each, classes) for each in lengths]
    longest = tight[-1]
    roomy = _roomy_limits(longest, lengths[-1]).clip(_LEAST_ROOM, _most_room(classes))
    limits = np.maximum(roomy, _LEAST_MARGIN * longest.limits)
    room = (limits**2 - longest.limits**2) / _sharpness(longest)
    return [
        replace(each, limits=np.sqrt(each.limits**2 + room * _sharpness(each))) for each in tight
    ]


def too_wide(regions: Regions, classes: tuple[str, ...]) -> list[str]:
    """The classes whose own variation has opened their region to unknown faults."""
    # The limits have been through a square and a root.
    wide = regions.limits.round(3) > np.maximum(_WIDE_LIMIT, _most_room(classes))
    return [name for name, is_wide in zip(classes, wide, strict=True) if is_wide]


def draw(regions: Regions, count: int, chance: np.random.Generator) -> Floats:
    """Made-up members of each class, conditions between the recorded ones included.

    Returns:
        Shape (classes, count, FEATURES).
    """
    noise = chance.standard_normal((len(regions.centres), count, FEATURES), np.float32)
    return np.asarray(regions.centres[:, None] + noise @ np.linalg.inv(regions.whiteners))


def _calibrated(examples: Examples, classes: tuple[str, ...]) -> Regions:
    regions = _shapes(examples, classes)
    level_limits_db = [
        _only(regions, number).level_offsets_db(examples.features[examples.label == number]).max()
        + (_HEALTHY_LEVEL_MARGIN_DB if name == HEALTHY else _FAULT_LEVEL_MARGIN_DB)
        for number, name in enumerate(classes)
    ]
    limits = np.maximum(
        _on_unseen_stretches(examples, regions, classes), _at_unseen_conditions(examples, classes)
    )
    return replace(regions, limits=limits, level_limits_db=np.array(level_limits_db, np.float32))


def _roomy_limits(regions: Regions, examples: Examples) -> Floats:
    """Part of the way to the nearest other class: unknown faults differ much as known ones do."""
    typical = []
    for number in np.unique(examples.recording):
        rows = np.flatnonzero(examples.recording == number)
        distances = np.median(regions.distances(examples.features[rows]), axis=0)
        distances[examples.label[rows[0]]] = np.inf
        typical.append(distances)
    return np.asarray(_NEIGHBOUR_SHARE * np.min(typical, axis=0))


def _most_room(classes: tuple[str, ...]) -> Floats:
    room = [_MOST_HEALTHY_ROOM if name == HEALTHY else _MOST_FAULT_ROOM for name in classes]
    return np.array(room, np.float32)


def _sharpness(regions: Regions) -> Floats:
    """The squared distance that a given change of the bands' outline makes, up to a factor."""
    return np.asarray(np.square(smoother() @ regions.whiteners[:, :BANDS]).sum(axis=(1, 2)))


def _on_unseen_stretches(examples: Examples, regions: Regions, classes: tuple[str, ...]) -> Floats:
    """The distance that holds nearly all of each class, when each fold is left out in turn.

    What happened once, such as a knock, lies far from all that the other folds show, and would
    open the region in every direction. Its fold counts by the whole shape, which has seen it.
    """
    distances = np.zeros(len(examples.label), np.float32)
    for fold in np.unique(examples.fold):
        out = examples.fold == fold
        distances[out] = _own_distances(examples, out, classes)
    limits = []
    for number in range(len(classes)):
        own = examples.label == number
        folds = [own & (examples.fold == fold) for fold in np.unique(examples.fold[own])]
        reaches = [_reach(distances[rows]) for rows in folds]
        usual = median_low(reaches)
        for rows, reach in zip(folds, reaches, strict=True):
            if reach > _ONE_OFF * usual:
                distances[rows] = _only(regions, number).distances(examples.features[rows])[:, 0]
        limits.append(_reach(distances[own]))
    return np.array(limits, np.float32)


def _reach(distances: Floats) -> float:
    return float(np.quantile(distances, _CALIBRATION_QUANTILE))


def _at_unseen_conditions(examples: Examples, classes: tuple[str, ...]) -> Floats:
    """The same when a condition is left out, for the classes that have three or more.

    The condition that fares best counts: it lies between the others, as an unseen one is
    expected to. One at the end of the range would open the region to unknown faults.
    """
    folds = examples.condition % _MOST_CONDITION_FOLDS
    numbers = range(len(classes))
    varied = [n for n in numbers if len(np.unique(folds[examples.label == n])) >= 3]
    needed = np.full(len(classes), np.inf, np.float32)
    for fold in np.unique(folds):
        out = (folds == fold) & np.isin(examples.label, varied)
        distances, labels = _own_distances(examples, out, classes), examples.label[out]
        for number in np.unique(labels):
            needed[number] = np.minimum(needed[number], _reach(distances[labels == number]))
    return np.where(np.isfinite(needed), needed, np.float32(0))


def _own_distances(examples: Examples, out: NDArray[np.bool_], classes: tuple[str, ...]) -> Floats:
    """How far the left-out examples lie from their own class, as the others shape it."""
    regions, left_out = _shapes(examples.where(~out), classes), examples.where(out)
    distances = np.empty(len(left_out.label), np.float32)
    for number in np.unique(left_out.label):
        own = left_out.label == number
        distances[own] = _only(regions, number).distances(left_out.features[own])[:, 0]
    return distances


def _only(regions: Regions, number: int) -> Regions:
    """One class's region. Every example against every class would fill the memory."""
    return Regions(*(getattr(regions, field.name)[[number]] for field in fields(regions)))


def _shapes(examples: Examples, classes: tuple[str, ...]) -> Regions:
    """Regions that have no limits yet."""
    moments = [_moments(examples.where(examples.label == n)) for n in range(len(classes))]
    centres, scatters, shifts = map(np.array, zip(*moments, strict=True))
    shared_scatter = scatters.mean(axis=0)
    shared_shift = shifts.sum(axis=0) / max(1, shifts.any(axis=(1, 2)).sum())
    bands = np.arange(FEATURES) < BANDS
    # Rhythm has no outline: all of its shift counts as detail.
    smooth = np.zeros((FEATURES, FEATURES))
    smooth[:BANDS, :BANDS] = smoother()
    detail, nearby = np.eye(FEATURES) - smooth, smooth + np.diag(~bands)
    whiteners = []
    for centre, own_scatter, own_shift in zip(centres, scatters, shifts, strict=True):
        scatter = _OWN_SCATTER * own_scatter + (1 - _OWN_SCATTER) * shared_scatter
        shift = own_shift + _SHARED_SHIFT * shared_shift
        loose = (
            _LOOSE_SCATTER * scatter.diagonal()
            + _LOOSE_DETAIL * nearby @ (detail @ shift @ detail.T).diagonal()
            + _LOOSE_SHIFT * shared_shift.diagonal()[bands].mean()
            + _FLOOR_DB**2
        )
        covariance = scatter + shift + np.diag(loose) + _GAIN_DB**2 * np.outer(bands, bands)
        if HEALTHY in classes:
            # As a fault grows, each band rises by the share of its power that is the fault's.
            share = bands * (1 - 10 ** ((centres[classes.index(HEALTHY)] - centre) / 10)).clip(0)
            covariance += _GROWTH_DB**2 * np.outer(share, share)
        whiteners.append(np.triu(np.linalg.inv(np.linalg.cholesky(covariance)).T))
    unlimited = np.full(len(classes), np.inf, np.float32)
    return Regions(
        centres.astype(np.float32), np.array(whiteners, np.float32), unlimited, unlimited
    )


def _moments(own: Examples) -> tuple[Matrix, Matrix, Matrix]:
    """A class's centre, its covariance within a recording, and that between its recordings."""
    _, recording, counts = np.unique(own.recording, return_inverse=True, return_counts=True)
    means = np.array([own.features[recording == n].mean(0, float) for n in range(len(counts))])
    within = (own.features - means[recording]) / np.sqrt(counts[recording, None])
    between = means - means.mean(axis=0)
    return means.mean(axis=0), within.T @ within / len(means), between.T @ between / len(means)
