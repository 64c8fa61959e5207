"""Channels of 204.8 kHz that `hi-edge replay` carries, beside stock and an earlier commit.

    python -m benchmarks.speed [--seconds 900] [--beside COMMIT] [--work DIR]

The file has four 24-bit channels, of which two develop a fault. The HI, a fault bundle and
physics are on, and every message is written as JSON. Linux only; run it on a quiet machine.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from benchmarks import stock
from benchmarks.timing import timed
from hi_daq.simulator import RATE_HZ, Bearing, Simulator
from hi_daq.wav import write_wav
from hi_inference.envelope import envelopes_of
from hi_inference.impacts import impacts
from hi_inference.signal import Signal

CHANNELS = 4
ROUNDS = 3
TOP_HZ = 715  # of the envelopes, for this bearing and speed
TARGETS = {"stock": 25, "earlier": 1.7}


def prepare(work: Path, seconds: int) -> None:
    """Write the stock networks, a fault bundle, and a long file with one of a tenth its length."""
    if not (work / "faults.bundle").exists():
        stock.build(work)
        rows = ["file,label"]
        for defect in ("none", "outer_race", "inner_race"):
            _record(work / f"{defect}.wav", [Bearing(defect, 2)], 8, channels=1)
            rows.append(f"{defect}.wav,{'healthy' if defect == 'none' else defect}")
        (work / "recordings.csv").write_text("\n".join(rows))
        for command in (
            ["faults", work / "recordings.csv", "-o", work / "run"],
            ["export-tflite", work / "run", "-o", work / "faults.bundle"],
        ):
            timed("hi-train", *command)
    for length_s in (seconds // 10, seconds):
        wear_s = (length_s / 2, length_s * 0.6)
        bearings = [Bearing(defect, 2, wear_s=wear_s) for defect in ("outer_race", "ball")]
        if not (path := work / f"{length_s}s.wav").exists():
            _record(path, bearings, length_s, CHANNELS)


def check_out(commit: str, work: Path) -> str:
    """Unpack a commit's packages, and give the search path at which Python finds them first."""
    folder, packages = work.absolute() / commit, ("daq", "inference", "deploy")
    folder.mkdir(exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit, *packages])
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return os.pathsep.join(str(folder / package) for package in packages)


def time_replay(work: Path, seconds: int, cores: set[int], **env: str) -> tuple[float, float]:
    os.sched_setaffinity(0, cores)
    options = "--measure 1s --run-in 0 --learn 20s --rpm 1800 --bearing 6205 --json"
    files = work / f"{seconds}s.wav", "--model", work / "faults.bundle"
    return timed("hi-edge", "replay", *files, *options.split(), **env)


def _record(path: Path, bearings: list[Bearing], seconds: int, channels: int) -> None:
    numbers = range(1, channels + 1)
    source = Simulator(bearings, channels=numbers, real_time=False, seconds=seconds, block_s=1)
    write_wav(path, source.blocks())


def _front_end_channels() -> float:
    """The spectrum, the impacts and the envelopes, with nothing read, judged or written."""
    second = Bearing().signal(RATE_HZ, 1)
    began = time.perf_counter()
    for _ in range(200):
        signal = Signal(second, RATE_HZ)
        signal.spectrum(), impacts(signal), envelopes_of(signal, TOP_HZ)
    return 200 / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=900)
    parser.add_argument("--beside", default="3e3fd8f", help="by default, release 0.1.0")
    parser.add_argument("--work", type=Path, default=Path(".cache/speed"))
    options = parser.parse_args()
    work, seconds = options.work, options.seconds
    work.mkdir(parents=True, exist_ok=True)
    # In a process of its own, or a replay would inherit TensorFlow's mark of peak memory.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(prepare, work, seconds).result()

    earlier = check_out(options.beside, work)
    first, second = sorted(os.sched_getaffinity(0))[:2]
    samples = Bearing().signal(RATE_HZ, 5)
    rounds = []
    for _ in range(ROUNDS):
        two_s, _ = time_replay(work, seconds, {first, second})
        short_s, short_mb = time_replay(work, seconds // 10, {first})
        long_s, long_mb = time_replay(work, seconds, {first})
        earlier_s, _ = time_replay(work, seconds, {first}, PYTHONPATH=earlier)
        yardsticks = stock.channels(work, samples), _front_end_channels(), earlier_s
        rounds.append((*yardsticks, short_s, long_s, two_s, short_mb, long_mb))
    base, front_end, earlier_s, short_s, long_s, two_s, short_mb, long_mb = map(
        median, zip(*rounds, strict=True)
    )
    whole = CHANNELS * seconds / long_s
    steady = CHANNELS * (seconds - seconds // 10) / (long_s - short_s)
    print("| | channels | times stock |\n|---|--:|--:|")
    for name, channels in (
        ("stock", base),
        (f"{options.beside}, one core, the whole command", CHANNELS * seconds / earlier_s),
        (f"`replay` of {seconds} s, one core, the whole command", whole),
        ("the same without start-up", steady),
        ("two cores, the whole command", CHANNELS * seconds / two_s),
        ("the spectrum, impacts and envelopes alone", front_end),
    ):
        print(f"| {name} | {channels:.0f} | {channels / base:.1f} |")
    print(f"\n{whole / base:.1f} times stock; the target is {TARGETS['stock']}.")
    print(f"{earlier_s / long_s:.2f} times {options.beside}; the target is {TARGETS['earlier']}.")
    print(f"Two cores give {long_s / two_s:.2f} times one.")
    print(
        f"Peak memory: {short_mb:.0f} MB for {seconds // 10} s, {long_mb:.0f} MB for {seconds} s."
    )


if __name__ == "__main__":
    main()
