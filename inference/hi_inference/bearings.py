"""A bearing's defect frequencies, from its number, its geometry or its maker's figures."""

import math
import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache

from hi_inference.errors import InferenceError
from hi_inference.markings import matching_names, plain
from hi_inference.record import Record

MOST_ELEMENTS = 200
_LISTED = 6

# The bearings of public test rigs: elements, their diameter, pitch, contact angle.
_GEOMETRIES = {
    "6203": ("SKF 6203-2RS JEM, in the CWRU data", (8, 0.2656, 1.122, 0.0)),
    "6205": ("SKF 6205-2RS JEM, in the CWRU data", (9, 0.3126, 1.537, 0.0)),
    "6804": ("NSK 6804RS, in the FEMTO data", (13, 3.5, 25.6, 0.0)),
    "UER204": ("LDK UER204, in the XJTU-SY data", (8, 7.92, 34.55, 0.0)),
    "ZA-2115": ("Rexnord ZA-2115, in the IMS data", (16, 0.331, 2.815, 15.17)),
}
# Makers' figures: FTF, BSF, BPFO, BPFI. docs/bearings.md names the sources. Timken's outer ring
# sizes stand under the ISO number of the same size. Its row for 305K contradicts itself, and that
# for 306K repeats 304K's, so these two sizes come from another maker.
_MAKERS = {
    "6004": ("Timken 9104", 0.398, 2.339, 3.578, 5.422),
    "6005": ("Timken 9105", 0.397, 2.328, 3.574, 5.426),
    "6006": ("Timken 9106", 0.417, 2.933, 4.588, 6.412),
    "6202": ("Timken 202K", 0.391, 2.175, 3.125, 4.875),
    "6204": ("Timken 204K", 0.382, 1.992, 3.052, 4.948),
    "6206": ("Timken 206K", 0.396, 2.311, 3.568, 5.432),
    "6207": ("Timken 207K", 0.396, 2.303, 3.565, 5.435),
    "6208": ("Timken 208K", 0.394, 2.256, 3.547, 5.453),
    "6209": ("Timken 209K", 0.402, 2.461, 3.621, 5.379),
    "6210": ("Timken 210K", 0.409, 2.665, 4.093, 5.907),
    "6211": ("Timken 211K", 0.408, 2.620, 4.078, 5.922),
    "6212": ("Timken 212K", 0.407, 2.584, 4.066, 5.934),
    "6213": ("Timken 213K", 0.410, 2.685, 4.099, 5.901),
    "6214": ("Timken 214K", 0.410, 2.702, 4.104, 5.896),
    "6303": ("Timken 303K", 0.364, 1.696, 2.545, 4.455),
    "6304": ("Timken 304K", 0.368, 1.757, 2.574, 4.426),
    "6305": ("NTN-SNR 6305ZZ", 0.368, 1.758, 2.574, 4.426),
    "6306": ("NTN-SNR 6306C3", 0.386, 2.070, 3.084, 4.916),
    "6307": ("Timken 307K", 0.376, 1.888, 3.006, 4.994),
    "6308": ("Timken 308K", 0.378, 1.925, 3.023, 4.977),
    "6309": ("Timken 309K", 0.380, 1.955, 3.037, 4.963),
    "6310": ("Timken 310K", 0.381, 1.981, 3.047, 4.953),
    "6311": ("Timken 311K", 0.382, 2.002, 3.057, 4.943),
    "6312": ("Timken 312K", 0.383, 2.020, 3.064, 4.936),
    "6314": ("Timken 314K", 0.385, 2.050, 3.076, 4.924),
    "6315": ("Timken 315K", 0.385, 2.062, 3.081, 4.919),
    "6316": ("Timken 316K", 0.386, 2.073, 3.086, 4.914),
    "6318": ("Timken 318K", 0.387, 2.091, 3.093, 4.907),
    "22228": ("SKF 22228", 0.432, 3.564, 8.212, 10.788),
}


class Orders(Record):
    """Defect frequencies as multiples of the shaft's speed.

    Attributes:
        bpfo: Elements passing a point of the outer race.
        bpfi: Elements passing a point of the inner race.
        bsf: The spin of one element. A damaged one strikes at twice this.
        ftf: The cage.
    """

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float

    def lines_hz(self, rpm: float) -> dict[str, float]:
        """The rate at which each damaged part strikes."""
        orders = {
            "outer_race": self.bpfo,
            "inner_race": self.bpfi,
            "ball": 2 * self.bsf,
            "cage": self.ftf,
        }
        return {part: order * rpm / 60 for part, order in orders.items()}


