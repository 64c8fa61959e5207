"""The page, the clips and the report against the clock.

    python -m benchmarks.page [year] [viewers] [greasing] [loop] [report]

`year`, `viewers` and `greasing` run the daemon in real time on 16 simulated channels at 204.8 kHz,
over a store that holds a year. Linux only, with the tests' Chromium; run it on a quiet machine.
"""

import argparse
import gzip
import json
import os
import random
import re
import subprocess
import tempfile
import time
import tracemalloc
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median, quantiles

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.live import memory_mb
from benchmarks.year import DAY_S, PHYSICS, YEAR_S, fill_year, live
from hi_daq.simulator import RATE_HZ, Bearing
from hi_daq.source import Block
from hi_daq.wav import write_wav
from hi_edge.clips.recorder import ClipRecorder
from hi_edge.config.overrides import place_points
from hi_edge.config.settings import Config
from hi_edge.judging.monitor import Monitor
from hi_edge.store.folder import connect
from hi_edge.store.records import read_latest
from hi_edge.store.spectra import keep_spectra
from hi_edge.store.speeds import keep_speeds
from hi_edge.web.server import Page
from hi_inference.models import load_models
from tests.commands import BIN
from tests.served import CHROMIUM

POINTS = 16
VIEWERS = 10
VIEWING_S = 60
GREASING_S = 10
LOOKS_A_SECOND = 5
GOOD, WORN = Bearing(), Bearing("outer_race", 3)
# Resolves with the time since navigation began, once that element has been painted.
SHOWN = """(selector) => new Promise((resolve) => {
  const look = () => document.querySelector(selector)
    ? requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))
    : setTimeout(look, 5);
  look();
})"""
PLOTTED = "#point:not([hidden], .loading)"
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_OPENER.addheaders = [("Accept-Encoding", "gzip")]


@contextmanager
def daemon_on_a_year(work: Path) -> Iterator[tuple[str, int]]:
    """The page's address and the daemon's process id."""
    state, config = work / "state", work / "hi-edge.toml"
    if not state.exists():
        fill_year(state, POINTS, clips=100)
    config.write_text("[clips]\nmax_age = '400d'\nmax_mb = 1e5\n[web]\nport = 0\n")
    command = [BIN / "hi-edge", *live(POINTS), "--state-dir", state, "--config", config]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            url = next(found[0] for line in daemon.stderr if (found := re.search(r"http\S+", line)))
            time.sleep(3)
            yield url, daemon.pid
        finally:
            daemon.terminate()
            daemon.communicate()


