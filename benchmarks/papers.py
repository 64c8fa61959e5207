"""Measure the figures of docs/papers.md, through `hi-train` and `hi-edge replay`.

    python -m benchmarks.papers DATA [PART ...]

Each command is shown as it starts. The studies' reports stay in the work folder, and they resume.
"""

import argparse
import csv
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from benchmarks.quality.public_data import read_rows, unpacked_lives
from benchmarks.quality.tables import Row, table
from hi_edge.messages import FAULT_KINDS
from hi_inference.bundle import read_bundle
from hi_train.recordings import read_recordings

IMS_ONSET = 532
FEMTO_ONSETS = {"femto_1_1": 1637, "femto_1_2": 826}
"""The first of three measurements with an RMS above the mean plus 3σ of measurements 30-149."""

TRAIN_S, TEST_S = 3, 5
SHORT = "--epochs", 5
LONGEST_SHOWN = 50

Part = Callable[["Bench"], Iterator[list[Row]]]


@dataclass(frozen=True)
class Bench:
    """Where the data is, and whether the lesser studies also train to convergence."""

    data: Path
    work: Path
    full: bool

    @property
    def ims(self) -> list[object]:
        life = unpacked_lives(self.data, self.work) / "ims_2"
        return [life, "--channel", 1, "-o", self.work / "ims"]

    def femto(self, *names: str) -> list[object]:
        lives = unpacked_lives(self.data, self.work)
        return [*(lives / name for name in names), "-o", self.work / "femto"]

    def cwru(self, name: str, keep: Callable[[Row], bool], **columns: object) -> Path:
        """A list of those of the paper's ten classes that `keep` takes."""
        folder, path = self.data.resolve() / "cwru", self.work / f"{name}.csv"
        rows = [
            row | {"file": folder / row["file"]} | columns
            for row in read_rows(folder / "recordings.csv")
            if keep(row) and "@" not in row["label"] and "28" not in row["label"]
        ]
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return path

    def study(self, name: str, arguments: list[object], *short: object) -> Iterator[list[Row]]:
        """Its main tables. `short` are the options that cut it down, unless it runs in full."""
        _command("hi-train", "study", name, *arguments, *(() if self.full else short))
        out = Path(str(arguments[arguments.index("-o") + 1]))
        for table_name in name, f"{name}-verdicts", f"{name}-training":
            if (path := out / f"{table_name}.csv").exists():
                yield read_rows(path)


def encoder(bench: Bench) -> Iterator[list[Row]]:
    """The second paper's bundle on the 48 kHz split, without the ball faults."""
    known = bench.cwru("known", lambda row: _at_48(row) and row["defect"] != "ball", end_s=TRAIN_S)
    bundle = bench.work / "encoder.bundle"
    yield _bundled(bundle, "faults", known)
    rows = []
    for recording in read_recordings(bench.cwru("split", _at_48)):
        (signal,) = replace(recording, start_s=TRAIN_S, end_s=TEST_S).signals(TEST_S - TRAIN_S)
        path = bench.work / "tested.wav"
        soundfile.write(path, signal.samples, round(signal.rate_hz), "FLOAT")
        readings, events = _replay(path, "--model", bundle, "--measure", "0.25s")
        rows.append(
            {
                "record": recording.label,
                "measurements": str(len(readings)),
                "named rightly": str(sum(each["fault"] == recording.label for each in readings)),
                "novel": str(sum(each["novel"] for each in readings)),
                "raised": ", ".join(event["kind"] for event in events),
            }
        )
    yield rows


def health(bench: Bench) -> Iterator[list[Row]]:
    """The first paper's bundle on the life that it learned from, and on its surviving neighbour."""
    life, bundle = bench.ims[0], bench.work / "health.bundle"
    yield _bundled(bundle, "hi", life, "--channel", 1)
    rows = []
    for channel in (1, 2):
        readings, events = _replay(life, "--channel", channel, "--model", bundle)
        hi = np.array([reading["hi"] for reading in readings], float)
        spans = {f"HI {a}-{b}": hi[a : b + 1] for a, b in ((300, 500), (540, 700), (702, 975))}
        rows.append(
            {"channel": str(channel)}
            | {name: f"{part.min():.2f}-{part.max():.2f}" for name, part in spans.items()}
            | {"raised": ", ".join(f"{each['kind']} {each['measurement']}" for each in events)}
        )
    yield rows


