"""Every study in its quick form, alone and on a cluster."""

import csv
import os
import re
import sys

import numpy as np
import pytest
from distributed import LocalCluster

from hi_train.errors import TrainError
from hi_train.studies.remaining_life import matched_remainder
from hi_train.studies.study import Study
from tests.commands import run, train_here
from tests.train.simulated import LIFE_OPTIONS, ONSET, life, listed


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


@pytest.fixture(scope="module")
def worn(folder):
    return [life(folder / "worn.wav"), *LIFE_OPTIONS, "--onset", ONSET]


@pytest.fixture(scope="module")
def recordings(folder):
    return listed(folder, conditions=(1, 2, 3), seconds=1.5)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def study(folder, name, *arguments, pictures):
    """Its main table."""
    train_here("study", name, *arguments, "-o", folder / "out", "--quick", "--jobs", 1)
    page = (folder / "out" / f"{name}.html").read_text()
    assert "quick form" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * pictures
    assert "<b>" not in page
    return rows(folder / "out" / f"{name}.csv")


def test_roc_sets_the_cnn_beside_the_lstm_the_level_and_the_default_recipe(folder, worn):
    table = study(folder, "roc", *worn, pictures=3)
    aucs = {re.match(r"\w+", row["curve"])[0]: float(row["auc"]) for row in table}
    assert list(aucs) == ["CNN", "LSTM", "RMS", "default"]
    assert aucs["CNN"] == aucs["RMS"] == 1
    trained = rows(folder / "out" / "roc-training.csv")
    assert [(row["converged"], row["epochs"]) for row in trained] == [("no", "1")] * 2
    assert all(float(row["validation loss"]) > 0 for row in trained)


def test_the_grid_has_a_cell_for_each_window(folder, worn):
    (row,) = study(folder, "grid", *worn, pictures=0)
    assert row == {"life": "worn", "compression": "0.5", "128": "1", "256": "1"}


def test_every_change_point_method_finds_a_plain_onset(folder, worn):
    (row,) = study(folder, "weak-labels", *worn, pictures=1)
    for method in ("pelt", "binseg", "window", "threshold"):
        assert abs(int(row[method]) - ONSET) <= 1


def test_the_latent_has_a_point_for_each_measurement_by_each_method(folder, worn):
    methods = [row["method"] for row in study(folder, "latent", *worn[:-2], pictures=2)]
    assert methods == ["PCA"] * 90 + ["t-SNE"] * 90


def test_the_hi_falls_at_the_given_onset_and_the_rsd_rises(folder, worn):
    paper, default = study(folder, "hi", *worn, pictures=2)
    assert float(paper["hi_functional"]) > float(paper["hi_faulty"])
    assert default["recipe"] == "default, shipped model"
    curve = [r for r in rows(folder / "out" / "hi-curves.csv") if r["recipe"] == paper["recipe"]]
    assert float(curve[-1]["rsd"]) == pytest.approx(
        np.std([float(row["hi"]) for row in curve], ddof=1), rel=1e-3
    )


def test_remaining_life_is_guessed_by_every_method(folder, worn):
    other = life(folder / "other.wav", 10, seed=1)
    table = study(folder, "remaining-life", other, *worn[:-2], pictures=2)
    assert len(table) == 6
    assert all(float(row["answered"]) > 0 for row in table[:4])


def test_a_time_lag_finds_a_curve_that_started_later_in_life():
    known = np.linspace(1, 0, 100, dtype=np.float32)
    assert matched_remainder(known[30:50], [known], lagged=True) == 50
    assert matched_remainder(known[30:50], [known], lagged=False) == 80
    assert np.isnan(matched_remainder(known, [known[:50]], lagged=True))


def test_a_withheld_condition_is_scored_in_all_five_spaces(folder, recordings):
    table = study(folder, "conditions", recordings, pictures=9)
    assert [row["space"] for row in table] == ["FFT", "AE_FFT", "AE", "CLE", "TE"]
    assert {row["withheld"] for row in table} == {"2"}
    assert float(table[0]["acc Tp"]) > 0.9
    assert float(table[0]["k-means T+Tp AMI"]) > 0.8


def test_a_withheld_fault_is_never_named(folder, recordings):
    table = study(folder, "novel-faults", recordings, "--withhold", "out*", pictures=9)
    assert {row["acc Tp"] for row in table} == {"0"}
    paper, default = rows(folder / "out" / "novel-faults-verdicts.csv")
    assert paper["named Tp"] == default["named Tp"] == "0"
    assert default["novel Tp"] == "1"


def test_a_study_gives_the_same_table_on_two_dask_workers_as_alone(tmp_path, worn):
    command = "study", "shift", *worn, "--quick", "--seeds", 1, "-o"
    train_here(*command, tmp_path / "alone", "--jobs", 1)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        run("hi-train", *command, tmp_path / "spread", "--dask", cluster.scheduler_address)
        with cluster.get_client() as client:
            trained = client.run(lambda: "keras" in sys.modules)
    assert len(trained) == 2
    assert any(trained.values())
    assert [row["shift"] for row in rows(tmp_path / "alone" / "shift.csv")] == ["-15", "0", "15"]
    for name in ("shift.csv", "shift-runs.csv"):
        assert rows(tmp_path / "spread" / name) == rows(tmp_path / "alone" / name)


def test_a_study_repeats_only_the_runs_that_did_not_finish(tmp_path):
    study, made = Study("folders", tmp_path, jobs=1), tmp_path / "made"
    calls = [(made,), (tmp_path / "parent" / "child",)]
    with pytest.raises(FileNotFoundError):
        study.run("folders", os.mkdir, calls)
    made.rmdir()
    (tmp_path / "parent").mkdir()
    study.run("folders", os.mkdir, calls)
    assert not made.exists()
    assert (tmp_path / "parent" / "child").exists()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("roc", [], "Give --onset"),
        ("roc", ["--onset", 3], "must lie from 16 to 86"),
        ("remaining-life", [], "at least two lives"),
        ("conditions", [], "takes one RECORDINGS.csv"),
    ],
)
def test_a_study_of_lives_that_cannot_work_says_why(tmp_path, worn, name, options, cause):
    with pytest.raises(TrainError, match=cause):
        study(tmp_path, name, *worn[:-2], *options, pictures=0)


@pytest.mark.parametrize(
    ("withheld", "cause"),
    [("ball", "matches no recording. Choose from"), ("healthy", "With healthy withheld")],
)
def test_a_selection_that_cannot_work_says_why(tmp_path, recordings, withheld, cause):
    with pytest.raises(TrainError, match=cause):
        study(tmp_path, "novel-faults", recordings, "--withhold", withheld, pictures=0)
