"""A store that is damaged, backed up or restored."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from hi_edge.commands import Command
from hi_edge.control.client import send
from hi_edge.errors import EdgeError
from hi_edge.store.backup import back_up
from hi_edge.store.schema import PAGE_BYTES, STORE_FILE
from hi_edge.store.writer import Store
from tests.commands import run
from tests.edge.test_store import AWAY, fill, outcome
from tests.running import query, running, settings


def spoil(folder, name, leaf=None):
    """Overwrite the root page of a table or an index, or its `leaf`-th leaf."""
    with closing(sqlite3.connect(folder / STORE_FILE)) as db:
        sql = "SELECT pageno, pagetype FROM dbstat WHERE name = ? ORDER BY path"
        pages = db.execute(sql, (name,)).fetchall()
    page = pages[0][0] if leaf is None else [n for n, kind in pages if kind == "leaf"][leaf]
    with (folder / STORE_FILE).open("r+b") as file:
        file.seek((page - 1) * PAGE_BYTES)
        file.write(b"\xa5" * PAGE_BYTES)


def filled(folder):
    with Store(folder, settings(folder, mqtt=AWAY)) as store:
        fill(store, 300)
    return settings(folder, mqtt=AWAY)


def next_episode(folder):
    send(folder, "ch1", Command(action="mute", duration=60), "cli")
    return query(folder, "SELECT episode FROM events ORDER BY seq")[-1][0]


@pytest.mark.parametrize("size", [0, 1, 100, PAGE_BYTES, 9 * PAGE_BYTES])
def test_a_store_that_is_cut_short_is_refused_untouched(tmp_path, size):
    config, path = filled(tmp_path), tmp_path / STORE_FILE
    path.write_bytes(left := path.read_bytes()[:size])
    with pytest.raises(EdgeError, match="Restore the folder from a backup"):
        Store(tmp_path, config)
    assert path.read_bytes() == left


def test_a_first_start_that_was_cut_short_leaves_no_empty_store(tmp_path):
    for ending in ("", "-wal"):
        (tmp_path / f".state.sqlite.1a2b3c.part{ending}").write_text("half")
    filled(tmp_path)
    assert not list(tmp_path.glob("*.part*"))


@pytest.mark.parametrize("index", ["readings_by_time", "sqlite_autoindex_states_1"])
def test_a_damaged_index_is_rebuilt_and_the_readings_go_on(tmp_path, index):
    filled(tmp_path)
    spoil(tmp_path, index)
    with running(settings(tmp_path)) as box:
        assert box.feed(3).measurement == 302
        (gap,) = box.wait_for("event", kind="gap")
    assert "is rebuilt. Nothing was lost" in gap.summary
    assert query(tmp_path, "PRAGMA integrity_check") == [("ok",)]
    assert query(tmp_path, "PRAGMA journal_mode") == [("wal",)]
    assert query(tmp_path, "SELECT measurement FROM readings") == list(zip(range(303)))


def test_a_damaged_queue_loses_one_page_and_counts_it(tmp_path):
    config = filled(tmp_path)
    spoil(tmp_path, "outbox", leaf=20)
    with Store(tmp_path, config) as store:
        with pytest.raises(EdgeError, match="malformed"):
            store.queues["mqtt"].waiting(0, 999)
        store.repairs.make()
        store.commit([outcome(300, event=True)])
        left = store.queues["mqtt"].waiting(0, 999)
    assert "Some rows of outbox were lost" in store.repairs.untold[0]
    assert 300 <= len(left) == store.backlog == 305 - store.losses["lost_messages"] < 305


def test_damaged_baselines_stop_the_start_and_give_no_backup(tmp_path):
    config = filled(folder := tmp_path / "state")
    spoil(folder, "states")
    before = (folder / STORE_FILE).read_bytes()
    for attempt in (lambda: Store(folder, config), lambda: back_up(folder, tmp_path / "copy")):
        with pytest.raises(EdgeError, match="Restore the folder from a backup"):
            attempt()
    assert (folder / STORE_FILE).read_bytes() == before
    assert list(tmp_path.iterdir()) == [folder]


def test_a_running_daemon_is_backed_up_and_its_restored_copy_reuses_no_episode(tmp_path):
    folder, copy = tmp_path / "state", tmp_path / "backups" / "monday"
    with running(settings(folder)) as box:
        box.feed(28)
        for name in ("clips/ch1/a.wav", "bundles/a.bundle"):
            (folder / name).parent.mkdir(parents=True)
            (folder / name).write_text(name)
        assert str(copy) in run("hi-edge", "backup", copy, "--state-dir", folder).stdout
        used = next_episode(folder)
    shutil.rmtree(folder)
    copy.rename(folder)
    with running(settings(folder)) as box:
        assert box.feed(1).hi > 0.9
    (gap,) = box.told("event", kind="gap")
    assert used == "ch1-1" != gap.episode
    assert query(folder, "SELECT count(*) FROM readings") == [(29,)]
    assert query(folder, "PRAGMA journal_mode") == [("wal",)]
    assert (folder / "clips/ch1/a.wav").read_text() == "clips/ch1/a.wav"
    assert (folder / "bundles/a.bundle").exists()


@pytest.mark.parametrize("whole", [True, False])
def test_a_plain_copy_that_is_put_back_reuses_no_episode(tmp_path, whole):
    filled(folder := tmp_path / "state")
    assert next_episode(folder) == "ch1-1"
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert next_episode(folder) == "ch1-2"
    if whole:
        shutil.copytree(copy, folder, dirs_exist_ok=True)
    else:
        shutil.copy(copy / STORE_FILE, folder)
    first, second = (int(next_episode(folder).removeprefix("ch1-")) for _ in range(2))
    assert 2 < first == second - 1


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        ("state", "state/copy", "would be lost with it"),
        ("state", ".", "exists already"),
        ("state", "file/copy", "Cannot write the backup"),
        ("nothing", "copy", "No daemon has run"),
    ],
)
def test_a_backup_that_cannot_serve_is_refused(tmp_path, source, target, words):
    Store(tmp_path / "state", settings(tmp_path)).close()
    (tmp_path / "file").touch()
    with pytest.raises(EdgeError, match=words):
        back_up(tmp_path / source, tmp_path / target)
