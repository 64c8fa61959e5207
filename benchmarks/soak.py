"""Does the daemon last? Half an hour in real time, or a year on a fast clock. Linux only.

    python -m benchmarks.soak real [--minutes 30]
    python -m benchmarks.soak year [--days 365] [--rate 25600]

The year has four channels, one second every ten minutes, in a store capped at 20 MB with 20 MB of
clips. The page is looked at each month. The broker is away in the fourth month, and a bearing wears
from the ninth. With fewer days, a month is a twelfth of them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.live import look_at_page, memory_mb, watch_run
from hi_daq.bursts import Bursts
from hi_daq.simulator import Bearing, Simulator
from hi_edge.capture.thread import Capture
from hi_edge.config.overrides import place_points
from hi_edge.config.settings import Config
from hi_edge.service import assembled
from tests.broker import Mosquitto

PERIOD_S = 600


def year(work: Path, days: int, rate_hz: float) -> None:
    seconds, month = days * 86400, days * 86400 // PERIOD_S // 12
    source = Simulator(
        [Bearing("outer_race", 4, wear_s=(seconds * 8 / 12, seconds))],
        rate_hz=rate_hz,
        bursts=Bursts(1, PERIOD_S),
        real_time=False,
        seconds=seconds,
        block_s=1,
    )
    with Mosquitto(work) as broker:
        fields = {
            "state_dir": work / "state",
            "capture": {"measure": 1, "every": PERIOD_S},
            "mqtt": {"url": broker.url},
            "storage": {"max_mb": 20},
            "clips": {"max_mb": 20},
        }
        config = place_points(Config(**fields), source.channels, rpm=1800, bearing="6205")
        cpu_s, began, shown = time.process_time(), time.time(), []

        def look(outcomes) -> None:
            nonlocal cpu_s
            if not (reading := outcomes[0].reading) or (reading.measurement + 1) % month:
                return
            look_at_page(url, began, reading.time.timestamp())
            number, status = (reading.measurement + 1) // month, daemon.status()
            sizes = {path: path.stat().st_size / 1e6 for path in daemon.folder.glob("state.*")}
            whole = subprocess.run(["du", "-sb", daemon.folder], capture_output=True).stdout
            cpu_ms, cpu_s = 1000 * (time.process_time() - cpu_s) / month, time.process_time()
            print(
                f"month {number:2}: memory {memory_mb(os.getpid()):.0f} MB, store "
                f"{sum(sizes.values()):.1f} MB of {int(whole.split()[0]) / 1e6:.1f} MB, "
                f"{cpu_ms:.2f} ms of CPU a measurement, HI {reading.hi}, backlog {status.backlog}, "
                f"lost {status.lost_messages}, pruned {status.pruned_readings}",
                flush=True,
            )
            shown.append(number)
            if number == 3:
                broker.stop()
            elif number == 4:
                broker.start()

        with (
            Capture(source, config.capture, patient=True) as capture,
            assembled(config, capture) as (daemon, url),
        ):
            daemon.observers.append(look)
            daemon.run()
            print(f"peak memory {memory_mb(os.getpid(), 'VmHWM'):.0f} MB")
        assert len(shown) == 12, "a month's look failed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["real", "year"])
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--rate", type=float, default=25_600)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.which == "year":
            year(Path(folder), args.days, args.rate)
        elif not watch_run(Path(folder), channels=4, seconds=60 * args.minutes):
            sys.exit("Samples were lost.")


if __name__ == "__main__":
    main()
