"""The metrics of the node and of a point, and their quality. What is not known is never good."""

from hi_edge.messages import Alarm, Event, Reading, Status, is_usable
from hi_edge.sparkplug.payloads import Metric, Quality, Type
from hi_edge.status.point import BAD_SIGNAL, NO_DATA, SENSOR_FAULT, STOPPED, PointStatus

# Each metric's field of a reading, its type and its unit.
_FIGURES = {
    "HealthIndex": ("hi", Type.DOUBLE, None),
    "Severity": ("severity", Type.DOUBLE, "dB"),
    "Level": ("level_db", Type.DOUBLE, "dB"),
    "Velocity": ("velocity_mm_s", Type.DOUBLE, "mm/s"),
    "Zone": ("zone", Type.STRING, None),
    "Peak": ("peak_g", Type.DOUBLE, "g"),
    "Crest": ("crest", Type.DOUBLE, None),
    "Kurtosis": ("kurtosis", Type.DOUBLE, None),
    "Ultrasound": ("ultrasound_db", Type.DOUBLE, "dB"),
    "Speed": ("rpm", Type.DOUBLE, "rpm"),
    "Fault": ("fault", Type.STRING, None),
    "Defect": ("defect", Type.STRING, None),
}
_OF_AN_EVENT = ("id", "kind", "phase", "episode", "summary")


def of_the_node(status: Status) -> list[Metric]:
    return [
        _known("Properties/Version", Type.STRING, status.version),
        _known("Capturing", Type.BOOLEAN, status.capturing),
        _known("Problems", Type.STRING, " ".join(status.problems)),
        _known("LostSamples", Type.INT64, status.lost_samples),
        _known("LostMessages", Type.INT64, status.lost_messages),
    ]


def of_a_point(status: PointStatus, alarm: Alarm | None) -> list[Metric]:
    """A standing alarm outlasts a stop and silence, but the lack of one needs a measurement."""
    lasting = Quality.STALE if status.stale else Quality.GOOD
    unheard = status.unwatched or status.badge in (NO_DATA, STOPPED, BAD_SIGNAL, SENSOR_FAULT)
    heard = Quality.BAD if unheard and not status.stale else lasting
    standing = alarm is not None and alarm.level != "none"
    return [
        Metric("Status", Type.STRING, status.tone, lasting),
        *of_an_alarm(alarm, Quality.GOOD if standing else heard),
        *of_a_reading(status.reading, heard, lasting),
    ]


def of_a_reading(
    reading: Reading | None, heard: Quality = Quality.GOOD, lasting: Quality = Quality.GOOD
) -> list[Metric]:
    """A figure is null unless it is good, since many hosts do not look at the quality.

    Args:
        heard, lasting: The best that its figures can be, and its state and counts.
    """
    if heard == Quality.GOOD and not (reading and is_usable(reading.state)):
        heard = Quality.BAD
    fields = dict(reading or ())
    figures = fields if heard == Quality.GOOD else {}
    least_s, most_s = figures.get("remaining_life_s") or (None, None)
    return [
        _known("State", Type.STRING, fields.get("state"), lasting),
        _known("Measurement", Type.INT64, fields.get("measurement"), lasting),
        _known("Life", Type.INT64, fields.get("life"), lasting),
        *(
            _known(name, kind, figures.get(field), heard, unit)
            for name, (field, kind, unit) in _FIGURES.items()
        ),
        _known("RemainingLifeLeast", Type.DOUBLE, least_s, heard, "s"),
        _known("RemainingLifeMost", Type.DOUBLE, most_s, heard, "s"),
    ]


def of_an_alarm(alarm: Alarm | None, quality: Quality = Quality.GOOD) -> list[Metric]:
    values = (
        ("Active", Type.BOOLEAN, alarm.level != "none" if alarm else None),
        ("Level", Type.STRING, alarm.level if alarm else None),
        ("Text", Type.STRING, " ".join(each.summary for each in alarm.standing) if alarm else None),
        ("Acknowledged", Type.BOOLEAN, alarm.acknowledged if alarm else None),
        ("Muted", Type.BOOLEAN, alarm.muted_until is not None if alarm else None),
    )
    return [_known(f"Alarm/{name}", kind, value, quality) for name, kind, value in values]


def of_an_event(event: Event | None) -> list[Metric]:
    return [
        _known(f"Event/{field.title()}", Type.STRING, getattr(event, field, None))
        for field in _OF_AN_EVENT
    ]


def _known(
    name: str,
    kind: Type,
    value: float | str | None,
    quality: Quality = Quality.GOOD,
    unit: str | None = None,
) -> Metric:
    unknown = value is None and quality == Quality.GOOD
    return Metric(name, kind, value, Quality.BAD if unknown else quality, unit)
