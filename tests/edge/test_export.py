import csv
import math
import re
import shutil
from contextlib import closing, contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hi_daq.formulas import inert
from hi_daq.simulator import Bearing
from hi_edge.clips.recorder import ClipRecorder
from hi_edge.commands import Command
from hi_edge.control.client import send
from hi_edge.errors import EdgeError
from hi_edge.export.folder import export
from hi_edge.store import trends
from hi_edge.store.speeds import keep_speeds
from hi_train.lives import open_life
from hi_train.recordings import read_recordings
from tests.broker import wait_until
from tests.commands import refusal, run
from tests.rig import GOOD, RATE_HZ, WORN
from tests.running import query, running, settings

NAME = '=HYPERLINK("../ü");-3 dB, <b>'
NOTE = "@SUM(A1)\n+1"


@contextmanager
def site(folder):
    """A running daemon that keeps clips, and a way to type commands at it."""
    config = settings(folder)
    with running(config) as box, closing(ClipRecorder(config, folder)) as clips:
        box.daemon.observers.append(clips.add)
        yield box, lambda *args: run("hi-edge", *args, "--state-dir", folder).stdout


def whole_clip(folder):
    """Wait for the clip of the first fault to have its end."""
    wait_until(
        lambda: any(
            len(re.findall(r'"group":1\b', path.read_text())) >= 6
            for path in folder.glob("clips/ch1/*.json")
        ),
        "the clip",
    )


