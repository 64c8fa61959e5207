"""From a finished run to a bundle, unless int8 costs too much."""

import zipfile
from pathlib import Path

from hi_daq.whole_files import written_whole
from hi_inference.bundle import Bundle
from hi_train.errors import TrainError
from hi_train.runs import recipe_of

MAX_LOSS = 0.01
"""The most that a score may fall from float to int8: one point."""


def export(run: Path, path: Path) -> Bundle:
    """Convert a run to int8, and write the whole bundle or nothing."""
    recipe = recipe_of(run)
    if path.is_dir() or not path.parent.is_dir():
        raise TrainError(f"Cannot write the bundle as {path}. Name a file in a folder that exists.")
    if path.is_file() and path.stat().st_size and not zipfile.is_zipfile(path):
        raise TrainError(f"{path} exists and is no bundle. Give another name with -o.")
    try:
        bundle: Bundle = recipe.export(run)
    except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile) as error:
        raise TrainError(f"The run in {run} is damaged ({error}). Train it again.") from error
    check_scores(bundle)
    try:
        with written_whole(path) as partial:
            bundle.write(partial)
    except OSError as error:
        raise TrainError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    return bundle


def check_scores(bundle: Bundle) -> None:
    """Refuse a bundle that int8 made worse. In every score, higher is better."""
    scores = bundle.manifest.scores
    for name, before in scores["float"].items():
        after = scores["int8"][name]
        if not round(before - after, 9) <= MAX_LOSS:
            raise TrainError(
                f"No bundle was written: on held-out data, int8 lowers {name} from {before:.1%} to "
                f"{after:.1%}, by more than a point. Train with more data, more --epochs or "
                "another --seed."
            )
