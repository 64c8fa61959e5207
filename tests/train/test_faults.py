from dataclasses import replace

import numpy as np
import pytest
import soundfile

from hi_daq.simulator import Bearing
from hi_inference.errors import InferenceError
from hi_inference.fault_features import fault_features
from hi_inference.faults import Classifier, SpectralFaults
from hi_inference.models import Models
from hi_inference.network import Network
from hi_inference.signal import Signal
from hi_train.errors import TrainError
from hi_train.faults import recipe as faults
from hi_train.faults.examples import FOLDS, HELD_OUT, read_examples
from hi_train.faults.regions import fit_regions, too_wide
from hi_train.recordings import Recording, read_recordings
from tests.rig import Rig

RATE_HZ = 25_600
KNOWN = {
    "healthy": Bearing(),
    "outer": Bearing("outer_race", 2),
    "<b>inner</b>": Bearing("inner_race", 2),
}


def record(folder, label, samples, rate_hz=RATE_HZ, condition=None):
    path = folder / f"{len(list(folder.iterdir()))}.wav"
    soundfile.write(path, samples, rate_hz, "FLOAT")
    return Recording(path, label, rate_hz=rate_hz, condition=condition)


def trained(recordings, folder):
    faults.train(recordings, folder, seed=0, epochs=5)
    return SpectralFaults(faults.export(folder))


def labels(model, bearing, seconds=0.25, rate_hz=RATE_HZ, gain=1):
    signals = (bearing.signal(rate_hz, seconds, seed=seed, start_s=20) for seed in range(1, 5))
    return {model.judge(Signal(gain * samples, rate_hz)).label for samples in signals}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="module")
def model(folder):
    """Only the healthy recording is at twice the rate, so the rate could give it away."""
    rates_hz = dict.fromkeys(KNOWN, RATE_HZ) | {"healthy": 2 * RATE_HZ}
    recordings = [
        record(folder, label, KNOWN[label].signal(rate_hz, 3), rate_hz)
        for label, rate_hz in rates_hz.items()
    ]
    return trained(recordings, folder)


@pytest.mark.parametrize("seconds", [0.15, 0.25, 1, 10])
@pytest.mark.parametrize("label", ["outer", "<b>inner</b>"])
def test_faults_that_ring_alike_are_named_at_any_length(model, label, seconds):
    assert labels(model, KNOWN[label], seconds) == {label}


def test_a_known_fault_that_has_grown_keeps_its_name(model):
    assert labels(model, Bearing("outer_race", 3)) == {"outer"}


def test_an_unknown_fault_is_novel(model):
    assert labels(model, Bearing("ball", 2, (6000, 8000))) == {None}


@pytest.mark.parametrize("gain", [0, 1e-3, 30, 1e6])
@pytest.mark.parametrize("label", KNOWN)
def test_a_signal_far_beyond_the_int8_range_is_novel(model, label, gain):
    assert labels(model, KNOWN[label], gain=gain) == {None}


def test_a_known_class_is_running_however_loud_it_was_before_but_a_stop_is_a_stop(model):
    rig = Rig(learning={})
    rig.monitor.models = Models(rig.monitor.models.health, model)
    rig.feed(12, change=lambda samples: 1000 * samples)
    (known,) = rig.feed(1, KNOWN["outer"])
    assert (known.state, known.fault) == ("run_in", "outer")
    hiss = np.random.default_rng(0).normal(0, 1e-5, (1, RATE_HZ))
    (stopped,) = rig.feed(1, change=lambda _: hiss)
    assert (stopped.state, stopped.fault, stopped.novel) == ("stopped", None, False)


def test_the_rates_among_the_recordings_are_judged_and_others_refused(model):
    assert labels(model, KNOWN["healthy"], rate_hz=2 * RATE_HZ) == {"healthy"}
    with pytest.raises(InferenceError, match="25600 Hz"):
        labels(model, KNOWN["healthy"], rate_hz=48_000)


def test_the_int8_encoder_alone_tells_the_classes_apart(model):
    bundle, scaling = model.bundle, model.bundle.manifest.scaling
    classifier = Classifier(bundle.arrays, Network(bundle.networks["encoder"]))
    for number, label in enumerate(bundle.manifest.classes):
        signal = Signal(KNOWN[label].signal(RATE_HZ, 1, seed=1), RATE_HZ)
        row = fault_features(signal, RATE_HZ, scaling["top_hz"], scaling["stretch_frames"][-1])
        offsets = classifier.embed(row[None]) - bundle.arrays["prototypes"]
        assert np.linalg.norm(offsets, axis=1).argmin() == number


def test_the_run_is_scored_and_reported_with_labels_as_text(model, folder):
    scores = model.bundle.manifest.scores
    assert scores["float"]["accuracy"] == scores["int8"]["accuracy"] == 1
    assert "&lt;b&gt;inner" in (folder / "report.html").read_text()


def test_a_fault_wholly_in_the_ultrasound_band_is_named_or_novel(tmp_path):
    rate_hz, known = 204_800, Bearing("outer_race", 1, (30_000, 40_000))
    recordings = [
        record(tmp_path, label, bearing.signal(rate_hz, 1.5), rate_hz)
        for label, bearing in {"healthy": Bearing(), "dry": known}.items()
    ]
    model = trained(recordings, tmp_path)
    assert labels(model, known, rate_hz=rate_hz) == {"dry"}
    assert labels(model, replace(known, band_hz=(60_000, 80_000)), rate_hz=rate_hz) == {None}


