"""The outputs by name. The name is also that of the config's section, and of the extra."""

from dataclasses import dataclass

from hi_edge.config.settings import Config

_ALARMS = ("event", "alarm")
_ALL = ("hi", *_ALARMS)


@dataclass(frozen=True)
class OutputKind:
    """One output.

    Attributes:
        switch: The key of its section that turns it on.
        leaves: The messages that are queued for it.
    """

    switch: str
    leaves: tuple[str, ...]


OUTPUTS = {
    "mqtt": OutputKind("url", _ALL),
    "sparkplug": OutputKind("group", _ALL),
    "opcua": OutputKind("port", ()),
    "notify": OutputKind("enabled", _ALARMS),
}


def enabled(config: Config) -> list[str]:
    """The outputs that the config turns on."""
    return [
        name
        for name, kind in OUTPUTS.items()
        if getattr(getattr(config, name, None), kind.switch, None)
    ]
