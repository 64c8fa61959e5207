import pytest

from hi_train.errors import TrainError
from hi_train.export import export
from hi_train.faults.examples import HELD_OUT, read_examples
from hi_train.recordings import Recording
from hi_train.runs import recipe_of, training
from tests.train.simulated import BEARINGS, recorded


def finished(run):
    with training(run, "faults", "default") as work:
        (work / "manifest.json").write_text("{}")


def test_an_earlier_run_is_not_exported_in_place_of_an_interrupted_one(tmp_path):
    finished(tmp_path)
    with pytest.raises(KeyboardInterrupt), training(tmp_path, "faults", "paper"):
        raise KeyboardInterrupt
    with pytest.raises(TrainError, match="did not finish"):
        recipe_of(tmp_path)
    finished(tmp_path)
    assert recipe_of(tmp_path).__name__ == "hi_train.faults.recipe"


def test_files_that_are_not_ours_are_not_replaced(tmp_path):
    own = tmp_path / "manifest.json"
    own.write_text("mine")
    with pytest.raises(TrainError, match="another folder"):
        finished(tmp_path)
    finished(tmp_path / "run")
    with pytest.raises(TrainError, match="is no bundle"):
        export(tmp_path / "run", own)
    assert own.read_text() == "mine"


def test_a_condition_with_one_short_clip_is_trained_on(tmp_path):
    recordings = [
        Recording(
            recorded(tmp_path / f"{label}{n}.wav", BEARINGS[label], 0.3, n),
            label,
            None,
            None,
            speed,
        )
        for label in ("healthy", "outer")
        for n, speed in enumerate(["slow"] * 4 + ["fast"])
    ]
    examples, _ = read_examples(recordings)
    assert set(examples.where(examples.fold != HELD_OUT).condition) == {0, 1}