def year(work: Path) -> None:
    took_ms = defaultdict(list)
    with daemon_on_a_year(work) as (url, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        for number in range(1, 6):
            with browser.new_page() as page:
                page.goto(url, wait_until="commit")
                took_ms["the overview, with an empty cache"].append(page.evaluate(SHOWN, ".card"))
                clicked = page.locator(f"#card-ch{number}").evaluate(
                    "(card) => (card.click(), performance.now())"
                )
                took_ms["a point's plots, from the overview"].append(
                    page.evaluate(SHOWN, PLOTTED) - clicked
                )
            with browser.new_page() as page:
                page.goto(f"{url}#/ch{number + 5}", wait_until="commit")
                took_ms["a link to a point, with an empty cache: its verdict"].append(
                    page.evaluate(SHOWN, "#state h1")
                )
                took_ms["and its plots"].append(page.evaluate(SHOWN, PLOTTED))
                for _ in range(3):  # a browser keeps the compiled scripts from the second visit on
                    page.goto("about:blank")
                    page.goto(f"{url}#/ch{number + 10}", wait_until="commit")
                    again_ms = page.evaluate(SHOWN, PLOTTED)
                took_ms["the same on a later visit"].append(again_ms)
            with browser.new_page() as page:
                page.goto(f"{url}grease/ch{number}", wait_until="commit")
                took_ms["the greasing view, with an empty cache: its level"].append(
                    page.evaluate(SHOWN, "#shot:enabled")
                )
    for what, times in took_ms.items():
        print(f"{what}: median {median(times):.0f} ms, most {max(times):.0f} ms")


def view(url: str, number: int) -> list[float]:
    """Ask what a busy technician's browser would: a refresh and a zoom a second, and clips."""
    chance, point, took_ms = random.Random(number), f"ch{number + 1}", []

    def get(path: str) -> bytes:
        began = time.monotonic()
        with _OPENER.open(url + path) as answer:
            body = answer.read()
        took_ms.append(1000 * (time.monotonic() - began))
        return body

    end = time.monotonic() + VIEWING_S
    while time.monotonic() < end:
        clips = json.loads(gzip.decompress(get(f"api/point/{point}")))["clips"]
        span_s = chance.choice([3600, DAY_S, 7 * DAY_S, 30 * DAY_S, YEAR_S])
        get(f"api/history/{point}?from={time.time() - span_s}&to={time.time()}")
        get(f"api/signal/{point}/latest")
        if chance.random() < 0.1:
            get("api/overview")
            get(f"sound/{point}/{chance.choice(clips)['name']}?tune_hz=40000")
        time.sleep(1)
    return took_ms


def viewers(work: Path) -> None:
    with daemon_on_a_year(work) as (url, pid), ThreadPoolExecutor(VIEWERS) as pool:
        alone, _ = _cores(pid, lambda: time.sleep(10))
        alone_mb = memory_mb(pid, "VmHWM")
        viewed, took_ms = _cores(pid, lambda: list(pool.map(view, [url] * VIEWERS, range(VIEWERS))))
        viewed_mb, took_ms = memory_mb(pid, "VmHWM"), np.concatenate(took_ms).tolist()
    with closing(connect(work / "state")) as db:
        lost = read_latest(db, "status")[""]["lost_samples"]
    print(
        f"{VIEWERS} viewers, {len(took_ms)} requests in {VIEWING_S} s: {lost} samples lost; "
        f"answers in median {median(took_ms):.0f} ms, 99% within "
        f"{quantiles(took_ms, n=100)[-1]:.0f} ms; the daemon took {viewed:.2f} cores and "
        f"{viewed_mb:.0f} MB, against {alone:.2f} and {alone_mb:.0f} with no viewer"
    )


def greasing(work: Path) -> None:
    """What it costs the daemon when one point's greasing view is open, and when ten are."""

    def look(point: int) -> None:
        for _ in range(GREASING_S * LOOKS_A_SECOND):
            _OPENER.open(f"{url}api/grease/ch{point + 1}").close()
            time.sleep(1 / LOOKS_A_SECOND)

    with daemon_on_a_year(work) as (url, pid), ThreadPoolExecutor(VIEWERS) as pool:
        print(f"no greasing: {_cores(pid, lambda: time.sleep(GREASING_S))[0]:.2f} cores")
        for count in (1, VIEWERS):
            cores, _ = _cores(pid, lambda count=count: list(pool.map(look, range(count))))
            print(f"{count} being greased: {cores:.2f} cores")


def _cores(pid: int, work: Callable[[], object]) -> tuple[float, object]:
    def used_s() -> float:
        fields = Path(f"/proc/{pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    began, before = time.monotonic(), used_s()
    result = work()
    return (used_s() - before) / (time.monotonic() - began), result


def loop(work: Path) -> None:
    """What the page and the clips cost the daemon's loop, when every channel fails at once."""
    for channels in (4, 64):
        settings = {"learning": {"run_in": 0, "learn": "10s"}, "web": {"port": 0}}
        config = place_points(Config.model_validate(settings), range(1, channels + 1))
        (state := work / f"loop-{channels}").mkdir()
        monitor, took_ms, held_mb = Monitor(config, load_models()), defaultdict(list), []
        with (
            closing(connect(state, "rwc")) as db,
            closing(ClipRecorder(config, state)) as clips,
            closing(Page(config, state)) as page,
        ):
            observers = {"clips": clips.add, "page": page.add}
            observers["waterfall"] = lambda outcomes: keep_spectra(db, outcomes)
            observers["speeds"] = lambda outcomes: keep_speeds(db, outcomes)
            db.execute("BEGIN")
            for second in range(36):
                row = (WORN if second >= 24 else GOOD).signal(RATE_HZ, 1, start_s=second)
                if second == 16:
                    tracemalloc.start()
                outcomes = monitor.process(Block(np.tile(row, (channels, 1)), RATE_HZ, second))
                for name, observer in observers.items():
                    began = time.thread_time()
                    observer(outcomes)
                    if not tracemalloc.is_tracing():
                        took_ms[name].append(1000 * (time.thread_time() - began))
                del outcomes
                time.sleep(1 - time.monotonic() % 1)  # the disk gets the time that a card gives it
                held_mb.append(tracemalloc.get_traced_memory()[0] / 1e6)
            tracemalloc.stop()
        costs = ", ".join(f"{name} {median(times):.2f}" for name, times in took_ms.items())
        print(
            f"{channels} channels: {costs} ms of CPU a second; {held_mb[23]:.0f} MB held, and "
            f"{max(held_mb):.0f} MB while every channel raises an alarm"
        )


def report(work: Path) -> None:
    for count in (1000, 10_000):
        (folder := work / f"{count} files of 0.1 s").mkdir()
        for number in range(count):
            bearing = WORN if number > 0.8 * count else GOOD
            row = bearing.signal(25_600, 0.1, start_s=number / 10)
            write_wav(folder / f"{number}.wav", [Block(row[None], 25_600, 1.7e9 + 60 * number)])
        _replay(folder, work)
    for seconds in (60, 600):
        rows = (
            (WORN if at > 0.8 * seconds else GOOD).signal(RATE_HZ, 1, start_s=at)
            for at in range(seconds)
        )
        path = work / f"{seconds} s at 204.8 kHz.wav"
        write_wav(path, (Block(row[None], RATE_HZ, 1.7e9) for row in rows))
        _replay(path, work, "--measure", "1s", "--run-in", "0", "--learn", "20s")


def _replay(path: Path, work: Path, *options: str) -> None:
    html, costs = work / "report.html", []
    for more in ([], ["--report", html]):
        command = [BIN / "hi-edge", "replay", path, *PHYSICS, *options, *more]
        began = time.monotonic()
        replay = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(replay.pid, 0)
        assert status == 0
        costs.append(
            f"{time.monotonic() - began:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU) "
            f"and {usage.ru_maxrss * 1024 / 1e6:.0f} MB"
        )
    size_mb = html.stat().st_size / 1e6
    print(f"{path.name}: {costs[1]} for a report of {size_mb:.1f} MB; without, {costs[0]}")


def main() -> None:
    parts = {part.__name__: part for part in (report, year, viewers, greasing, loop)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", nargs="*", default=list(parts))
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().which:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
