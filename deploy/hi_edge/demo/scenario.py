"""A wearing pump, a blower out of balance and a dry motor, as a subscriber hears of them."""

import math
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.console import Console
from rich.text import Text

from hi_daq.simulator import Bearing, Simulator
from hi_daq.source import Samples
from hi_edge.capture.thread import Capture
from hi_edge.config.broker import Mqtt
from hi_edge.config.settings import Config
from hi_edge.demo.broker import embedded_broker
from hi_edge.messages import TOPIC_ROOT, Event, Reading, Status
from hi_edge.mqtt.connection import Connection
from hi_edge.service import assembled
from hi_edge.status.console import plain_console
from hi_edge.status.event_line import event_line

LIFE_S = 40

_NODE = "demo"
_WEARING = "drive-end"
_MEASURE_S = 0.5
_DRY_FROM_S = 24
_BAR = 20


class _RunningDry(Bearing):
    def add_to(self, samples: Samples, rate_hz: float, seed: int, start: int) -> None:
        dry_db = self.dry_db if start >= _DRY_FROM_S * rate_hz else 0
        Bearing(dry_db=dry_db).add_to(samples, rate_hz, seed, start)


_POINTS = {  # each one's machine, and what its sensor hears
    _WEARING: ("pump", Bearing("outer_race", strength=8, wear_s=(8, LIFE_S))),
    "fan-end": ("pump", Bearing()),
    "blower": ("blower", Bearing(fault="imbalance", velocity_mm_s=5.5)),
    "motor": ("motor", _RunningDry(dry_db=10)),
}


def run_demo(*, stay: bool) -> None:
    """Run the real daemon until the bearing is worn out or, with `stay`, until Ctrl-C."""
    console = plain_console(soft_wrap=True)
    with (
        embedded_broker() as mqtt,
        Connection(mqtt) as subscriber,
        tempfile.TemporaryDirectory(prefix="hi-edge-demo-") as folder,
        ThreadPoolExecutor(1) as pool,
    ):
        subscriber.subscribe(f"{TOPIC_ROOT}/{_NODE}/#")
        config = _config(mqtt, Path(folder))
        bearings = [bearing for _, bearing in _POINTS.values()]
        source = Simulator(bearings, seconds=math.inf if stay else LIFE_S)
        # Patient, so that a slow computer runs late and loses nothing.
        with (
            Capture(source, config.capture, patient=True) as capture,
            assembled(config, capture) as (daemon, url),
        ):
            console.print(
                f"A simulated pump, at 204.8 kHz. Its {_WEARING} bearing wears out in {LIFE_S} s."
            )
            console.print(f"A blower is out of balance, and a motor runs dry at {_DRY_FROM_S} s.")
            console.print(f"The broker is at {mqtt.url}. Each line below came through it.")
            console.print(f"The page is at {url}\n", style="bold")
            telling = pool.submit(_tell, subscriber, console)
            telling.add_done_callback(lambda _: daemon.stop())
            daemon.run()
        telling.result()
    if not stay:
        console.print("\nThe demo is over. `hi-edge demo --stay` keeps the page open.")


def _config(mqtt: Mqtt, folder: Path) -> Config:
    machines = dict.fromkeys(machine for machine, _ in _POINTS.values())
    return Config.model_validate(
        {
            "node": _NODE,
            "state_dir": folder,
            "mqtt": mqtt,
            "capture": {"device": "sim", "measure": _MEASURE_S},
            "learning": {"run_in": 1, "learn": 7},
            "alarms": {"friction_delay": 5},
            "clips": {"margin": 2},
            "machine": [{"name": name, "rpm": Bearing().rpm} for name in machines],
            "point": [
                {"name": name, "channel": channel, "machine": machine, "bearing": "6205"}
                for channel, (name, (machine, _)) in enumerate(_POINTS.items(), 1)
            ],
        }
    )


def _tell(subscriber: Connection, console: Console) -> None:
    """Print every event and a reading a second, until the node goes offline."""
    while True:
        for message in subscriber.poll(0.2):
            leaf = message.topic.rpartition("/")[2]
            if leaf == Event.leaf:
                console.print(event_line(Event.model_validate_json(message.payload)))
            elif leaf == Reading.leaf:
                reading = Reading.model_validate_json(message.payload)
                seconds = reading.measurement * _MEASURE_S
                if reading.point == _WEARING and seconds.is_integer() and seconds < LIFE_S:
                    console.print(_reading_line(reading, seconds))
            elif leaf == Status.leaf and not Status.model_validate_json(message.payload).online:
                return


def _reading_line(reading: Reading, seconds: float) -> Text:
    start = f"{seconds:3.0f} s  {reading.point}  {reading.level_db:5.1f} dB  "
    if reading.hi is None:
        return Text(f"{start}{reading.state.replace('_', '-')}", "dim")
    bar = ("#" * round(reading.hi * _BAR)).ljust(_BAR, ".")
    return Text.assemble(
        f"{start}HI {reading.hi:.2f} ",
        (bar, "green" if reading.hi >= 0.5 else "red"),
        f"  severity {reading.severity:4.1f} dB",
    )
