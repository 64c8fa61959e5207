"""The file of URLs, and sending to them. No URL, and no word of a library's, leaves this module."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from apprise import Apprise, AppriseAsset, NotifyBase, plugins

from hi_edge.errors import EdgeError
from hi_edge.notify.pending import Notification

HEARTBEAT = "heartbeat"
NOBODY = f"The urls_file has only a {HEARTBEAT}, so nobody gets alarms. Add a recipient's URL."

_PATIENCE_S = 30.0  # what is answered too late has arrived all the same, and would be repeated
_MOST_CHARACTERS = 100_000
_LINE = re.compile(r"(?:(?P<name>[\w-]{1,32})\s*=\s*)?(?P<url>(?P<scheme>[a-zA-Z0-9]+)://\S+)")
_HTTP_STATUS = re.compile(r"error=([1-5]\d\d)\b")
_ASSET = AppriseAsset(
    app_id="hi-edge",
    app_desc="hi-edge",
    async_mode=False,
    service_timeout=0,  # it would send from a pool that the targets share, and that delays a stop
)

# Their logs quote URLs and answers.
for _name in ("apprise", "urllib3", "oauthlib", "requests_oauthlib"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Target:
    """One recipient. Its `name` is safe to show."""

    def __init__(self, name: str, service: NotifyBase) -> None:
        self.name = name
        self._apprise = Apprise(service, asset=_ASSET)

    def send(self, message: Notification) -> str | None:
        """Wait until it has been accepted, or else return why it was not."""
        with self._apprise.notify(
            message.body, message.title, message.urgency, body_format="text"
        ) as result:
            if result:
                return None
            said = " ".join(entry.message for entry in result.logs())
        if status := _HTTP_STATUS.search(said):
            return _refused(int(status[1]))
        return "it cannot be reached, or it refuses the login or the recipient"


class Heartbeat:
    """The address of a dead man's switch, which raises its own alarm when it is not called."""

    def __init__(self, url: str) -> None:
        self._request = Request(url, headers={"User-Agent": "hi-edge"})

    def send(self) -> str | None:
        """As `Target.send`."""
        try:
            urlopen(self._request, timeout=_PATIENCE_S).close()
        except HTTPError as error:
            with error:
                return _refused(error.code)
        except (OSError, ValueError, HTTPException):
            return "it cannot be reached"
        return None


@dataclass(frozen=True)
class Recipients:
    targets: tuple[Target, ...]
    heartbeat: Heartbeat | None


def read_recipients(path: Path) -> Recipients:
    """Each line is `NAME = URL`, or a URL that is named after its scheme."""
    targets: dict[str, Target] = {}
    heartbeat, urls = None, set()
    for number, line in enumerate(map(str.strip, _read(path).split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        try:
            if not (found := _LINE.fullmatch(line)):
                raise EdgeError("Write it as NAME = URL, without quotes, spaces or a comment.")
            url, scheme = found["url"], found["scheme"].lower()
            name = found["name"] or (f"{scheme}-{number}" if scheme in targets else scheme)
            if name in targets or url in urls or (name.lower() == HEARTBEAT and heartbeat):
                raise EdgeError("An earlier line has the same name or URL.")
            urls.add(url)
            if name.lower() != HEARTBEAT:
                targets[name] = Target(name, _service(url, scheme))
            elif re.fullmatch(r"https?://[\w.:\[\]-]+([/?][!-~]*)?", url, re.ASCII):
                heartbeat = Heartbeat(url)
            else:
                raise EdgeError("The heartbeat needs an http:// or https:// URL, without a login.")
        except (EdgeError, ValueError) as error:
            why = error if isinstance(error, EdgeError) else "That is not a URL."
            raise EdgeError(f"Line {number} of {path} cannot be used. {why}") from None
    if not (targets or heartbeat):
        raise EdgeError(f"{path} has no URL. Write one on each line, or unset urls_file.")
    return Recipients(tuple(targets.values()), heartbeat)


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(_MOST_CHARACTERS)
    except OSError as error:
        raise EdgeError(
            f"Cannot read the urls_file {path}: {error.strerror}. "
            "It must name a file that this user may read."
        ) from None
    except UnicodeError:
        raise EdgeError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


def _service(url: str, scheme: str) -> NotifyBase:
    service = _instantiate_alone(url, scheme)
    if service is None:
        service = Apprise.instantiate(url, _ASSET)
    if service is None:
        raise EdgeError(
            "Apprise does not know its scheme, or finds a part missing or wrong. A webhook is "
            "json:// or jsons://, and mail is mailto:// or mailtos://."
        )
    service.retry, service.optional = 0, False  # retries are ours, and no failure may be hidden
    if len(service) > 1:
        raise EdgeError(
            "It has several recipients, and all would be told again whenever one fails. "
            "Give each a line of its own."
        )
    if "rto=" not in url:
        service.socket_read_timeout = _PATIENCE_S
    return service


def _instantiate_alone(url: str, scheme: str) -> NotifyBase | None:
    """Import only the plugin that names the scheme. Apprise would load all, which takes 23 MB."""
    folder = Path(plugins.__file__).parent
    naming = re.compile(rf'protocol = [^=]*"{scheme}"'.encode())
    for path in (*folder.glob("*/base.py"), *folder.glob("*.py")):
        if naming.search(path.read_bytes()):
            parts = path.relative_to(folder).with_suffix("").parts
            with suppress(Exception):  # Apprise's own way is tried next
                members = vars(import_module(".".join((plugins.__name__, *parts)))).values()
                kinds: list[Any] = [
                    each
                    for each in members
                    if isinstance(each, type) and issubclass(each, NotifyBase)
                ]
                [kind] = (each for each in kinds if scheme in each.schemas(each) and each.enabled)
                fields = kind.parse_url(url.replace("/#", "/%23"))
                return kind(**(fields or {}), asset=_ASSET) if fields else None
    return None


def _refused(status: int) -> str:
    return f"it answers with the HTTP status {status}"
