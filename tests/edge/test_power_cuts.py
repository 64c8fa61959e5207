"""What is left of a store after a kill, and after a power cut, which takes all that is unsynced."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from hi_edge.messages import Status, utc
from hi_edge.store.disk_space import RESERVE_BYTES
from hi_edge.store.journal import JOURNAL_FILE
from hi_edge.store.spectra import spaced_spectra
from hi_edge.store.writer import Store
from hi_edge.terminal.status import show_status
from tests.commands import payloads
from tests.edge.test_store import AWAY, outcome
from tests.running import query, settings

# Each sync of a file copies it to DISK, which so holds just what a power cut would leave.
SYNCS = r"""
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int fsync(int fd) {
    char link[64], name[4096] = {0}, copy[8192], bytes[65536];
    struct stat facts;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (fstat(fd, &facts) || !S_ISREG(facts.st_mode) || readlink(link, name, 4095) < 0) return 0;
    snprintf(copy, sizeof copy, "%s%s", getenv("DISK"), strrchr(name, '/'));
    int out = open(copy, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (off_t at = 0, got; (got = pread(fd, bytes, sizeof bytes, at)) > 0; at += got)
        if (write(out, bytes, got) != got) abort();
    return close(out);
}
int fdatasync(int fd) { return fsync(fd); }
"""
DAEMON = """
import os, pathlib, shutil, sys
from tests.rig import WORN
from tests.running import running, settings

work = pathlib.Path(sys.argv[1])

def cut(payload):
    if payload.leaf in ("hi", "event"):
        left = shutil.copytree(work / "disk", work / "copying")
        (left / "told").write_text(payload.model_dump_json())
        os.renames(left, work / "cuts" / payload.id)  # the exit below may interrupt a copy

with running(settings(work / "state", storage={"commit_every": 8})) as box:
    box.daemon.listeners.append(cut)
    box.feed(25)
    box.feed(10, WORN)
    os._exit(0)
"""


def killed(store, target):
    """The folder as a kill would leave it now."""
    subprocess.run(["cp", "-r", store.folder, target], check=True)  # keeps this process's locks
    return target


@pytest.mark.skipif(sys.platform != "linux", reason="It replaces the C library's fsync.")
def test_a_power_cut_at_any_message_reuses_no_number_and_loses_no_event(tmp_path):
    library = tmp_path / "syncs.so"
    build = ["cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"]
    subprocess.run(build, input=SYNCS, text=True, check=True)
    Store(tmp_path / "state", settings(tmp_path)).close()
    disk = shutil.copytree(tmp_path / "state", tmp_path / "disk")
    environment = os.environ | {"LD_PRELOAD": str(library), "DISK": str(disk)}
    subprocess.run([sys.executable, "-c", DAEMON, tmp_path], env=environment, check=True)
    kinds, unsynced = [], []
    for folder in (tmp_path / "cuts").iterdir():
        told = json.loads((folder / "told").read_text())
        assert not (folder / JOURNAL_FILE).exists()
        with Store(folder, settings(folder)) as store:
            state = store.states["ch1"]
        assert state.measurements > told["measurement"]
        [(stored,)] = query(folder, "SELECT max(measurement) FROM readings")
        unsynced.append(told["measurement"] - stored)
        if "episode" in told:
            kinds.append(told["kind"])
            assert told["episode"] in [each.id for each in state.standing]
            assert told in [json.loads(e) for (e,) in query(folder, "SELECT payload FROM events")]
    assert "initial_fault" in kinds
    assert max(unsynced) == 8


def test_a_kill_loses_no_reading_and_repeats_none_that_was_sent(tmp_path):
    config = settings(tmp_path, mqtt=AWAY)
    with Store(tmp_path / "a", config) as store:
        queue = store.queues["mqtt"]
        for number in range(12):
            store.commit([outcome(number)])
            queue.done([e.seq for e in queue.waiting(0, 99) if e.parse().measurement < 9])
        unsent = [entry.payload for entry in queue.waiting(0, 99)]
        assert query(store.folder, "SELECT count(*) < 9 FROM readings") == [(1,)]
        folder = killed(store, tmp_path / "b")
    with (folder / JOURNAL_FILE).open("ab") as file:
        file.write(b"\n" + (folder / JOURNAL_FILE).read_bytes().split()[-1][:40] + bytes(9))
    for _ in range(2):
        with Store(folder, config) as again:
            assert [entry.payload for entry in again.queues["mqtt"].waiting(0, 99)] == unsent
            assert (again.backlog, again.states["ch1"].measurements >= 12) == (3, True)
    assert query(folder, "SELECT measurement FROM readings") == list(zip(range(12)))
    assert query(folder, "SELECT sum(hi_count) FROM rollups") == [(12,)]


@pytest.mark.parametrize("storage", [{}, {"commit_every": 0}])
def test_numbers_skip_only_where_some_were_reserved_and_not_given_back(tmp_path, storage):
    config = settings(tmp_path, storage=storage)
    with Store(tmp_path / "stopped", config) as store:
        for number in range(10):
            store.commit([outcome(number)])
        killed(store, tmp_path / "killed")
    with Store(tmp_path / "stopped", config) as stopped, Store(tmp_path / "killed", config) as dead:
        assert stopped.states["ch1"].measurements == 10
        assert (dead.states["ch1"].measurements == 10) == bool(storage)


def test_the_room_held_for_a_full_disk_is_back_with_the_first_reading_after_a_failure(tmp_path):
    with Store(tmp_path, settings(tmp_path)) as store:
        for number in range(10):
            store.commit([outcome(number)])
        store.space.release()
        store.commit([outcome(10)])
        assert query(tmp_path, "SELECT max(measurement) < 10 FROM readings") == [(1,)]
        assert (tmp_path / "reserve").stat().st_size == RESERVE_BYTES


def test_a_finished_baseline_is_committed_at_once(tmp_path):
    with Store(tmp_path, settings(tmp_path)) as store:
        for number in range(10):
            store.commit([outcome(number)])
        last = outcome(10)
        ready = last.state.baseline.model_copy(update={"ready": True})
        store.commit([replace(last, state=last.state.model_copy(update={"baseline": ready}))])
        assert query(tmp_path, "SELECT count(*) FROM readings") == [(11,)]


def test_the_status_and_the_page_see_readings_that_wait_for_a_commit(tmp_path, capsys):
    with Store(tmp_path, settings(tmp_path)) as store:
        for number in range(10):
            store.commit([outcome(number)])
        store.set_status(Status(time=utc(9), online=True, backlog=7), heartbeat=True)
        show_status(tmp_path, as_json=True)
        shown = capsys.readouterr().out
        assert payloads(shown, "hi")[0]["measurement"] == 9
        assert payloads(shown, "status")[0]["backlog"] == 7
        assert query(tmp_path, "SELECT count(*) < 10 FROM readings") == [(1,)]
        store.catch_up()
        assert query(tmp_path, "SELECT count(*) FROM readings") == [(10,)]


def test_an_hour_of_readings_takes_few_commits_even_while_a_page_asks(tmp_path, monkeypatch):
    monkeypatch.setattr("hi_edge.store.writer._CATCH_UPS_A_DAY", 5)
    commits = []
    with Store(tmp_path, settings(tmp_path)) as store:
        with store.reading() as db:
            db.set_trace_callback(lambda sql: sql == "COMMIT" and commits.append(sql))
        for number in range(3600):
            store.commit([outcome(number)])
            store.catch_up()
    assert len(commits) < 25
    assert query(tmp_path, "SELECT count(*) FROM readings") == [(3600,)]


@pytest.mark.parametrize(("period_s", "apart"), [(0.1, 64), (1, 8), (3, 2), (600, 1)])
def test_the_first_spectra_are_all_kept_and_then_one_in_a_few_seconds(monkeypatch, period_s, apart):
    kept = []
    monkeypatch.setattr("hi_edge.store.spectra.keep_spectra", lambda _, some: kept.extend(some))
    spaced_spectra(period_s)(None, [outcome(number) for number in range(400)])
    numbers = [each.reading.measurement for each in kept]
    assert numbers[:239] == list(range(239))
    assert numbers[-1] - numbers[-2] == apart
