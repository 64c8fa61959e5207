"""Each command's time and memory on an input of the usual size, and on one ten times as large.

    python -m benchmarks.commands [--work DIR] [JOB...]

The inputs of all jobs take 8 GB in the work folder. The outputs send to receivers on this machine.
"""

import argparse
import resource
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import timed

LEARN = "--run-in 0 --learn 12s --json"
PHYSICS = "--rpm 1800 --bearing 6205"
REPORT = "--report {out}.html"
SENDING = "--run-in 0 --learn 12s --measure 0.25s --config {config}"
DAEMON = f"hi-edge run --device sim:outer_race --rate 12800 {PHYSICS} {SENDING} --duration 20s"

# The name and the usual size of each kind. Unless it says, a signal is a channel of 51.2 kHz.
INPUTS = {
    "card": ("{} s of four channels at 204.8 kHz.wav", 170),
    "files": ("{} files of 0.1 s", 1000),
    **{ending: (f"{{}} s.{ending}", 60) for ending in ("wav", "flac", "tdms", "mat", "csv")},
    "ramp": ("{} s of a ramp and its tachometer.wav", 60),
    "route": ("{} points of 24 visits of 4 s", 20),
    "cases": ("{} cases of 4 s", 20),
    "alarms": ("{} s at 12.8 kHz with an alarm every 30 s.wav", 120),
    "points": ("20 s of {} points at 12.8 kHz", 2),
    "year": ("a year of {} points", 1),
    "classes": ("three classes of {} s", 20),
    "life": ("a life of {} files", 300),
}
# The kind of input, the command, and what tells it from the other jobs: options, or the one table
# of the config that the daemon gets. Its page is always on.
JOBS = {
    "wav": ("card", f"hi-edge replay {{}} {LEARN}", ""),
    "files": ("files", "hi-edge replay {} --json", ""),
    **{kind: (kind, f"hi-edge replay {{}} {LEARN}", "") for kind in ("flac", "tdms", "mat")},
    "csv": ("csv", f"hi-edge replay {{}} {LEARN} --rate 51200", ""),
    "inspect-csv": ("csv", "hi-edge inspect {} --rate 51200", ""),
    "inspect-files": ("files", "hi-edge inspect {}", ""),
    "report": ("wav", f"hi-edge replay {{}} {LEARN} {PHYSICS}", REPORT),
    "diagnose": ("wav", f"hi-edge diagnose {{}} {PHYSICS}", ""),
    "range": ("wav", "hi-edge diagnose {} --bearing 6205", "--rpm 1500-2100"),
    "tach": ("ramp", "hi-edge diagnose {} --bearing 6205 --channel 1", "--tach 2"),
    "route": ("route", f"hi-edge route {{}} {PHYSICS} --unit g", ""),
    "route-report": ("route", f"hi-edge route {{}} {PHYSICS} --unit g", REPORT),
    "evaluate": ("cases", "hi-edge evaluate {}/cases.csv", ""),
    "export": ("year", "hi-edge export --state-dir {} -o {out}", ""),
    "backup": ("year", "hi-edge backup {out} --state-dir {}", ""),
    "check": ("year", "hi-edge check --device sim --state-dir {}", ""),
    "alarms": ("alarms", f"hi-edge replay {{}} {SENDING}", ""),
    "alarms-notify": ("alarms", f"hi-edge replay {{}} {SENDING}", "--output notify"),
    **{
        output: ("points", f"{DAEMON} --state-dir {{out}}", f"[{output}]")
        for output in ("web", "sparkplug", "opcua", "notify")
    },
    "faults": ("classes", "hi-train faults {}/recordings.csv -o {out}", ""),
    # Each further epoch costs the same whatever the input's size.
    "hi": ("life", "hi-train hi {} -o {out} --run-in 0 --learn 30m", "--epochs 1"),
}


def _timed_alone(words: list[str]) -> str:
    seconds, peak_mb = timed(*words)
    cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return f"{seconds:.1f} s ({cpu_s:.1f} s), {peak_mb:.0f} MB"


def _cost(command: str, path: Path, kind: str, size: int) -> str:
    """Timed from a new, small process: a command starts with its parent's mark of peak memory."""
    from benchmarks.inputs import write_input
    from benchmarks.receivers import Receivers

    if kind != "points" and not path.exists():
        write_input(path, kind, size)
    with TemporaryDirectory(dir=path.parent) as work, ExitStack() as stack:
        places = {"out": Path(work, "out"), "config": Path(work, "config.toml")}
        command, _, table = command.removesuffix("]").partition("[")
        if "{config}" in command:
            lines = stack.enter_context(Receivers(Path(work))).config().splitlines()
            lines = ["web.port = 0", *(line for line in lines if line.startswith(table))]
            places["config"].write_text("\n".join(lines))
        words = [word.format(path, **places) for word in command.split()]
        if kind == "points":
            words += [f"--channel={number + 1}" for number in range(size)]
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(_timed_alone, words).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, help=f"any of {', '.join(JOBS)}")
    parser.add_argument("--work", type=Path, default=Path(".cache/commands"))
    parser.add_argument("--shrink", type=int, default=1, help="divide both sizes by this")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for program in ("hi-edge", "hi-train"):
        print(f"`{program} --help`: {min(timed(program, '--help')[0] for _ in range(5)):.2f} s")
    print("\n| command | usual input | time (CPU), memory | at ten times the size |")
    print("|---|---|--:|--:|")
    for job in options.jobs:
        kind, command, telling = JOBS[job]
        name, usual = INPUTS[kind]
        usual = max(1, usual // options.shrink)
        shown = " ".join([*command.split()[:2], telling.removesuffix(" {out}.html")]).strip()
        cells = [f"`{shown}`", name.format(usual)]
        for size in (usual, 10 * usual):
            path = options.work.absolute() / name.format(size)
            cells.append(_cost(f"{command} {telling}", path, kind, size))
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
