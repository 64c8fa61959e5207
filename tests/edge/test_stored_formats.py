"""What earlier versions stored must open whole. `tests/fixtures/make.py` wrote it."""

import base64
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hi_daq.files import open_file
from hi_edge.clips.clip import baseline_key
from hi_edge.clips.folder import ClipFolder
from hi_edge.commands import Command
from hi_edge.config.overrides import configure
from hi_edge.control.client import send
from hi_edge.errors import EdgeError
from hi_edge.export.folder import export
from hi_edge.messages import FAULT_KINDS, Reading, utc
from hi_edge.store.folder import connect
from hi_edge.store.records import read_states, write_readings
from hi_edge.store.schema import FORMAT_VERSION, STORE_FILE
from hi_edge.store.writer import Store
from hi_inference.bands import BANDS
from hi_inference.contrast import FEATURE_SET, FIRST_FEATURE_SET
from tests.broker import Mosquitto, Subscriber
from tests.commands import payloads, run
from tests.fixtures.make import GREASING, SPALL, UNIT
from tests.running import query, running
from tests.train.simulated import BEARINGS, LIFE_OPTIONS, ONSET, life, recorded

FIXTURES = Path(__file__).parents[1] / "fixtures"
POINT = "drive-end"
VERSIONS = sorted(int(path.name[1:]) for path in FIXTURES.glob("v*"))


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def folder(version, tmp_path):
    """A version's folder, with the earlier bundles whose format it did not change."""
    state = shutil.copytree(FIXTURES / f"v{version}", tmp_path / "state")
    for earlier in range(version - 1, 0, -1):
        for bundle in (FIXTURES / f"v{earlier}").glob("*.bundle"):
            if not (state / bundle.name).exists():
                shutil.copy(bundle, state)
    for path in state.glob("clips/*/*.header"):
        header = bytes.fromhex(path.read_text())
        path.with_suffix(".wav").write_bytes(header + bytes(int.from_bytes(header[-4:], "little")))
        path.unlink()
    return state


def unit_of(version):
    return UNIT if version >= 3 else None


def holds(whole, part):
    """Whether all of one JSON value is in another, which may have more keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], part[key]) for key in part)
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def stored_fields(folder):
    rows = query(folder, "SELECT value FROM states")
    return {key: field for (value,) in rows for key, field in json.loads(value).items()}


def columns(folder):
    tables = query(folder, "SELECT name FROM sqlite_master WHERE type = 'table'")
    names = "SELECT name FROM pragma_table_info('{}')"
    return {table: [name for (name,) in query(folder, names.format(table))] for (table,) in tables}


def floats(array):
    return np.frombuffer(base64.b64decode(array["float32"]), "<f4").reshape(array["shape"])


def without_what_format_2_mapped(stored, state):
    """Take out of format 1's fields each that has another place now, and check that place."""
    ((number, regime),) = stored.pop("regimes").items()
    (progress,) = stored.pop("progress").values()
    baseline, (known,) = state.baseline, state.baseline.states
    assert (regime.pop("setup"), regime.pop("lesson")) == (stored["setup"], None)
    assert stored["setup"].pop("feature_set") == FIRST_FEATURE_SET
    assert (state.setup.feature_set, baseline.ready, known.known) == (FEATURE_SET, True, True)
    assert (int(number), regime.pop("rpm")) == (known.number, known.rpm)
    assert regime.pop("operating_state") == known.label

    normal = regime.pop("normal")
    assert normal.pop("level_db") == known.level_db
    assert floats(normal.pop("bands_db")).tolist() == known.bands_db.tolist()
    assert known.recent_db.tolist() == known.healthy_db.tolist()
    top_ceiling_db = floats(normal.pop("baseline")["centre"])[-3]
    assert known.healthy_db[BANDS:] == pytest.approx(top_ceiling_db, abs=1)

    assert progress.pop("learned") == baseline.lessons
    assert progress.pop("learned_s") == baseline.learned_s == known.heard_s
    assert progress.pop("recent_db") == pytest.approx([known.level_db] * 11, abs=0.2)
    trend = progress.pop("trend")["arrays"]  # the rest of it fed the former network
    assert floats(trend["curve"]).tolist() == state.trend.curve.tolist()
    worn, _, severity_db = np.median(state.trend.recent, axis=0)
    assert (1 - worn, severity_db) == (state.life.hi, np.median(floats(trend["rise_db"])[-5:]))
    assert regime == normal == progress == {}

    for before, episode in zip(stored["episodes"], state.episodes, strict=True):
        assert (before.pop("regime"), episode.place.rpm) == (episode.place.state, known.rpm)
        assert (before.pop("seen_s") > 0, episode.progress) == (True, 1)
        assert episode.bundle == (None if episode.kind == "defect" else state.bundles[0])
    return stored


