"""Units as people type them, and as files state them. What is not plain is unknown."""

import re
import unicodedata
from collections.abc import Sequence

from hi_daq.errors import DaqError
from hi_daq.units import VOLT, Unit

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
_PREFIXES = {"": 1.0, "m": 0.001, "milli": 0.001, "u": 1e-6, "micro": 1e-6}
_WORDS = {
    **dict.fromkeys(("g", "gs", "g's", "gn"), Unit("g")),
    **dict.fromkeys(("v", "volt", "volts"), VOLT),
    **dict.fromkeys(("pa", "pascal", "pascals"), Unit("Pa")),
}
_UNITS = {
    **{p + word: unit.times(by) for p, by in _PREFIXES.items() for word, unit in _WORDS.items()},
    **{f"{length}/s2": Unit("m/s2", metres) for length, metres in _METRES.items()},
    **{f"{length}/s": Unit("mm/s", 1000 * metres) for length, metres in _METRES.items()},
    "ips": Unit("mm/s", 25.4),
}
_RESPELLINGS = (
    (r"^\ufffd|μ", "u"),  # a code page's µ and ² are no UTF-8, and come as U+FFFD
    (r"\ufffd$|squared$", "2"),
    (r"[\s^*·⋅.()\[\]{}]|(?<=milli)-", ""),
    (r"per|[\u2215\u2044]", "/"),
    (r"sec(ond)?s?", "s"),
    (r"inch(es)?", "in"),
    (r"met(er|re)s?", "m"),
    (r"^millim", "mm"),
    (r"/s/s$|(?<!/)s[-−]2$", "/s2"),
    (r"(?<!/)s[-−]1$", "/s"),
)
_AMOUNT = re.compile(r"\s*((?:\d+(?:\.\d*|,\d\d?(?!\d))?|\.\d+)(?:e[-+]?\d+)?)?(.*)", re.DOTALL)
_BRACKETED = re.compile(r"\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\)")
_ENDING = re.compile(
    r"(?:^|[\s_,/])((?:[mcu]?m|in)[/_]s(?:ec)?(?:\^?2|²|\ufffd)?)$|[\s_,/](m?[gv]|pa|ips)$",
    re.IGNORECASE,
)
# One letter may as well be a place or a direction, unless the rest of the heading bears it out.
_BORNE_OUT = {"g": r"acc|vib|beschl|^a_?[xyz](?![a-z])", "v": r"volt|spannung| in$"}


def stated_unit(text: str) -> Unit | None:
    """The unit that a text such as `m/s²`, `mg` or `in/s` spells. None for any other."""
    text = unicodedata.normalize("NFKC", text.replace("Â", "")).strip(" \t\0\"'")
    if "MPa" in text:
        return None
    text = text.lower()
    for pattern, plain in _RESPELLINGS:
        text = re.sub(pattern, plain, text)
    return _UNITS.get(text)


def parse_unit(text: str) -> Unit:
    """A typed unit. An amount may stand before it: `50 g` says that a sample of 1 is 50 g."""
    typed = _AMOUNT.fullmatch(text)
    if not (typed and (unit := stated_unit(typed[2]))):
        raise DaqError(
            f"{text!r} is not a unit that hi-edge knows. Write g, m/s2, mm/s, Pa or V, or one "
            "such as mg, in/s or mV."
        )
    return unit.times(float(typed[1].replace(",", "."))) if typed[1] else unit


def units_in_headings(headings: Sequence[str]) -> list[Unit | None]:
    """The unit in each heading, such as `Accel [g]`, `DE (m/s²)` or `velocity_mm_s`."""
    # Beside an (H), a (V) is vertical.
    if any(re.search(r"[(\[]H[)\]]", heading, re.IGNORECASE) for heading in headings):
        headings = [re.sub(r"(?i)[(\[]V[)\]]", "", heading) for heading in headings]
    return [_in_heading(heading.strip()) for heading in headings]


def _in_heading(heading: str) -> Unit | None:
    units = {stated_unit(found[1] or found[2] or "") for found in _BRACKETED.finditer(heading)}
    if units := units - {None}:
        return units.pop() if len(units) == 1 else None
    if heading.lower() in ("volt", "volts"):
        return VOLT
    if not (ending := _ENDING.search(heading)):
        return None
    before, word = heading[: ending.start()], ending[1] or ending[2]
    if re.search(r"(?i)(?<![a-z])m?v$|pc$", before) and heading[ending.start()] == "/":
        return None  # a sensitivity, such as 100 mV/g
    if not re.search(_BORNE_OUT.get(word.lower(), ""), before, re.IGNORECASE):
        return None
    return stated_unit(word.replace("_", "/"))
