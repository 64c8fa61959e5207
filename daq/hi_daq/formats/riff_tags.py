"""What field recorders note in a WAV file's chunks: the start, and the names of the tracks."""

import html
import re

from hi_daq.dates import time_in
from hi_daq.formats import Timing

_AUDIOMOTH = re.compile(
    r"Recorded at ([\d:.]+) (\d\d)/(\d\d)/(\d{4}) \(UTC(?:([-+])(\d\d?)(?::(\d\d))?)?\)"
)


def start_in(chunks: dict[bytes, bytes]) -> Timing:
    """The first that is there. Only the first two can name their zone."""
    stamps = {}
    if found := _AUDIOMOTH.search(chunks.get(b"LIST", b"").decode("latin-1")):
        clock, day, month, year, sign, hours, minutes = found.groups("")
        zone = f"{sign or '+'}{hours:0>2}:{minutes:0>2}"
        stamps["AudioMoth's comment"] = f"{year}-{month}-{day} {clock}{zone}"
    if found := re.search(r"(?m)^Timestamp:(.*)", chunks.get(b"guan", b"").decode("latin-1")):
        stamps["the GUANO chunk"] = found[1]
    # A broadcast WAV has its date and time at a fixed place, with any marks in them.
    stamp = re.sub(r"\D", "-", chunks.get(b"bext", b"")[320:338].decode("latin-1"))
    stamps["the bext chunk"] = f"{stamp[:10]} {stamp[10:]}"
    times = (Timing(time=time_in(stamp), time_from=origin) for origin, stamp in stamps.items())
    return next((each for each in times if each.time), Timing())


def track_names(chunks: dict[bytes, bytes], count: int) -> list[str]:
    """By the iXML chunk; empty where it has none."""
    names = {}
    for track in re.findall(
        r"(?s)<TRACK>.*?</TRACK>", chunks.get(b"iXML", b"").decode(errors="replace")
    ):
        fields = dict(re.findall(r"<(\w+)>\s*([^<]*?)\s*</", track))
        names[fields.get("INTERLEAVE_INDEX")] = html.unescape(fields.get("NAME", ""))
    return [names.get(str(number + 1), "") for number in range(count)]