def test_the_config_and_every_stored_field_are_read(folder, version):
    config = configure(folder / "config.toml")
    assert (config.alarms.off_delay, config.point[0].sensor.serial) == (60, "A1042")
    assert config.alarms.friction_delay == (300 if version == 1 else 120)
    stored = stored_fields(folder)
    with Store(folder, config) as store:
        state = store.states[POINT]
    if version == 1:
        stored = without_what_format_2_mapped(stored, state)
    read = json.loads(state.model_dump_json())
    assert read["episodes_raised"] >= stored.pop("episodes_raised")  # a copy's numbers may jump
    assert [key for key, value in stored.items() if not holds(read, {key: value})] == []
    assert [group.name for group in state.groups.groups if group.name] == ["spall"]
    assert len(state.baseline.known) == 1


def test_the_writer_stores_just_what_readers_saw_and_touches_no_history(folder):
    def history():
        """Every row of every table but the two that hold the present, as SQLite itself reads it."""
        with closing(sqlite3.connect(folder / STORE_FILE)) as db:
            db.row_factory = sqlite3.Row
            return {
                table: [dict(row) for row in db.execute(f"SELECT * FROM {table}")]
                for table in tables
            }

    tables = columns(folder).keys() - {"states", "meta"}
    before = history()
    assert (len(before["readings"]), len(before["spectra"])) == (45, 45)
    assert all(before[table] for table in ("events", "rollups", "outbox", "latest", "commands"))
    with closing(connect(folder)) as db:
        seen = json.loads(read_states(db)[POINT].model_dump_json())
    for _ in range(2):
        Store(folder, configure(folder / "config.toml")).close()
        assert query(folder, "PRAGMA user_version") == [(FORMAT_VERSION,)]
        stored = stored_fields(folder)
        assert stored["episodes_raised"] >= seen["episodes_raised"]
        assert stored == seen | {"episodes_raised": stored["episodes_raised"]}
    for table, rows in history().items():
        for old, row in zip(before[table], rows, strict=True):
            # What was not measured then is unknown now: only its count and its sum are 0.
            added = {name: 0 if name.endswith(("_count", "_sum")) else None for name in row}
            assert row == added | old


def test_an_upgraded_store_has_a_new_one_s_columns_and_its_last_rollup_goes_on(folder, tmp_path):
    config = configure(folder / "config.toml")
    Store(tmp_path / "new", config).close()
    sums = "SELECT level_db_count, velocity_mm_s_count, velocity_mm_s_sum FROM rollups"
    with Store(folder, config) as store:
        [(readings, count, total)] = query(folder, sums)
        [(time,)] = query(folder, "SELECT max(time) FROM readings")
        fields = {"point": POINT, "measurement": readings, "state": "running", "level_db": 0}
        with store.transaction() as db:
            write_readings(db, [Reading(time=utc(time + 1), velocity_mm_s=2.5, **fields)])
    assert columns(folder).items() >= columns(tmp_path / "new").items()
    assert query(folder, sums) == [(readings + 1, count + 1, total + 2.5)]


def test_a_daemon_that_is_killed_while_upgrading_leaves_the_store_as_it_was(folder, version):
    killed = f"""
import os, pathlib
from hi_edge.config.overrides import configure
from hi_edge.store import writer
def die(db):
    db.execute("PRAGMA cache_size = 1")  # so that the log holds pages of the unfinished upgrade
    db.execute("SELECT count(*) FROM outbox WHERE payload LIKE '%x%'")
    os._exit(9)
writer.keep_queues = lambda db, _: die(db)
folder = pathlib.Path({str(folder)!r})
writer.Store(folder, configure(folder / "config.toml"))
"""
    before = columns(folder), stored_fields(folder)
    assert subprocess.run([sys.executable, "-c", killed], check=False).returncode == 9
    assert (columns(folder), stored_fields(folder)) == before
    assert query(folder, "PRAGMA user_version") == [(version,)]
    Store(folder, configure(folder / "config.toml")).close()
    assert query(folder, "PRAGMA user_version") == [(FORMAT_VERSION,)]


def test_an_export_is_the_same_before_and_after_the_upgrade(folder, tmp_path):
    def sheets(name):
        export(folder, tmp_path / name, [], 0)
        return {path.name: path.read_text() for path in (tmp_path / name).glob("*.csv")}

    before = sheets("before")
    Store(folder, configure(folder / "config.toml")).close()
    assert sheets("after") == before
    assert "velocity_mm_s_mean" in before["trends-10min.csv"]


