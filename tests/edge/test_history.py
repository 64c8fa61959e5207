import math
from contextlib import closing

import pytest

from hi_edge.judging.monitor import Outcome
from hi_edge.messages import Reading, utc
from hi_edge.store import history, spectra, speeds
from hi_edge.store.folder import connect
from hi_edge.store.records import write_readings
from hi_edge.web.waterfall import waterfall
from hi_inference.groups import fingerprint_edges_hz
from tests.rig import WORN, learned

START = 1_700_000_400  # where a rollup begins


@pytest.fixture
def db(tmp_path):
    with closing(connect(tmp_path, "rwc")) as db:
        db.execute("BEGIN")
        yield db


def store(db, seconds, hi=lambda second: 1.0):
    readings = (
        Reading(
            time=utc(START + s), point="a", measurement=s, state="running", hi=hi(s), level_db=0
        )
        for s in seconds
    )
    write_readings(db, readings)


@pytest.mark.parametrize("most_readings", [100, 100_000])
def test_a_long_trend_keeps_its_worst_reading_and_a_zoom_finds_it(db, monkeypatch, most_readings):
    monkeypatch.setattr(history, "_MOST_READINGS", most_readings)
    store(db, range(0, 60_000, 10), lambda second: 0.2 if second == 30_010 else 1)
    whole = history.trends(db, "a", START, START + 60_000, 50)
    assert 50 <= len(whole["time"]) <= 51
    assert min(whole["worst_hi"]) == 0.2 < 0.99 < min(whole["hi"])
    close = history.trends(db, "a", START + 30_000, START + 30_020, 50)
    assert close["hi"] == [1, 0.2, 1]


def test_rollups_stand_in_for_pruned_readings_and_a_gap_breaks_the_line(db):
    store(db, [*range(0, 12_000, 60), *range(20_000, 24_000, 60)])
    db.execute("DELETE FROM readings WHERE time < ?", (START + 6000,))
    trend = history.trends(db, "a", START, START + 24_000, 1000)
    assert trend["time"] == sorted(trend["time"])
    assert (history.began(db, "a"), trend["time"][0]) == (START, START + 300)
    assert [
        time - START for time, hi in zip(trend["time"], trend["hi"], strict=True) if not hi
    ] == [12_000]


def test_an_outage_between_the_last_rollup_and_the_first_reading_breaks_the_line(db):
    store(db, [*range(0, 6000, 60), *range(60_000, 61_000, 60)])
    db.execute("DELETE FROM readings WHERE time < ?", (START + 6000,))
    trend = history.trends(db, "a", START, START + 61_000, 1000)
    assert trend["hi"] == [1] * 10 + [None] + [1] * 17


def test_a_thinned_waterfall_is_blank_through_an_outage(db):
    spectra.keep_spectra(db, [])
    levels = bytes(2 * (len(fingerprint_edges_hz(25_600)) - 1))
    for number in range(0, 1000, 100):  # one a second, with 200 s missing after the 500th
        row = number, START + number + 200 * (number >= 500), number, levels
        db.execute("INSERT INTO spectra VALUES ('a', ?, ?, ?, 25600, 1, ?)", row)
    drawn = waterfall(db, "a", START, START + 1000, 100)["db"][0]
    assert [at for at, level in enumerate(drawn) if math.isnan(level)] == list(range(51, 70))


def test_the_speed_outlives_its_readings_with_its_range_its_stops_and_its_gaps(db):
    def keep(minute, rpm, state="running"):
        fields = {"point": "a", "measurement": minute, "level_db": 0, "state": state, "rpm": rpm}
        reading = Reading(time=utc(START + 60 * minute), **fields)
        write_readings(db, [reading])
        speeds.keep_speeds(db, [Outcome("a", None, (), reading)])

    def drawn():
        trend = history.trends(db, "a", START, START + 2400, 4)
        return list(zip(trend["least_rpm"], trend["rpm"], trend["most_rpm"], strict=True))

    for minute in range(10):
        keep(minute, 1000 + 200 * (minute % 2))
        keep(minute + 10, None)
        keep(minute + 20, 1500, "stopped" if minute % 2 else "running")
        keep(minute + 30, 1500, "stopped")
    expected = [(1000, 1100, 1200), (None, None, None), (0, 1500, 1500), (0, 0, 0)]
    assert drawn() == expected
    db.execute("DELETE FROM readings")
    assert drawn() == expected
    assert (speeds.had_speed(db, "a"), speeds.had_speed(db, "b")) == (True, False)
    db.execute("DELETE FROM rollups WHERE time < ?", (START + 1800,))
    keep(39, 1500)
    assert db.execute("SELECT time FROM speeds").fetchall() == [(START + 1800,)]


def test_the_waterfall_spans_the_life_in_bounded_room_and_leaves_gaps_blank(db, monkeypatch):
    monkeypatch.setattr(spectra, "_RING", 8)
    rig = learned()
    process, start = rig.monitor.process, rig.time

    def observed(block):
        spectra.keep_spectra(db, outcomes := process(block))
        return outcomes

    rig.monitor.process = observed
    rig.feed(200)
    rig.time += 100
    rig.feed(100, WORN)
    assert db.execute("SELECT count(*) FROM spectra").fetchone()[0] < 55
    drawn = waterfall(db, "ch1", start, rig.time, 20)
    tops = [max(column) for column in zip(*drawn["db"], strict=True)]
    assert drawn["relative"]
    assert all(top < 3 for top in tops[1:10])
    assert math.isnan(tops[14])
    assert all(top > 10 for top in tops[16:])
