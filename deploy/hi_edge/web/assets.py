"""The page's own files, and the HTML that ties them together."""

import base64
import gzip
import secrets
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

_TEMPLATES = Environment(loader=PackageLoader("hi_edge.web"), autoescape=True)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}  # and keys in their order


@cache
def paths() -> dict[str, Path]:
    """Each asset by name."""
    return {path.name: path for path in sorted((Path(__file__).parent / "static").iterdir())}


@cache
def compressed(name: str) -> bytes:
    return gzip.compress(paths()[name].read_bytes(), 5, mtime=0)


def data_url(mimetype: str, data: bytes) -> str:
    return f"data:{mimetype};base64,{base64.b64encode(data).decode()}"


def inlined(name: str) -> str:
    """An asset as an address that holds it, for a file that needs nothing else."""
    return data_url(TYPES[Path(name).suffix], paths()[name].read_bytes())


def render(template: str, url: Callable[[str], str], **values: Any) -> str:
    """Fill in a template, which finds each asset at `url(name)`."""
    assets = {name: url(name) for name in paths()}
    modules = {name.removesuffix(".js"): at for name, at in assets.items() if name.endswith(".js")}
    values |= {"assets": assets, "modules": modules}
    return _TEMPLATES.get_template(template).render(values)


def content_policy(sources: str) -> tuple[str, str]:
    """A policy that allows nothing but `sources`, and the nonce that lets our two scripts run."""
    nonce = secrets.token_urlsafe(16)
    policy = (
        f"default-src 'none'; script-src {sources} 'nonce-{nonce}'; style-src {sources}; "
        f"img-src {sources} data:; media-src {sources}; connect-src {sources}; "
        "form-action 'self'; base-uri 'none'"
    )
    return policy, nonce
