"""The second paper's case studies: a condition withheld, and a family of faults withheld."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import compress, product

import numpy as np

from hi_inference.verdicts import HEALTHY
from hi_train import report
from hi_train.errors import TrainError
from hi_train.paper_faults import recipe as paper_faults
from hi_train.paper_faults.recordings import check_classes, spool_recordings
from hi_train.papers.spool import spool_folder
from hi_train.progress import say
from hi_train.recordings import Recording
from hi_train.studies.features import SPACES, Selection, default_verdicts, examine
from hi_train.studies.study import Findings, Study

_CONDITIONS_EPSILON = 0.2  # the paper's table 2
_MOST_WINDOWS = 5000
_QUICK_WINDOWS = 60
_TABLES = {
    "Windows of 512 samples": "acc|outliers|silhouette",
    "Their clusters by OPTICS": "OPTICS",
    "Their clusters by k-means": "k-means",
}


def conditions(study: Study, recordings: list[Recording], withhold: Sequence[str]) -> Findings:
    """Tables 3 and 4 and figure 2. Unless told, each inner condition is withheld in turn."""
    values = [recording.condition or "" for recording in recordings]
    names = sorted(set(values) - {""}, key=lambda name: (_leading_number(name), name))
    if len(names) < 2:
        raise TrainError(
            "This study needs recordings at two or more conditions. "
            "Name each row's load or speed in the column `condition`."
        )
    masks = _matching(values, withhold) or {
        name: [value == name for value in values] for name in names[1:-1] or names
    }
    return _case("New operating conditions", study, recordings, masks, _CONDITIONS_EPSILON)


def novel_faults(study: Study, recordings: list[Recording], withhold: Sequence[str]) -> Findings:
    """Table 5 and figure 3. Unless told, each family is withheld in turn: B7 and B14 are one."""
    labels = [recording.label for recording in recordings]
    families = [re.sub(r"(?<=\D)\d.*", "", label) for label in labels]
    masks = _matching(labels, withhold) or {
        name: [family == name for family in families] for name in sorted(set(families) - {HEALTHY})
    }
    return _case("Novel faults", study, recordings, masks, paper_faults.EPSILON)


def _case(
    title: str,
    study: Study,
    recordings: list[Recording],
    masks: dict[str, list[bool]],
    epsilon: float,
) -> Findings:
    """`masks` says, for each selection, which recordings it withholds."""
    check_classes(recordings)
    if study.quick and len(masks) > 1:
        masks = dict([next(iter(masks.items()))])
        say(f"The quick form withholds only {next(iter(masks))}.")
    sides = [
        (list(compress(recordings, np.logical_not(mask))), list(compress(recordings, mask)))
        for mask in masks.values()
    ]
    for name, (known, _) in zip(masks, sides, strict=True):
        try:
            check_classes(known)
        except TrainError as error:
            raise TrainError(f"With {name} withheld: {error}") from error
    most = _QUICK_WINDOWS if study.quick else _MOST_WINDOWS
    with spool_folder(study.out) as folder:
        data = spool_recordings(recordings, folder)
        selections = [
            Selection(*map(np.flatnonzero, (~out & ~data.held_out, ~out & data.held_out, out)))
            for out in (np.array(mask)[data.recording] for mask in masks.values())
        ]
        common = data.spool.path.name, 1 if study.quick else None, study.seed
        defaults = study.run("default recipe", default_verdicts, [(*s, *common) for s in sides])
        calls = {
            f"{name} withheld: {space}": (space, data, selection, epsilon, study.schedule, most)
            for (name, selection), space in product(zip(masks, selections, strict=True), SPACES)
        }
        spaces = study.train("spaces", examine, calls)
    runs = dict(zip(product(masks, SPACES), spaces, strict=True))

    findings = Findings(title)
    findings.sections.append(
        report.paragraph(
            f"Rate: {data.spool.rate_hz:g} Hz. T is the last fifth of each known "
            "recording, and Tp the withheld recordings. TE is the triplet encoder, AE an "
            "autoencoder, and CLE the classifier's encoder. R counts clusters, and outliers as "
            "one. AMI, h and c are their adjusted mutual information, homogeneity and completeness."
        )
    )
    rows = [{"withheld": name, "space": space} | run.scores for (name, space), run in runs.items()]
    findings.tables[study.name] = list(rows)
    for heading, pattern in _TABLES.items():
        shown = [
            {key: value for key, value in row.items() if re.match(f"withheld|space|{pattern}", key)}
            for row in rows
        ]
        findings.sections.append(report.table(heading, shown))
    rows = [
        {"withheld": name, "recipe": recipe} | (verdicts or {})
        for name, default in zip(masks, defaults, strict=True)
        for recipe, verdicts in {"paper": runs[name, "TE"].verdicts, "default": default}.items()
    ]
    findings.table(f"{study.name}-verdicts", "Measurements of 0.25 s, by the int8 bundles", rows)
    for (name, space), run in runs.items():
        if run.plane:
            findings.points(f"{study.name}-tsne", {"withheld": name, "space": space}, **run.plane)
            points = np.column_stack([run.plane["x"], run.plane["y"]])
            for column in ("label", "OPTICS", "k-means"):
                heading = f"{name} withheld: t-SNE of {space}, by {column}"
                marked = run.plane[column].astype(str)
                if column == "label":
                    marked = np.where(run.plane["set"] == "Tp", marked + " (Tp)", marked)
                else:
                    marked = np.where(marked == "-1", "outlier", np.strings.zfill(marked, 2))
                findings.sections.append(report.embedding(heading, points, marked))
    return findings


def _matching(values: list[str], withhold: Sequence[str]) -> dict[str, list[bool]]:
    """Each of `withhold` is one selection: names or patterns, separated by commas."""
    masks = {}
    for text in withhold:
        patterns = [text] if text in values else [part.strip() for part in text.split(",")]
        hits = [
            [p == value or fnmatchcase(value.lower(), p.lower()) for value in values]
            for p in patterns
        ]
        for pattern, hit in zip(patterns, hits, strict=True):
            if not any(hit):
                raise TrainError(
                    f"--withhold {pattern} matches no recording. "
                    f"Choose from {', '.join(sorted(set(values) - {''}))}."
                )
        masks[text] = np.any(hits, axis=0).tolist()
    return masks


def _leading_number(text: str) -> float:
    found = re.search(r"\d+(\.\d+)?", text)
    return float(found[0]) if found else 0.0
