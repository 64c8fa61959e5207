"""Points and times in file names. A point's name is limited in letters, and a file's in bytes."""

from hashlib import sha256

from hi_edge.messages import utc

_MOST_BYTES = 255
_DOWNLOAD_BYTES = 200  # a browser adds to the name while it saves


def file_name(point: str, ending: str = "", most_bytes: int = _MOST_BYTES) -> str:
    """The point's name and that ending. One that is cut to fit gets a mark that tells it apart."""
    if len(f"{point}{ending}".encode()) <= most_bytes:
        return f"{point}{ending}"
    ending = f"~{sha256(point.encode()).hexdigest()[:8]}{ending}"
    return point.encode()[: most_bytes - len(ending.encode())].decode(errors="ignore") + ending


def download_name(point: str, clip: str) -> str:
    return file_name(point, f"_{clip}.wav", _DOWNLOAD_BYTES)


def stamp(time: float) -> str:
    """A time as the start of a file name."""
    return f"{utc(time):%Y%m%dT%H%M%SZ}"
