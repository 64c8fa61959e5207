"""Both papers' recipes, from recordings to a replay and to the older runtime."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from sklearn.svm import SVC

from hi_daq.simulator import Bearing
from hi_inference.baseline import Baseline
from hi_inference.bundle import SHIPPED_BUNDLE, read_bundle
from hi_inference.evidence import gather
from hi_inference.fault_features import FEATURES
from hi_inference.models import open_model
from hi_inference.network import Network
from hi_inference.paper_faults import Decision
from hi_inference.paper_health import Scaling, centred_windows
from hi_inference.signal import Signal
from hi_train.errors import TrainError
from hi_train.export import export
from hi_train.fitting.fit import predictor, with_weights
from hi_train.paper_faults import recipe as paper_faults
from hi_train.paper_faults.recordings import spool_recordings
from hi_train.papers import networks
from hi_train.papers.streamline import streamline
from hi_train.recordings import Recording
from tests.commands import payloads, refusal, run, train_here
from tests.train.old_runtime import tflite_runtime
from tests.train.simulated import BEARINGS, LIFE_OPTIONS, ONSET, RATE_HZ, life, listed, recorded


def bundled(folder, *training):
    """Both commands run in this process, which saves importing TensorFlow anew."""
    bundle = folder / "own.bundle"
    for words in (*training, "-o", folder / "run"), ("export-tflite", folder / "run", "-o", bundle):
        train_here(*words)
    return bundle


@pytest.fixture(scope="module")
def health(tmp_path_factory):
    folder = tmp_path_factory.mktemp("health")
    worn = life(folder / "worn.wav")
    return bundled(folder, "hi", worn, *LIFE_OPTIONS, "--recipe", "paper", "--epochs", 2)


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    return bundled(folder, "faults", listed(folder, seconds=6), "--recipe", "paper", "--epochs", 5)


def test_the_health_bundle_replays_another_life_within_a_point_of_float(health, tmp_path):
    other = life(tmp_path / "other.wav", seed=1)
    stdout = run("hi-edge", "replay", other, "--model", health, "--json", *LIFE_OPTIONS).stdout
    hi = np.array([reading["hi"] for reading in payloads(stdout, "ch1/hi")], float)
    assert hi[20:ONSET].min() > 0.8
    assert hi[ONSET + 1 :].max() < 0.2
    assert "initial_fault" in [event["kind"] for event in payloads(stdout, "event")]

    manifest = read_bundle(health).manifest
    assert abs(manifest.training_data["lives"][0]["onset"] - ONSET) <= 1
    model = with_weights(networks.health_classifier(), health.parent / "run/classifier.npz")
    predict, scale = predictor(model), Scaling(**manifest.scaling)
    signals = [Signal(row, RATE_HZ) for row in soundfile.read(other)[0].reshape(len(hi), -1)]
    floats = [predict(scale(centred_windows(signal, 128)))[:, 0].mean() for signal in signals]
    assert np.nanmean(np.abs(hi - floats)) < 0.01


def test_the_fault_bundle_names_what_it_knows_in_a_replay(faults, tmp_path):
    for number, bearing in enumerate(BEARINGS.values()):
        recorded(tmp_path / f"{number}.wav", bearing, 1, seed=7)
    options = "--model", faults, "--measure", "0.5s", "--json"
    readings = payloads(run("hi-edge", "replay", tmp_path, *options).stdout, "ch1/hi")
    assert [reading["fault"] for reading in readings] == np.repeat(list(BEARINGS), 2).tolist()


@pytest.mark.parametrize("kind", ["health", "faults"])
def test_a_run_leaves_its_scores_and_a_report(request, kind):
    bundle = request.getfixturevalue(kind)
    scores = read_bundle(bundle).manifest.scores
    assert min(scores[form]["window_accuracy"] for form in ("float", "int8")) > 0.9
    page = (bundle.parent / "run" / "report.html").read_text()
    assert "truth ↓" in page
    assert page.count('src="data:image/png') >= 2
    assert "<b>" not in page


def test_a_paper_bundle_refuses_another_rate(health, tmp_path):
    other = recorded(tmp_path / "other.wav", Bearing(), 1, rate_hz=48_000)
    assert "trained at 12000 Hz" in refusal("hi-edge", "replay", other, "--model", health)


@pytest.mark.parametrize(("int8", "written"), [(0.98, True), (0.979, False), (np.nan, False)])
def test_an_export_may_lose_a_point_and_no_more(faults, tmp_path, monkeypatch, int8, written):
    bundle, path = read_bundle(faults), tmp_path / "lossy.bundle"
    scores = {"float": {"accuracy": 0.99}, "int8": {"accuracy": int8}}
    lossy = replace(bundle, manifest=bundle.manifest.model_copy(update={"scores": scores}))
    monkeypatch.setattr(paper_faults, "export", lambda _: lossy)
    if written:
        export(faults.parent / "run", path)
    else:
        with pytest.raises(TrainError, match=r"int8 lowers accuracy from 99\.0%"):
            export(faults.parent / "run", path)
    assert list(tmp_path.iterdir()) == [path] * written


def both_runtimes(bundle, answer):
    """What `answer` makes of the bundle's model, on LiteRT and on tflite-runtime."""
    for runtime in contextlib.nullcontext, tflite_runtime:
        with runtime():
            yield answer(open_model(read_bundle(bundle)))


def signals(bearing, count):
    return [Signal(bearing.signal(RATE_HZ, 0.25, seed=seed), RATE_HZ) for seed in range(count)]


