import os

# As the commands do, and before NumPy loads: its idle threads would spin on the other tests' core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import fcntl
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.quality.public_data import unpacked_lives
from tests.broker import Mosquitto
from tests.commands import WARM_START
from tests.contract import Witness

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("HI_EDGE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_collection_modifyitems(items):
    """The slowest files go first, or one core would end with them alone."""
    items.sort(key=lambda item: {"train": 0, "tests": 1, "edge": 2}.get(item.path.parent.name, 3))


@pytest.fixture(scope="session", autouse=True)
def witness():
    with Witness().watching() as watching:
        yield watching


@pytest.fixture(scope="session", autouse=True)
def warm_start():
    with WARM_START.serving():
        yield


@pytest.fixture(scope="session", autouse=True)
def cards_may_wait():
    """A test that feeds a card by hand can take long between two feeds."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hi_edge.capture.thread._SILENCE_S", float("inf"))
        yield


@pytest.fixture(autouse=True)
def every_message_fits_its_schema(witness):
    yield
    assert witness.breaches()[:3] == []


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip(f"no public recordings at {DATA}; set HI_EDGE_DATA")
    return DATA


@pytest.fixture(scope="session")
def lives(data, tmp_path_factory):
    """The runs to failure, unpacked: one folder a life, one WAV a measurement."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with (shared / "lives.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return unpacked_lives(data, shared)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker
