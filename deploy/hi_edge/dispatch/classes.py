"""Each output's class. It is imported on use, since its library may not be installed."""

from importlib import import_module

from hi_edge.errors import EdgeError
from hi_edge.outputs.output import Output

CLASSES = {
    "mqtt": "hi_edge.mqtt.uplink:Uplink",
    "sparkplug": "hi_edge.sparkplug.node:EdgeNode",
    "opcua": "hi_edge.opcua.server:Server",
    "notify": "hi_edge.notify.notifier:Notifier",
}
_IN_REPLAY = {"mqtt": "hi_edge.mqtt.publisher:ReplayOutput"}


def load(name: str, *, replay: bool = False) -> type[Output]:
    """Import an output's class."""
    module, _, attribute = (CLASSES | _IN_REPLAY if replay else CLASSES)[name].partition(":")
    try:
        output: type[Output] = getattr(import_module(module), attribute)
    except ModuleNotFoundError as error:
        raise EdgeError(
            f"[{name}] needs the package {error.name}. Install it with: "
            f"pip install 'hi-edge[{name}]'"
        ) from error
    return output