class ListedBearing(Record):
    """A row of the table: its orders, and whose figures they are."""

    orders: Orders
    source: str


def orders_from_geometry(
    elements: int, element_diameter: float, pitch_diameter: float, contact_angle_deg: float = 0
) -> Orders:
    """The orders with a turning inner ring. `elements` counts one row; diameters share a unit."""
    if not (3 <= elements <= MOST_ELEMENTS and 0 < element_diameter < pitch_diameter):
        raise InferenceError(
            f"No bearing has {elements} elements of {element_diameter:g} on a pitch diameter of "
            f"{pitch_diameter:g}. Give 3 to {MOST_ELEMENTS} elements, smaller than the pitch."
        )
    filled = elements * element_diameter / (math.pi * pitch_diameter)
    if not 0.15 <= filled <= 1:
        raise InferenceError(
            f"{elements} elements of {element_diameter:g} would fill {filled:.0%} of a pitch "
            f"circle of {pitch_diameter:g}. Count one row, and give both diameters in one unit."
        )
    if not 0 <= contact_angle_deg <= 90:
        raise InferenceError(
            f"The contact angle is {contact_angle_deg:g}°. Give 0 (radial) to 90 (thrust)."
        )
    ratio = element_diameter / pitch_diameter * math.cos(math.radians(contact_angle_deg))
    return Orders(
        bpfo=elements / 2 * (1 - ratio),
        bpfi=elements / 2 * (1 + ratio),
        bsf=pitch_diameter / element_diameter / 2 * (1 - ratio**2),
        ftf=(1 - ratio) / 2,
    )


def read_geometry(text: str) -> dict[str, float]:
    """Read "ELEMENTS,DIAMETER,PITCH" and any ",ANGLE", as `orders_from_geometry` names them."""
    numbers = read_numbers(re.sub(r"(?<=\d) ?(mm|°|deg)", "", text))
    if len(numbers) not in (3, 4) or not numbers[0].is_integer():
        raise InferenceError(
            f"The geometry {text!r} cannot be read. Give the number of elements, their diameter, "
            "the pitch diameter and any contact angle, as in 9,7.94,39.04,0."
        )
    names = ("elements", "element_diameter", "pitch_diameter", "contact_angle_deg")
    return dict(zip(names, numbers, strict=False))


def parse_geometry(text: str) -> Orders:
    """The orders of what `read_geometry` reads."""
    elements, *sizes = read_geometry(text).values()
    return orders_from_geometry(int(elements), *sizes)


def read_numbers(text: str) -> list[float]:
    """Empty unless all are numbers. Between semicolons, a comma is a decimal mark."""
    words = text.replace(",", "." if ";" in text else " ").replace(";", " ").split()
    try:
        return [float(word) for word in words]
    except ValueError:
        return []


def find_bearing(name: str, own: Mapping[str, ListedBearing] | None = None) -> Orders:
    """The orders of a bearing by its marking, such as "6205" or "SKF 6205-2RS C3".

    Args:
        own: A user's table, which is searched before ours.
    """
    tables = (own or {}, bearing_table())
    for table in tables:
        names = matching_names(name, table)
        if len({table[each].orders for each in names}) > 1:
            raise InferenceError(
                f"The bearing {name!r} could be {' or '.join(names[:_LISTED])}, whose orders "
                "differ. Write its name as the table does."
            )
        if names:
            return table[names[0]].orders
    spelled = {plain(each): each for table in tables for each in table}
    forms = plain(name[:40]), re.sub(r"^\D+|[-/ ].*", "", name.upper()[:40])
    near = dict.fromkeys(each for form in forms for each in get_close_matches(form, spelled))
    raise InferenceError(
        f"The bearing {name!r} is not in the table"
        + (f" (spelled like it: {', '.join(spelled[each] for each in near)})" if near else "")
        + ". Give its orders or its geometry, add it to a bearing table of your own, or see "
        "`hi-edge bearings`."
    )


@cache
def bearing_table() -> dict[str, ListedBearing]:
    """Common bearings by number."""
    table = {
        number: ListedBearing(orders=orders_from_geometry(*geometry), source=source)
        for number, (source, geometry) in _GEOMETRIES.items()
    }
    for number, (source, ftf, bsf, bpfo, bpfi) in _MAKERS.items():
        orders = Orders(bpfo=bpfo, bpfi=bpfi, bsf=bsf, ftf=ftf)
        table[number] = ListedBearing(orders=orders, source=source)
    return dict(sorted(table.items(), key=lambda row: (not row[0].startswith("6"), row[0])))
