"""What the daemon writes to the disk in its first day, at four points and a reading a second.

    python -m benchmarks.writes [--hours 24] [--rate 25600] [--folder DIR] [--broker-down]

It runs at the default settings, with its page, its clips and a real Mosquitto. Linux counts every
byte that the process sends to storage, and its log goes to the same disk. The card is played as
fast as it is judged, while the heartbeat and the kernel's write-back keep to the card's time.
`--folder` must not be a tmpfs, whose writes are not counted.
"""

import argparse
import logging
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from hi_daq.simulator import Bearing
from hi_daq.source import Block
from hi_edge.capture.thread import Capture
from hi_edge.config.overrides import configure, place_points
from hi_edge.messages import HEARTBEAT_S
from hi_edge.service import assembled
from tests.broker import Mosquitto
from tests.running import Card

CHANNELS = (1, 2, 3, 4)
SIGNALS = 61  # seconds, which are played in a ring
REPORT_S = 900


def written_mb() -> float:
    lines = Path("/proc/self/io").read_text().splitlines()
    return int(dict(line.split(": ") for line in lines)["write_bytes"]) / 1e6


def play(work: Path, seconds: int, rate_hz: int, broker_down: bool) -> None:
    card, judged = Card(), SimpleQueue()
    card.channels, card.rate_hz = CHANNELS, rate_hz
    signals = [
        np.stack([Bearing().signal(rate_hz, 1, seed=n, start_s=second) for n in CHANNELS])
        for second in range(SIGNALS)
    ]
    with Mosquitto(work) as broker:
        config = configure(None, state_dir=work / "state", mqtt=broker.url)
        config = place_points(config, CHANNELS, rpm="1800", bearing="6205")
        if broker_down:
            broker.stop()
        first = last = written_mb()
        with (
            Capture(card, config.capture, patient=True) as capture,
            assembled(config, capture) as (daemon, _),
            ThreadPoolExecutor(1) as pool,
        ):
            daemon.observers.append(judged.put)
            running, began = pool.submit(daemon.run), time.time()
            try:
                for second in range(1, seconds + 1):
                    card.put(Block(signals[second % SIGNALS], rate_hz, began + second))
                    judged.get(timeout=60)
                    while daemon.store.backlog and not broker_down:
                        time.sleep(0.001)
                    if second % HEARTBEAT_S == 0:
                        daemon.store.set_status(daemon.status(), heartbeat=True)
                        write_back(daemon.folder)
                    if second % REPORT_S == 0:
                        now = written_mb()
                        assert now > first, "Writes are not counted here. Choose another --folder."
                        pace, last = (now - last) * 86400 / REPORT_S, now
                        print(
                            f"{second / 3600:5.2f} h: {now - first:4.0f} MB so far, "
                            f"lately at {pace:.0f} MB a day",
                            flush=True,
                        )
            finally:
                daemon.stop()
                daemon.stop()
            running.result()


def write_back(folder: Path) -> None:
    """As Linux does every 30 s. A page that is changed again after that counts again.

    In another process, since to close a file here would drop SQLite's locks on it.
    """
    subprocess.run(["sync", *filter(Path.is_file, folder.iterdir())], capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--rate", type=int, default=25_600)
    parser.add_argument("--folder", type=Path, help="On the disk that is to be measured.")
    parser.add_argument("--broker-down", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        logging.basicConfig(filename=Path(folder, "log"), level=logging.INFO)
        play(Path(folder), round(3600 * args.hours), args.rate, args.broker_down)


if __name__ == "__main__":
    main()