def of_ims(name: str, *options: object, short: Sequence[object] = ()) -> Part:
    return lambda bench: bench.study(name, [*bench.ims, "--onset", IMS_ONSET, *options], *short)


def of_femto(name: str, *options: object, short: Sequence[object] = ()) -> Part:
    onsets = [word for onset in FEMTO_ONSETS.values() for word in ("--onset", onset)]
    return lambda bench: bench.study(name, [*bench.femto(*FEMTO_ONSETS), *onsets, *options], *short)


def of_cwru(name: str, withheld: str) -> Part:
    def part(bench: Bench) -> Iterator[list[Row]]:
        listed, out = bench.data / "cwru_48k" / "recordings.csv", f"without-{withheld.strip('*')}"
        return bench.study(name, [listed, "--withhold", withheld, "-o", bench.work / out])

    return part


def remaining_life(bench: Bench) -> Iterator[list[Row]]:
    lives = bench.femto(*FEMTO_ONSETS, "femto_1_4", "femto_1_6")
    return bench.study("remaining-life", lives, *SHORT)


PARTS: dict[str, list[Part]] = {
    "encoder": [encoder],
    "health": [health],
    "roc": [of_ims("roc", "--scaling", "range"), of_femto("roc", "--scaling", "range")],
    "roc-short": [of_ims("roc", short=SHORT), of_femto("roc", short=SHORT)],
    "hi": [of_ims("hi"), of_femto("hi")],
    "grid": [of_ims("grid", short=("--epochs", 2))],
    "weak-labels": [of_ims("weak-labels", short=SHORT), of_femto("weak-labels", short=SHORT)],
    "latent": [of_ims("latent", short=SHORT)],
    "shift": [of_ims("shift", short=(*SHORT, "--seeds", 2))],
    "remaining-life": [remaining_life],
    "load-1": [of_cwru("conditions", "1")],
    "load-2": [of_cwru("conditions", "2")],
    "ball": [of_cwru("novel-faults", "B*")],
    "inner-race": [of_cwru("novel-faults", "IR*")],
}


def _at_48(row: Row) -> bool:
    return (row["rate_hz"], row["condition"]) == ("48000", "0") and row["file"] != "174.mat"


def _bundled(bundle: Path, *training: object) -> list[Row]:
    """Train and export by the paper's recipe. Returns the float and int8 scores."""
    run = bundle.with_suffix("")
    _command("hi-train", *training, "--recipe", "paper", "-o", run)
    _command("hi-train", "export-tflite", run, "-o", bundle)
    return [
        {"form": form} | {name: f"{score:.1%}" for name, score in scores.items()}
        for form, scores in read_bundle(bundle).manifest.scores.items()
    ]


def _replay(*arguments: object) -> tuple[list[Any], list[Any]]:
    """The readings, and the fault events that were raised."""
    messages = list(map(json.loads, _command("hi-edge", "replay", "--json", *arguments)))
    payloads = [message["payload"] for message in messages]
    return (
        [message["payload"] for message in messages if message["topic"].endswith("/hi")],
        [
            each
            for each in payloads
            if each.get("kind") in FAULT_KINDS and each["phase"] == "raised"
        ],
    )


def _command(program: str, *arguments: object) -> list[str]:
    """Run it, show the processor time that it took, and return its lines."""
    words = list(map(str, arguments))
    print("$", program, shlex.join(words), file=sys.stderr, flush=True)
    before = os.times()
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *words], stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        sys.exit(done.returncode)
    print(f"{sum(os.times()[2:4]) - sum(before[2:4]):.0f} s of one core", file=sys.stderr)
    return done.stdout.splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public recordings")
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--work", type=Path, default=Path(".cache/papers"), help="for the results")
    parser.add_argument("--full", action="store_true", help="cut no study short: takes many hours")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.data, options.work, options.full)
    for name in options.parts:
        print(f"## {name}\n", flush=True)
        for rows in (rows for part in PARTS[name] for rows in part(bench)):
            print(table(rows[:LONGEST_SHOWN]), flush=True)


if __name__ == "__main__":
    main()
