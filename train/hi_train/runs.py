"""A run: the folder that training leaves and export reads."""

import contextlib
import importlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hi_train.errors import TrainError

_MARK = "recipe.json"
_UNFINISHED = "unfinished"
_COMMON_NAMES = ("manifest.json", "report.html")
_RECIPES = {
    ("health", "default"): "hi_train.health.recipe",
    ("health", "paper"): "hi_train.paper_health.recipe",
    ("faults", "default"): "hi_train.faults.recipe",
    ("faults", "paper"): "hi_train.paper_faults.recipe",
}


def recipe_module(kind: str, recipe: str) -> Any:
    """The module with that recipe's `train` and `export`."""
    return importlib.import_module(_RECIPES[kind, recipe])


@contextlib.contextmanager
def training(run: Path, kind: str, recipe: str) -> Iterator[Path]:
    """A folder to train in. It replaces an earlier run's files only once training has succeeded.

    After an interruption it stays, with its checkpoints.
    """
    new = not run.exists()
    work = run / f".{_UNFINISHED}-{kind}-{recipe}"
    ours = (run / _MARK).exists() or _unfinished(run)
    if not ours and any((run / name).exists() for name in _COMMON_NAMES):
        raise TrainError(f"{run} has files that a run would replace. Give another folder with -o.")
    work.mkdir(parents=True, exist_ok=True)
    try:
        yield work
    except BaseException as error:
        # After Ctrl-C, an earlier run must not pass for the one that was begun.
        if not any(work.iterdir()) and (new or isinstance(error, Exception)):
            work.rmdir()
            if new:
                run.rmdir()
        raise
    (run / _MARK).unlink(missing_ok=True)
    shutil.copytree(
        work,
        run,
        ignore=shutil.ignore_patterns("checkpoints"),
        copy_function=shutil.move,
        dirs_exist_ok=True,
    )
    (run / _MARK).write_text(json.dumps({"kind": kind, "recipe": recipe}))
    for folder in _unfinished(run):
        shutil.rmtree(folder)


def _unfinished(run: Path) -> list[Path]:
    return list(run.glob(f".{_UNFINISHED}-*"))


def recipe_of(run: Path) -> Any:
    """The module of the recipe that trained a finished run."""
    if unfinished := _unfinished(run):
        earlier = f" To export the earlier run, delete {unfinished[0]}." * (run / _MARK).exists()
        raise TrainError(
            f"The training in {run} did not finish. Repeat its command, and it will resume."
            + earlier
        )
    try:
        return recipe_module(**json.loads((run / _MARK).read_text()))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise TrainError(
            f"{run} holds no finished training. "
            "Give the folder that `hi-train hi` or `hi-train faults` wrote with -o."
        ) from error
