"""Where a point's speed comes from, in the page's words."""

from hi_edge.config.plant import Machine
from hi_edge.messages import Reading, RpmSource, is_usable

SPEED_SOURCES: dict[RpmSource, str] = {
    "tachometer": "from the tachometer",
    "topic": "from its MQTT topic",
    "config": "as stated",
    "signal": "found in the signal",
}


def speed_note(machine: Machine, reading: Reading | None) -> str | None:
    """Where a reading's speed came from, or why it has none. None if nothing could give one."""
    if not machine.has_speed:
        return None
    if reading is None:
        return "Not measured yet"
    fault = reading.tach_fault and f"Tachometer: {reading.tach_fault.replace('_', ' ')}"
    if reading.rpm_source:
        source = SPEED_SOURCES[reading.rpm_source]
        return ". ".join(filter(None, (source[0].upper() + source[1:], fault)))
    if fault or not is_usable(reading.state):
        return fault or "Not known now"
    if machine.rpm_range:
        return "The signal does not show it"
    return "Waiting for the tachometer" if machine.tach else "Its MQTT topic has not given it"