def test_readers_show_a_store_and_leave_it_as_it_is(folder, tmp_path):
    before = (folder / STORE_FILE).read_bytes()
    assert "spall" in run("hi-edge", "groups", "--state-dir", folder).stdout
    assert "acknowledged" in run("hi-edge", "status", "--state-dir", folder).stdout
    run("hi-edge", "export", "-o", tmp_path / "out", "--state-dir", folder)
    assert list((tmp_path / "out").iterdir())
    assert (folder / STORE_FILE).read_bytes() == before


def test_the_status_shows_the_stored_alarm(folder):
    lines = run("hi-edge", "status", "--json", "--state-dir", folder).stdout
    (reading,), (alarm,) = payloads(lines, "hi"), payloads(lines, "alarm")
    assert (reading["measurement"], reading["fault"], alarm["acknowledged"]) == (44, "spall", True)


def test_the_overall_figures_and_a_greasing_are_there_from_format_3_on(folder, version):
    with Store(folder, configure(folder / "config.toml")) as store:
        state = store.states[POINT]
    figures = "zone, velocity_mm_s, peak_g, crest, kurtosis, ultrasound_db, ultrasound_unit"
    [row] = query(folder, f"SELECT {figures} FROM readings WHERE measurement = 26")
    shaking = [(each.subject, each.cause) for each in state.standing if each.kind == "vibration"]
    if version < 3:
        assert (set(row), shaking, state.greasing) == ({None}, [], None)
        return
    assert (row[0], row[1], row[-1]) == ("C", pytest.approx(6, rel=0.05), "dBuV")
    assert None not in row
    assert shaking == [("warning", "imbalance")]
    logged = "SELECT time, payload FROM events WHERE kind = 'action' ORDER BY seq LIMIT 1"
    [(time, payload)] = query(folder, logged)
    assert holds(json.loads(payload)["evidence"], GREASING)
    assert state.greasing.time == pytest.approx(time, abs=0.001)


def test_the_daemon_sends_what_was_unsent_and_goes_on(folder, version, tmp_path):
    rows = query(folder, "SELECT payload FROM outbox ORDER BY seq")
    unsent = [json.loads(payload) for (payload,) in rows]
    with Mosquitto(tmp_path) as broker, Subscriber(broker, "hi-edge/box/+/+") as heard:
        with running(configure(folder / "config.toml", state_dir=folder, mqtt=broker.url)) as box:
            before = box.daemon.monitor.states[POINT]
            box.card.unit = unit_of(version)
            reading = box.feed(5, SPALL)
            with pytest.raises(EdgeError, match="acted already"):
                send(folder, POINT, Command(action="acknowledge", id="job-1"), "cli")
        heard.wait_for("hi", measurement=49)
    assert [message.payload for message in heard.messages[: len(unsent)]] == unsent
    assert [each["measurement"] for each in heard.payloads("hi")] == list(range(50))
    assert query(folder, "SELECT measurement FROM readings") == list(zip(range(50)))

    assert not any(each.evidence["relearning"] for each in box.told("event", kind="setup_changed"))
    assert (reading.life, reading.fault) == (1, "spall")
    assert {(each.state, each.hi < 0.2) for each in box.told("hi")} == {("running", True)}
    alarm, standing = box.told("alarm")[-1], {episode.id for episode in before.standing}
    assert {each.episode for each in alarm.standing} == standing != set()
    assert alarm.acknowledged
    assert [each for each in box.told("event") if each.kind in FAULT_KINDS] == []


def test_the_clips_open_with_what_they_show(folder, version):
    clip_folder = ClipFolder(folder)
    clips = clip_folder.clips(POINT)
    assert len(clips) == len(list(folder.glob("clips/*/*.wav")))
    assert {clip.healthy for clip in clips} == {True, False}
    with closing(connect(folder)) as db:
        (known,) = read_states(db)[POINT].baseline.known
    assert {clip.baseline for clip in clips} == {baseline_key(known)}
    for clip in clips:
        file = open_file(clip_folder.path(clip))
        assert (file.duration_s, file.time) == (clip.duration_s, clip.parts[0].time)
        assert (next(file.blocks()).units or (None,)) == (unit_of(version),)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_the_bundles_still_tell_a_worn_bearing(folder, recipe, tmp_path):
    models = [f"--model={folder / f'{kind}-{recipe}.bundle'}" for kind in ("health", "faults")]

    def replayed(path):
        done = run("hi-edge", "replay", path, *models, *LIFE_OPTIONS, "--json")
        return payloads(done.stdout, "hi")

    readings = replayed(life(tmp_path / "worn.wav", seed=1))
    before, after = readings[20:ONSET], readings[ONSET + 10 :]
    assert min(each["hi"] for each in before) > 0.8 > 0.2 > max(each["hi"] for each in after)
    assert {each["fault"] for each in before} == {"healthy"}
    known = replayed(recorded(tmp_path / "outer.wav", BEARINGS["outer"], 1, seed=7))
    assert {each["fault"] for each in known} == {"outer"}
