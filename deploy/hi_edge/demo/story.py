"""A pump whose drive-end bearing wears out, told from what a subscriber receives."""

import math
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.console import Console
from rich.text import Text

from hi_daq.simulator import Bearing, Simulator
from hi_edge.config.broker import Mqtt
from hi_edge.config.settings import Config
from hi_edge.demo.broker import embedded_broker
from hi_edge.live.capture import Capture
from hi_edge.live.service import assembled
from hi_edge.messages import TOPIC_ROOT, Event, Reading, Status
from hi_edge.mqtt.connection import Connection
from hi_edge.offline.summary import event_line

LIFE_S = 40

_NODE = "demo"
_WEARING, _SOUND = "drive-end", "fan-end"
_MEASURE_S = 0.5
_BEARING = Bearing("outer_race", strength=8, wear_s=(8, LIFE_S))
_BAR = 20


def run_demo(*, stay: bool) -> None:
    """Run the real daemon until the bearing is worn out or, with `stay`, until Ctrl-C."""
    console = Console(highlight=False, markup=False, soft_wrap=True)
    with (
        embedded_broker() as mqtt,
        Connection(mqtt) as subscriber,
        tempfile.TemporaryDirectory(prefix="hi-edge-demo-") as folder,
        ThreadPoolExecutor(1) as pool,
    ):
        subscriber.subscribe(f"{TOPIC_ROOT}/{_NODE}/#")
        config = _config(mqtt, Path(folder))
        source = Simulator([_BEARING], channels=(1, 2), seconds=math.inf if stay else LIFE_S)
        # Patient, so that a slow computer runs late and loses nothing.
        with (
            Capture(source, config.capture, patient=True) as capture,
            assembled(config, capture) as (daemon, url),
        ):
            console.print(
                f"A simulated pump, at 204.8 kHz. Its {_WEARING} bearing wears out in {LIFE_S} s."
            )
            console.print(f"The broker is at {mqtt.url}. Each line below came through it.")
            console.print(f"The page is at {url}\n", style="bold")
            telling = pool.submit(_tell, subscriber, console)
            telling.add_done_callback(lambda _: daemon.stop())
            daemon.run()
        telling.result()
    if not stay:
        console.print("\nThe demo is over. `hi-edge demo --stay` keeps the page open.")


def _config(mqtt: Mqtt, folder: Path) -> Config:
    points = enumerate((_WEARING, _SOUND), 1)
    return Config.model_validate(
        {
            "node": _NODE,
            "state_dir": folder,
            "mqtt": mqtt,
            "capture": {"device": "sim", "measure": _MEASURE_S},
            "learning": {"run_in": 1, "learn": 7},
            "clips": {"margin": 2},
            "machine": [{"name": "pump", "rpm": _BEARING.rpm}],
            "point": [{"name": name, "channel": n, "bearing": "6205"} for n, name in points],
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