def sheet(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """One life that wore out with a named fault, one replaced while well, and one running."""
    folder = tmp_path_factory.mktemp("site") / "state"
    with site(folder) as (box, hi_edge):
        box.feed(30)
        box.feed(15, WORN)
        hi_edge("name", "ch1", 1, NAME, "--note", NOTE)
        box.feed(4, WORN)
        for life in (1, 2):
            hi_edge("resolve", "ch1", "repaired", "--life", life)
            box.feed(3)
    return folder


@pytest.fixture(scope="module")
def out(state):
    folder = state.parent / "out"
    said = run("hi-edge", "export", "-o", folder, "--state-dir", state).stdout
    assert "trends.csv: 55 rows" in said
    assert "hi-train faults" in said
    return folder


def test_every_reading_is_a_row_and_the_summaries_agree(state, out):
    rows, summaries = sheet(out / "trends.csv"), sheet(out / "trends-10min.csv")
    assert [int(row["measurement"]) for row in rows] == list(range(55))
    assert rows[1]["time_utc"] == "2023-11-14 22:13:21.000"
    stored = query(state, "SELECT hi, level_db FROM readings ORDER BY seq")
    assert [(float(r["hi"]) if r["hi"] else None, float(r["level_db"])) for r in rows] == stored
    assert [(row["life"], row["readings"]) for row in summaries] == [
        ("1", "49"),
        ("2", "3"),
        ("3", "3"),
    ]
    known = [hi for hi, _ in stored if hi is not None]
    assert float(summaries[0]["hi_mean"]) == pytest.approx(sum(known) / len(known), abs=1e-4)
    assert summaries[1]["hi_mean"] == ""


def test_the_summaries_have_the_speed_where_there_was_one(out, tmp_path):
    assert {row["rpm_mean"] for row in sheet(out / "trends-10min.csv")} == {""}
    config = settings(tmp_path / "state", machine=[{"name": "pump", "rpm": 1800}])
    with running(config, plot_tables=[keep_speeds]) as box:
        box.feed(2)
    export(tmp_path / "state", tmp_path / "out", [], 0)
    [row] = sheet(tmp_path / "out" / "trends-10min.csv")
    assert (row["rpm_min"], row["rpm_mean"], row["rpm_max"]) == ("1800.0",) * 3


def test_names_and_notes_stay_text_in_sheets_and_out_of_file_names(out):
    named = next(row for row in sheet(out / "events.csv") if row["action"] == "name")
    assert named["note"] == "'@SUM(A1)\n'+1"
    assert sheet(out / "trends.csv")[48]["fault"] == "'=HYPERLINK(\"../ü\");'-3 dB, <b>"
    for path in out.glob("*.csv"):
        assert not re.search(r'(^|[,;])["\s]*(=|@|-3 dB)', path.read_text("utf-8"), re.MULTILINE)
    assert not [path for path in out.rglob("*") if "HYPERLINK" in path.name]


@given(st.text("=+-@'\";\t\r\n a"))
def test_no_cell_begins_a_formula_however_the_text_is_split(text):
    for cell in re.split(r"[;\t\r\n]", inert(text)):
        assert not cell.lstrip(' "').startswith(tuple("=+-@"))
    assert inert(text).replace("'", "") == text.replace("'", "")


def test_hi_train_reads_the_clips_under_their_own_names_wherever_the_folder_goes(out, tmp_path):
    moved = shutil.copytree(out, tmp_path / "moved")
    levels = {}
    for recording in read_recordings(moved / "recordings.csv"):
        assert recording.path.is_relative_to(moved)
        levels.setdefault(recording.label, []).extend(s.level_db for s in recording.signals(1))
    assert set(levels) == {"healthy", NAME}
    assert min(levels[NAME]) > max(levels["healthy"]) + 3


def test_only_finished_lives_are_exported_and_those_without_wear_apart(out):
    assert sorted(str(path.relative_to(out)) for path in out.glob("lives*/*")) == [
        "lives-without-wear/ch1-life-2",
        "lives/ch1-life-1",
    ]
    times, signals = zip(*open_life(out / "lives/ch1-life-1").measurements(), strict=True)
    assert times == tuple(range(49))
    assert signals[-1].level_db > signals[0].level_db + 3


def test_rows_are_neither_lost_nor_repeated_between_queries(state, out, tmp_path, monkeypatch):
    monkeypatch.setattr(trends, "_ROWS_A_QUERY", 1)
    export(state, tmp_path, ["ch1", "ch1"], -math.inf)
    for path in out.glob("*.csv"):
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()


def test_trends_can_be_limited_to_the_latest(state, tmp_path):
    export(state, tmp_path, [], 1.7e9 + 50)
    assert [int(row["measurement"]) for row in sheet(tmp_path / "trends.csv")] == [*range(50, 55)]


def test_a_name_whose_clips_are_gone_is_reported(state, tmp_path):
    pruned = shutil.copytree(state, tmp_path / "state")
    for path in pruned.glob("clips/ch1/*_fault_*.wav"):
        path.unlink()
    said = export(pruned, tmp_path / "out", [], 0)
    assert any(line.startswith(f"No clip shows {NAME} at ch1") for line in said)
    assert {row["label"] for row in sheet(tmp_path / "out/recordings.csv")} == {"healthy"}


def test_a_failed_export_leaves_nothing_to_be_taken_for_a_whole_one(state, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("hi_edge.export.folder.write_sheet", full)
    with pytest.raises(EdgeError, match="No space left"):
        export(state, tmp_path, [], 0)
    assert list(tmp_path.iterdir()) == []


def test_bad_requests_are_refused_and_nothing_is_overwritten(state, out, tmp_path):
    def refused(*args):
        return refusal("hi-edge", "export", *args)

    assert "new or empty folder" in refused("-o", out, "--state-dir", state)
    assert "Cannot export" in refused("-o", out / "trends.csv", "--state-dir", state)
    assert "The points: ch1" in refused("-o", tmp_path, "--state-dir", state, "--point", "../x")
    assert "No daemon has run" in refused("-o", tmp_path, "--state-dir", tmp_path)


def test_the_long_loop_from_a_name_on_site_to_a_bundle_and_back(tmp_path):
    state, bundle = tmp_path / "state", tmp_path / "faults.bundle"
    with site(state) as (box, hi_edge):
        box.feed(30)
        assert box.feed(15, WORN).group == 1
        hi_edge("name", "ch1", 1, "spall")
        whole_clip(state)
        hi_edge("export", "-o", tmp_path / "out")
        recordings = tmp_path / "out" / "recordings.csv"
        run("hi-train", "faults", recordings, "-o", tmp_path / "run", "--epochs", 5)
        run("hi-train", "export-tflite", tmp_path / "run", "-o", bundle)

        # Another box was never taught the name, so only the bundle can give it.
        with site(tmp_path / "other") as (other, other_hi_edge):
            other.card.seconds = 1000
            other.feed(25)
            assert other.feed(6, WORN).fault is None
            other_hi_edge("install", bundle)
            assert other.feed(4, WORN).fault == "spall"
            assert other.told("event", kind="known_fault", fault="spall")
            assert other.feed(1, GOOD).fault == "healthy"
            assert other.feed(1, Bearing("ball", 2, (0.25 * RATE_HZ, 0.3 * RATE_HZ))).novel
            other_hi_edge("rollback")
            assert other.feed(1, WORN).fault is None

        hi_edge("install", bundle)
        assert box.feed(1).fault == "healthy"
        hi_edge("rollback")
        assert box.feed(1).fault is None
        last = box.feed(1, WORN)
        assert (last.fault, last.state, last.measurement) == ("spall", "running", 47)
    assert query(state, "SELECT count(*) FROM readings") == [(48,)]


def test_the_life_of_a_point_with_the_longest_name_is_exported(tmp_path):
    name, folder = "𠮷" * 64, tmp_path / "state"
    config = settings(folder, point=[{"name": name, "channel": 1}])
    with running(config) as box, closing(ClipRecorder(config, folder)) as clips:
        box.daemon.observers.append(clips.add)
        box.feed(25)
        box.feed(8, WORN)
        send(folder, name, Command(action="resolve", cause="repaired"), "cli")
    export(folder, tmp_path / "out", (), -math.inf)
    assert list(tmp_path.glob("out/lives/𠮷*-life-1/*.wav"))


def test_it_says_where_it_ends_while_readings_wait_in_the_journal(tmp_path):
    folder = tmp_path / "state"
    with running(settings(folder)) as box:
        box.feed(15)
        said = "\n".join(export(folder, tmp_path / "early", [], 0))
    kept = len(sheet(tmp_path / "early/trends.csv"))
    first = box.told("hi")[kept].time
    assert f"end before {first:%Y-%m-%d %H:%M:%S} UTC. Later readings ({15 - kept})" in said
    assert "journal" not in "".join(export(folder, tmp_path / "whole", [], 0)).replace(
        str(tmp_path), ""
    )
