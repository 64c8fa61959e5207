"""Setting up a study of lives: everything is read and checked before any training."""

from collections.abc import Sequence

from hi_train.errors import TrainError
from hi_train.lives import RecordedLife
from hi_train.paper_health.lives import check_one_rate, check_wear, spool_life
from hi_train.papers.spool import spool_folder
from hi_train.studies import autoencoders, health_index, remaining_life
from hi_train.studies.study import Findings, Study
from hi_train.studies.wear import WearStudy

_WITH_ONSETS = {
    "hi": health_index.hi,
    "shift": health_index.shift,
    "roc": autoencoders.roc,
    "grid": autoencoders.grid,
    "weak-labels": autoencoders.weak_labels,
}
_WITHOUT = {"latent": autoencoders.latent, "remaining-life": remaining_life.remaining_life}


def study_lives(
    study: Study,
    files: Sequence[RecordedLife],
    onsets: Sequence[int],
    *,
    run_in_s: float | None,
    learn_s: float | None,
    seeds: int | None = None,
    scaling: str | None = None,
    change_point: str = "pelt",
) -> Findings:
    if study.name in _WITH_ONSETS and len(onsets) != len(files):
        raise TrainError(
            f"This study needs each life's true onset: there are {len(files)} lives and "
            f"{len(onsets)} onsets. Give --onset MEASUREMENT once for each life, in their order."
        )
    if len({life.name for life in files}) < len(files):
        raise TrainError("Two lives have the same name, and tables go by name. Rename one.")
    if study.name == "remaining-life":
        check_one_rate(files)
        if len(files) < 2:
            raise TrainError("This study matches a life with others. Give at least two lives.")
    with spool_folder(study.out) as folder:
        lives = [spool_life(life, folder, run_in_s, learn_s) for life in files]
        if study.name in _WITH_ONSETS:
            for life, onset in zip(lives, onsets, strict=True):
                life.check_onset(onset)
        if study.name == "remaining-life":
            for life in lives:
                check_wear(life)
        wear = WearStudy(
            study, files, lives, onsets, run_in_s, learn_s, scaling, change_point, seeds
        )
        return (_WITH_ONSETS | _WITHOUT)[study.name](wear)