def test_the_end_of_each_recording_is_held_out_and_shares_no_sample(tmp_path):
    samples = np.random.default_rng(0).normal(size=5 * RATE_HZ)
    samples[4 * RATE_HZ :] *= 1000
    examples, _ = read_examples([record(tmp_path, label, samples) for label in "ab"])
    loud = examples.features.max(axis=1) > 0
    assert loud.any()
    assert np.array_equal(loud, examples.fold == HELD_OUT)


def test_short_clips_are_dealt_whole_into_the_folds(tmp_path):
    clips = [
        record(tmp_path, label, KNOWN[label].signal(RATE_HZ, 0.1, seed=seed))
        for label in ("healthy", "outer")
        for seed in range(FOLDS)
    ]
    examples, legend = read_examples(clips)
    assert legend.stretch_frames[-1] == RATE_HZ // 10
    assert np.array_equal(examples.fold, examples.recording % FOLDS)


def test_a_long_recording_gives_no_more_examples_than_one_half_as_long(tmp_path):
    noise = np.random.default_rng(0).normal(size=200 * 10_000)
    pair = record(tmp_path, "a", noise, 10_000), record(tmp_path, "b", noise[::2], 10_000)
    examples, _ = read_examples(list(pair))
    long, half = np.bincount(examples.recording)
    assert long == half
    assert set(examples.fold[examples.recording == 0]) == set(range(FOLDS))


def test_leaving_conditions_out_widens_a_class_that_changes_with_them(tmp_path):
    bands_hz = [(1000, 2000), (4000, 5000), (8000, 9000)]
    recordings = [record(tmp_path, "healthy", Bearing().signal(RATE_HZ, 1.5))] + [
        record(tmp_path, "outer", Bearing("outer_race", 2, band).signal(RATE_HZ, 1.5), condition=c)
        for c, band in zip("abc", bands_hz, strict=True)
    ]
    examples, legend = read_examples(recordings)
    examples = examples.where(examples.length == examples.length.max())
    (told,) = fit_regions(examples, legend.classes)
    (untold,) = fit_regions(replace(examples, condition=0 * examples.condition), legend.classes)
    assert told.limits[1] > 1.2 * untold.limits[1]


@pytest.mark.parametrize("label", ["healthy", "outer"])
@pytest.mark.parametrize("at_s", [0.3, 1.19])
def test_a_knock_in_one_recording_opens_no_region_to_unknown_faults(tmp_path, label, at_s):
    signals = {name: bearing.signal(RATE_HZ, 3) for name, bearing in KNOWN.items()}
    time_s = np.arange(RATE_HZ // 20) / RATE_HZ
    knock = np.exp(-100 * time_s) * np.sin(2 * np.pi * 900 * time_s)
    start = round(at_s * RATE_HZ)
    signals[label][start : start + len(knock)] += 100 * signals[label].std() * knock
    examples, legend = read_examples([record(tmp_path, *each) for each in signals.items()])
    examples = examples.where(
        (examples.length == examples.length.max()) & (examples.fold < HELD_OUT)
    )
    (regions,) = fit_regions(examples, legend.classes)
    unknown = Signal(Bearing("ball", 2, (6000, 8000)).signal(RATE_HZ, 0.25), RATE_HZ)
    features = fault_features(unknown, RATE_HZ, legend.top_hz, legend.stretch_frames[-1])
    assert (regions.distances(features[None]) > regions.limits).all()
    inside = regions.distances(examples.features) <= regions.limits
    assert inside[np.arange(len(inside)), examples.label].all()


def test_only_a_class_that_varies_by_itself_is_called_too_wide(tmp_path):
    steady = Bearing("outer_race", 10).signal(RATE_HZ, 2)
    bands_hz = [(low, low + 1000) for low in range(1000, 11_000, 2000)]
    mixed = np.concatenate([Bearing("ball", 30, hz).signal(RATE_HZ, 0.4) for hz in bands_hz])
    signals = {"healthy": Bearing().signal(RATE_HZ, 2), "mixed": mixed, "steady": steady}
    examples, legend = read_examples([record(tmp_path, *each) for each in signals.items()])
    (regions,) = fit_regions(
        examples.where(examples.length == examples.length.max()), legend.classes
    )
    assert too_wide(regions, legend.classes) == ["mixed"]


@pytest.mark.parametrize(
    ("label", "samples", "message"),
    [
        ("healthy", Bearing().signal(RATE_HZ, 1), "second class"),
        ("outer", Bearing().signal(RATE_HZ, 0.05), "'outer' are too short"),
        ("outer", np.zeros(RATE_HZ), "flat line"),
    ],
)
def test_recordings_that_cannot_teach_are_refused(tmp_path, label, samples, message):
    healthy = record(tmp_path, "healthy", Bearing().signal(RATE_HZ, 1))
    with pytest.raises(TrainError, match=message):
        faults.train([healthy, record(tmp_path, label, samples)], tmp_path, seed=0, epochs=1)


@pytest.mark.parametrize("family", ["IR", "OR"])
def test_an_unseen_speed_is_no_new_fault_but_an_unseen_part_is(data, tmp_path, family):
    recordings = read_recordings(data / "hit_sm" / "recordings.csv")
    seen = [r for r in recordings if r.condition != "900" and not r.label.startswith(family)]
    model = trained([replace(each, end_s=3) for each in seen], tmp_path)
    for each in (r for r in recordings if r.condition == "900"):
        signals = replace(each, start_s=3, end_s=5).signals(0.25)
        expected = None if each.label.startswith(family) else each.label
        assert {model.judge(signal).label for signal in signals} == {expected}
