import sqlite3
from contextlib import closing

import pytest

from hi_daq.source import Block
from hi_edge.errors import EdgeError
from hi_edge.judging.monitor import Monitor, Outcome
from hi_edge.judging.point import PointState
from hi_edge.messages import Event, Reading, utc
from hi_edge.store.disk_space import KEPT_ROWS
from hi_edge.store.folder import connect, is_running, node_name, state_folder
from hi_edge.store.records import write_readings
from hi_edge.store.schema import STORE_FILE
from hi_edge.store.writer import Store
from tests.rig import GOOD, RATE_HZ, WORN, shipped
from tests.running import query, settings

AWAY = {"url": "mqtt://localhost"}  # a store never connects
# Its copies are not each held to the schema, which would take a minute.
READING = Reading(time=utc(0), point="ch1", measurement=0, state="running", level_db=-40)


def outcome(number, hi=0.5, event=False):
    head = {"time": utc(number), "point": "ch1", "measurement": number}
    reading = READING.model_copy(update=head | {"id": f"{number:024}", "hi": hi})
    events = [Event(**head, kind="gap", episode=str(number), summary="")] * event
    return Outcome("ch1", PointState(measurements=number + 1), (reading, *events), reading)


def fill(store, count):
    """That many readings, with an event at every hundredth."""
    for start in range(0, count, 100):
        store.commit([outcome(n, event=n == start) for n in range(start, start + 100)])


def test_a_restart_at_every_measurement_changes_no_reading(tmp_path):
    config = settings(tmp_path)
    bearings = [GOOD] * 25 + [WORN] * 10
    steady = Monitor(config, shipped())
    for second, bearing in enumerate(bearings):
        block = Block(bearing.signal(RATE_HZ, 1, start_s=second)[None], RATE_HZ, second)
        with Store(tmp_path, config, durable=False) as store:
            store.commit(outcomes := Monitor(config, shipped(), store.states).process(block))
        (expected,) = steady.process(block)
        assert outcomes[0].state.model_dump_json() == expected.state.model_dump_json()
    assert expected.state.faulty


def test_a_failed_commit_leaves_nothing_and_can_be_repeated(tmp_path):
    def fail(db):
        raise sqlite3.OperationalError("disk I/O error")

    with Store(tmp_path, settings(tmp_path, mqtt=AWAY)) as store:
        with pytest.raises(EdgeError, match="disk has room"):
            store.commit([outcome(0, event=True)], fail)
        for table in ("readings", "rollups", "events", "outbox", "states", "latest"):
            assert query(tmp_path, f"SELECT * FROM {table}") == []
        store.commit([outcome(0, event=True)])
    with Store(tmp_path, settings(tmp_path)) as store:
        assert (store.backlog, store.states["ch1"].measurements) == (2, 1)


def test_a_failing_view_does_not_fail_the_commit(tmp_path):
    def view(db, outcomes):
        db.execute("CREATE TABLE half (done)")
        raise ZeroDivisionError

    with Store(tmp_path, settings(tmp_path), plot_tables=[view]) as store:
        store.commit([outcome(0)])
    assert query(tmp_path, "SELECT measurement FROM readings") == [(0,)]
    assert query(tmp_path, "SELECT * FROM sqlite_master WHERE name = 'half'") == []


def test_rollups_leave_out_unknown_values(tmp_path):
    with Store(tmp_path, settings(tmp_path)) as store:
        store.commit([outcome(0, None), outcome(1, 0.25), outcome(2, None), outcome(599, 1)])
        store.commit([outcome(600, None)])
    sql = "SELECT time, hi_count, hi_sum, hi_min, hi_max, level_db_count FROM rollups"
    assert query(tmp_path, sql) == [(0, 2, 1.25, 0.25, 1, 4), (600, 0, 0, None, None, 1)]


