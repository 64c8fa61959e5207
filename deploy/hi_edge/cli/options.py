"""The options that several commands share. `hi_edge.config.overrides` applies them."""

from pathlib import Path
from typing import Annotated

from typer import Option

ConfigFile = Annotated[
    Path | None, Option("--config", metavar="FILE", help="A TOML config; options override it.")
]
StateDir = Annotated[
    Path | None, Option("--state-dir", metavar="DIR", help="Where baselines and history are kept.")
]
Device = Annotated[str | None, Option("--device", help="sim, ni:Dev1/ai0:3 or audio:NAME.")]
Model = Annotated[
    list[Path] | None,
    Option("--model", metavar="BUNDLE", help="Replaces the model of its kind. Repeatable."),
]
Rate = Annotated[float | None, Option("--rate", metavar="HZ", help="The sample rate.")]
Channel = Annotated[
    list[str] | None,
    Option("--channel", metavar="NAME|NUMBER", help="A channel; numbers start at 1. Repeatable."),
]
Columns = Annotated[
    str | None,
    Option(
        "--columns",
        metavar="NAME,…",
        help="A table's columns, as in 'time(ms),DE(g),-'; a dash leaves one out.",
    ),
]
SkipRows = Annotated[
    int | None, Option("--skip-rows", metavar="N", help="The lines to ignore at the top of a text.")
]
Encoding = Annotated[
    str | None,
    Option("--encoding", metavar="NAME", help="Of text, as in cp1252; UTF-8 unless given."),
]
Measure = Annotated[
    str | None, Option("--measure", metavar="TIME", help="The length of a measurement, as in 1s.")
]
RunIn = Annotated[
    str | None,
    Option("--run-in", metavar="TIME", help="Ignored at the start of a life; 15m unless given."),
]
Learn = Annotated[
    str | None,
    Option("--learn", metavar="TIME", help="Learned as the healthy baseline; 1h unless given."),
]
Rpm = Annotated[
    str | None,
    Option("--rpm", metavar="N|LOW-HIGH", help="The shaft speed, or a range in which to find it."),
]
Tach = Annotated[
    str | None, Option("--tach", metavar="NAME|NUMBER", help="The channel of a tachometer.")
]
Pulses = Annotated[
    int | None,
    Option("--pulses", metavar="N", help="The tachometer's pulses a turn; 1 unless given."),
]
Bearing = Annotated[
    str | None, Option("--bearing", metavar="NUMBER", help="The bearing's number, as in 6205.")
]
Orders = Annotated[
    str | None,
    Option("--orders", metavar="BPFO,BPFI,BSF,FTF", help="Defect frequencies over shaft speed."),
]
Geometry = Annotated[
    str | None,
    Option(
        "--geometry",
        metavar="N,D,PITCH,ANGLE",
        help="Elements, their diameter, pitch diameter, angle.",
    ),
]
BearingTable = Annotated[
    Path | None,
    Option("--bearing-table", metavar="FILE", help="A CSV of your own bearings, for --bearing."),
]
Unit = Annotated[
    str | None,
    Option("--unit", metavar="g|m/s2|mm/s|Pa|V", help="Of files that do not state their own."),
]
Size = Annotated[
    str | None,
    Option("--size", metavar="medium|large", help="Large is over 300 kW; medium unless given."),
]
Mounting = Annotated[
    str | None,
    Option("--mounting", metavar="rigid|flexible", help="For the zones; flexible unless given."),
]
Teeth = Annotated[
    str | None, Option("--teeth", metavar="N[,N…]", help="The teeth of each gear on the shaft.")
]
Vanes = Annotated[
    int | None, Option("--vanes", metavar="N", help="The vanes or blades on the shaft.")
]
Table = Annotated[
    Path | None,
    Option(
        "--table", metavar="FILE", help="A CSV of speeds, bearings and units, by point or file."
    ),
]
Interval = Annotated[
    str | None, Option("--interval", metavar="TIME", help="The spacing of files that have no time.")
]
Report = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Write a report that can be mailed.")
]
Node = Annotated[str | None, Option("--node", metavar="NAME", help="This box's name in topics.")]
Mqtt = Annotated[
    str | None, Option("--mqtt", metavar="URL", help="The broker: mqtt://HOST:PORT or mqtts://…")
]
Output = Annotated[
    list[str] | None,
    Option("--output", metavar="NAME", help="Also drive this output of the config. Repeatable."),
]
Json = Annotated[bool, Option("--json", help="Write JSON lines to stdout; all else to stderr.")]