@pytest.mark.parametrize("recipe", ["paper", "default"])
def test_tflite_runtime_gives_the_same_health(health, recipe):
    def his(model):
        bearings = [Bearing(), Bearing("outer_race", 4), Bearing("outer_race", 40)]
        heard = [gather(each, model.features(each)) for b in bearings for each in signals(b, 30)]
        baseline = Baseline()
        for number, evidence in enumerate(heard[:20]):
            baseline = baseline.taught(evidence, number=number, running_s=number, step_s=1)
        baseline = baseline.frozen()
        wears = [model.judge(evidence, baseline.nearest(evidence)) for evidence in heard[20:]]
        return np.transpose([(1 - wear.worst, wear.severity_db) for wear in wears])

    new, old = both_runtimes(health if recipe == "paper" else SHIPPED_BUNDLE, his)
    assert np.ptp(new[0]) > 0.6
    np.testing.assert_array_equal(old[0] < 0.5, new[0] < 0.5)
    np.testing.assert_allclose(old[0], new[0], atol=0.02)
    np.testing.assert_allclose(old[1], new[1], atol=0.2)


def labels(model):
    return [
        model.judge(each).label for bearing in BEARINGS.values() for each in signals(bearing, 4)
    ]


def test_tflite_runtime_names_the_same_faults_by_the_paper(faults):
    new, old = both_runtimes(faults, labels)
    assert old == new == np.repeat(list(BEARINGS), 4).tolist()


def test_tflite_runtime_names_the_same_faults_by_default(tmp_path):
    """This recipe asks its encoder only between close classes, so the test asks it as well."""
    bundle = bundled(tmp_path, "faults", listed(tmp_path, seconds=3), "--epochs", 2)
    rows = np.random.default_rng(0).normal(0, 0.3, (32, FEATURES))
    new, old = both_runtimes(
        bundle, lambda model: (labels(model), Network(model.bundle.networks["encoder"])(rows))
    )
    assert old[0] == new[0] == np.repeat(list(BEARINGS), 4).tolist()
    np.testing.assert_allclose(old[1], new[1], atol=0.05 * np.ptp(new[1]))


@pytest.mark.parametrize("name", ["autoencoder", "health_classifier", "triplet_encoder"])
def test_the_streamlined_network_computes_the_published_function(name):
    model, chance = getattr(networks, name)(), np.random.default_rng(0)
    model.set_weights([w + chance.normal(0, 0.03, w.shape) for w in model.get_weights()])
    windows = chance.standard_normal((5, *model.input_shape[1:]), np.float32)
    published = predictor(model)(windows)
    assert np.ptp(published, axis=0).max() > 1e-3
    np.testing.assert_allclose(predictor(streamline(model))(windows), published, 1e-4, 1e-5)


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_the_edge_gives_the_svms_answers(classes):
    chance, labels = np.random.default_rng(0), np.arange(700) % classes
    centres = chance.normal(0, 0.3, (classes, 16))
    known, tested = np.float32(centres[labels] + chance.normal(0, 0.5, (2, 700, 16)))
    answers, _ = Decision(*paper_faults.fit_decision(known, labels), classes).windows(tested)
    np.testing.assert_array_equal(
        answers, SVC(**paper_faults.SVM).fit(known, labels).predict(tested)
    )


def test_what_lies_beyond_epsilon_of_every_known_core_is_novel():
    labels, corners = np.arange(200) % 2, np.eye(16, dtype=np.float32)
    known = corners[labels] + np.random.default_rng(0).normal(0, 0.001, (200, 16))
    decision = Decision(*paper_faults.fit_decision(known, labels), 2)
    assert decision.measurement(corners[[1]] + 0.07 * corners[5])[0] == 1
    assert decision.measurement(corners[[1]] + 0.09 * corners[5])[0] is None


def test_mixed_rates_share_one_rate_and_one_band(tmp_path):
    recordings = [
        Recording(recorded(tmp_path / f"{rate_hz}.wav", Bearing(), 1, 0, rate_hz), "healthy")
        for rate_hz in (12_000, 48_000)
    ]
    spool = spool_recordings(recordings, tmp_path).spool
    assert spool.rate_hz == 12_000
    for signal in spool.signals():
        below, _, above = signal.band_levels((3000, 4000, 5500, 6000))
        assert above < below - 30


@pytest.mark.parametrize(
    ("command", "make", "cause"),
    [
        ("hi", lambda folder: life(folder / "brief.wav", 2), "Life brief is too short"),
        ("hi", lambda folder: life(folder / "good.wav", 4), "Life good has no onset"),
        ("faults", lambda folder: listed(folder, {"healthy": Bearing()}), "only one class"),
        ("faults", lambda folder: listed(folder, seconds=0.5), "is too short"),
        ("faults", lambda folder: listed(folder, {"a": Bearing(), "": Bearing()}), "line 3"),
    ],
)
def test_data_that_cannot_teach_is_refused_before_tensorflow_loads(tmp_path, command, make, cause):
    options = LIFE_OPTIONS if command == "hi" else ()
    arguments = command, make(tmp_path), *options, "--recipe", "paper", "-o", tmp_path / "run"
    message = refusal("hi-train", *arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert cause in message
    assert "hi_train.recordings" in message or "hi_train.lives" in message
    assert "hi_train.fitting.backend" not in message
    assert not (tmp_path / "run").exists()