def test_the_trade_s_numbers_are_kept_and_rolled_up(tmp_path):
    first = {"rpm_source": "topic", "velocity_mm_s": 2, "zone": "A", "peak_g": 0.5, "crest": 3.5}
    first |= {"kurtosis": 3, "ultrasound_db": 30, "ultrasound_unit": "dBuV"}
    second = first | {"velocity_mm_s": 8, "zone": "D", "kurtosis": 9, "ultrasound_db": 20}
    fields = {"time": utc(0), "point": "ch1", "measurement": 0, "state": "running", "level_db": 0}
    with Store(tmp_path, settings(tmp_path)) as store, store.transaction() as db:
        write_readings(db, [Reading(**fields, **each) for each in (first, second, {})])
    kept = query(tmp_path, f"SELECT {', '.join(first)} FROM readings")
    assert kept == [tuple(first.values()), tuple(second.values()), (None,) * 8]
    rolled = "velocity_mm_s_sum / velocity_mm_s_count, velocity_mm_s_max, ultrasound_db_min, "
    rolled += "ultrasound_unit, kurtosis_max"
    assert query(tmp_path, f"SELECT {rolled} FROM rollups") == [(5, 8, 20, "dBuV", 9)]


def test_without_a_broker_nothing_waits(tmp_path):
    with Store(tmp_path, settings(tmp_path)) as store:
        fill(store, 100)
    assert query(tmp_path, "SELECT * FROM outbox") == []


def test_at_the_cap_the_oldest_readings_go_and_every_event_stays(tmp_path):
    with Store(tmp_path, settings(tmp_path, mqtt=AWAY, storage={"max_mb": 2})) as store:
        fill(store, 10_000)
    rows = query(tmp_path, "SELECT topic FROM outbox")
    assert len(rows) == store.backlog == 10_100 - store.losses["lost_messages"] < 5000
    assert (tmp_path / STORE_FILE).stat().st_size < 2e6
    assert sum(topic.endswith("event") for (topic,) in rows) == 100
    assert query(tmp_path, "SELECT count(*) FROM events") == [(100,)]
    kept = [number for (number,) in query(tmp_path, "SELECT measurement FROM readings")]
    assert kept == list(range(store.losses["pruned_readings"], 10_000))
    assert KEPT_ROWS <= len(kept) < 2 * KEPT_ROWS
    assert query(tmp_path, "SELECT sum(hi_count) FROM rollups") == [(10_000,)]


def test_the_backlog_is_right_after_a_restart_however_messages_left(tmp_path):
    config = settings(tmp_path, mqtt=AWAY, storage={"max_mb": 1})
    with Store(tmp_path, config) as store:
        fill(store, 3000)
        first, second, third = (queue := store.queues["mqtt"]).waiting(0, 3)
        queue.done([first.seq, first.seq, second.seq])
        queue.give_up(third.seq)
    assert store.losses["lost_messages"] > 1
    with Store(tmp_path, config) as again:
        assert [(again.backlog,)] == query(tmp_path, "SELECT count(*) FROM outbox")


def test_a_lowered_cap_shrinks_the_file(tmp_path):
    with Store(tmp_path, settings(tmp_path)) as store:
        fill(store, 20_000)
    assert (tmp_path / STORE_FILE).stat().st_size > 1.3e6
    with Store(tmp_path, settings(tmp_path, storage={"max_mb": 1})) as store:
        fill(store, 1000)
    assert (tmp_path / STORE_FILE).stat().st_size < 1.01e6


def test_a_newer_format_and_a_damaged_file_are_refused_untouched(tmp_path):
    Store(tmp_path, settings(tmp_path)).close()
    with closing(connect(tmp_path, "rw")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(EdgeError, match=r"format 99.*Upgrade"):
        Store(tmp_path, settings(tmp_path))
    (tmp_path / STORE_FILE).write_text("not a store " * 100)
    with pytest.raises(EdgeError, match="backup"):
        Store(tmp_path, settings(tmp_path))
    assert (tmp_path / STORE_FILE).read_text() == "not a store " * 100


def test_a_folder_is_private_and_held_while_its_store_is_open(tmp_path):
    folder = tmp_path / "état #1?"
    assert not is_running(folder)
    with Store(folder, settings(folder)):
        assert is_running(folder)
    assert not is_running(folder)
    assert folder.stat().st_mode & 0o077 == 0


def test_the_default_folder_and_node(tmp_path, monkeypatch):
    config = settings(None, node=None)
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert state_folder(config) == tmp_path / "hi-edge"
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    assert state_folder(config) == tmp_path
    monkeypatch.setattr("socket.gethostname", lambda: "pump+hall/2#.plant.example")
    assert node_name(config) == "pump-hall-2"
