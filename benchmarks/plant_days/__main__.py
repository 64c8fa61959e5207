"""Score hi-edge and its rivals on plant days: by default, on those that may be tuned on."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.plant_days.days import days, faint_days
from benchmarks.plant_days.recordings import write_days
from benchmarks.plant_days.results import score_day, tables
from hi_inference.errors import InferenceError
from hi_inference.models import load_models


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.plant_days", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder of public recordings")
    add("--set-aside", action="store_true", help="the days that are set aside; never tune on them")
    add("--faint", action="store_true", help="the ladder of faint faults")
    add("--only", default="", metavar="SUBSTRING", help="the days that have this in their names")
    add("--model", type=Path, action="append", default=[], metavar="BUNDLE", help="a bundle to use")
    add("--plain", type=float, nargs=2, metavar=("Z", "DB"), help="limits in place of the network")
    add("--write", type=Path, metavar="FOLDER", help="save the days for `hi-edge evaluate` instead")
    options = parser.parse_args()
    try:
        listed = (faint_days if options.faint else days)(options.data)
        load_models(options.model)
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing. See benchmarks/quality/public_data.py.")
    except InferenceError as error:
        parser.error(str(error))
    side = [day for day in listed if day.set_aside == options.set_aside]
    if not (chosen := [day for day in side if options.only in day.name]):
        parser.error(f"no day has {options.only!r} in its name. One is called {side[0].name}.")
    if options.write:
        print(write_days(chosen, options.write))
        return
    scores = []
    scoring = partial(score_day, bundles=tuple(options.model), plain=options.plain)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each worker has a core of its own
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for each in pool.map(scoring, chosen):
            scores.append(each)
            print(f"{len(scores)}/{len(chosen)} {each.name}", file=sys.stderr)
    print(tables(list(zip(chosen, scores, strict=True))))


if __name__ == "__main__":
    main()
