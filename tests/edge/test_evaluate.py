import csv
import json
import re
from functools import cache

import numpy as np
import pytest
import soundfile

from hi_daq.errors import DaqError
from hi_daq.simulator import Bearing
from hi_daq.source import Block
from hi_edge.errors import EdgeError
from hi_edge.scoreboard.cases import Case
from hi_edge.scoreboard.evaluation import _scored, read_cases
from hi_edge.scoreboard.rivals import RIVALS, RMS, Figures, rival_alarms
from hi_edge.scoreboard.scoring import HI_EDGE, JUDGES, score
from hi_edge.scoreboard.totals import totals
from hi_inference.models import load_models
from tests.commands import refusal, run

RATE_HZ = 25_600
GOOD, WORN = Bearing(), Bearing("outer_race", 2)
ODD_NAME = "=<b>.wav"
shipped = cache(load_models)


def seconds(*stretches, seed=0):
    """One row for each second. A stretch is a count and a bearing, or None for a dead sensor."""
    bearings = [bearing for count, bearing in stretches for _ in range(count)]
    return [
        each.signal(RATE_HZ, 1, seed=seed, start_s=at) if each else np.zeros(RATE_HZ, np.float32)
        for at, each in enumerate(bearings)
    ]


def scored(*stretches, **truth):
    blocks = [Block(row[None], RATE_HZ, at) for at, row in enumerate(seconds(*stretches))]
    return score(Case("day", lambda: blocks, run_in="0", learn="30s", **truth), shipped())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    for seed, (name, *stretches) in enumerate(
        [
            ("good.wav", (20, GOOD)),
            ("other.wav", (20, GOOD)),
            ("worn.wav", (20, WORN)),
            ("life.wav", (40, GOOD), (25, WORN)),
            (ODD_NAME, (1, GOOD)),
        ]
    ):
        samples = np.concatenate(seconds(*stretches, seed=seed))
        soundfile.write(folder / name, samples, RATE_HZ, "FLOAT")
    soundfile.write(folder / "two.wav", np.zeros((RATE_HZ, 2)), RATE_HZ)
    (folder / "life").mkdir()
    for minute, row in enumerate(seconds((20, GOOD), (22, WORN))):
        soundfile.write(
            folder / "life" / f"2024-01-01_00-{minute:02}-00.wav", row, RATE_HZ, "FLOAT"
        )
    return folder


def listed(folder, text):
    (folder / "cases.csv").write_text(text)
    return folder / "cases.csv"


def entries(folder, text):
    return read_cases(listed(folder, text), shipped(), [])


def test_a_list_of_labelled_recordings_is_scored_as_it_is(folder):
    text = (
        "File;Label;Condition;Defect;RPM;Bearing;Remark\n"
        "other.wav;Normal;idle;none;1800;;new\ngood.wav;healthy;load;;1800;;\n"
        "worn.wav;spall;load;Outer race;1.800;6205;\n"
    )
    done = run("hi-edge", "evaluate", listed(folder, text), "--json")
    card = json.loads(done.stdout)
    assert [case["baseline"] for case in card["cases"]] == ["good.wav", "other.wav", "good.wav"]
    assert card["cases"][2]["named_part"] == "outer_race"
    for judge in JUDGES:
        total = card["totals"][judge]
        assert (total["healthy"], total["false_episodes"], total["found_promptly"]) == (2, 0, 1)
    assert card["totals"][HI_EDGE]["names_right"] == 1
    assert "not used: remark" in done.stderr


def test_impacts_of_an_unknown_bearing_are_no_wrong_name():
    result = scored((35, GOOD), (12, WORN), fault_from=35, defect="outer_race", rpm=1800)
    assert result.marks[HI_EDGE].raised_at is not None
    assert (result.named_part, result.names_right) == (None, [])


def test_people_read_finds_misses_and_what_was_not_judged(folder, tmp_path):
    text = (
        "file,fault_from,quiet_until,run_in,learn,baseline\n"
        "life.wav,40,,0,30s\nlife,,20,0,15m\nlife.wav,,64,0,30s\ngood.wav\nworn.wav,,,,,good.wav\n"
    )
    done = run("hi-edge", "evaluate", listed(folder, text), "--report", tmp_path / "card.json")
    _, timed, life, early, short, mislabelled, *_ = done.stdout.splitlines()
    assert timed.count("found at") == life.count("found at") == 4
    assert "found at 42 (delay 3)" in timed
    assert early.count("1 false, missed") == short.count("not judged") == 4
    assert mislabelled.count("1 false") == 4
    assert re.search(r"healthy cases with a false episode +1 of 1", done.stdout)
    assert "Not judged (line 5): too short" in done.stderr
    assert json.loads((tmp_path / "card.json").read_text())["totals"][RMS]["warning_ratio"] == 1


def test_a_users_text_stays_text_in_reports(folder, tmp_path):
    cases = listed(folder, f"file,label\n{ODD_NAME},@<script>\n")
    for name in ("card.html", "card.csv"):
        run("hi-edge", "evaluate", cases, "--report", tmp_path / name)
    page = (tmp_path / "card.html").read_text()
    assert "=&lt;b&gt;.wav" in page
    assert not re.search("<b>|<script|src=|href=", page)
    rows = list(csv.DictReader((tmp_path / "card.csv").read_text().splitlines()))
    assert [row["judge"] for row in rows] == list(JUDGES)
    assert (rows[0]["name"], rows[0]["label"]) == (f"'{ODD_NAME}", "'@<script>")


@pytest.mark.parametrize(
    ("report", "cause"), [("cases.csv", "overwrite"), ("card.pdf", ".html, .csv or .json")]
)
def test_a_report_is_refused_where_it_must_not_go(folder, report, cause):
    cases = listed(folder, "file\ngood.wav\n")
    assert cause in refusal("hi-edge", "evaluate", cases, "--report", report, cwd=folder)
    assert cases.read_text() == "file\ngood.wav\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file\ngood.wav\ngone.wav", "line 3: .*gone.wav does not exist"),
        ("file\ntwo.wav", "line 2: .*Choose one in `channel`"),
        ("file,falt_from\nlife.wav,40", "`falt_from` looks like `fault_from`"),
        ("file,rmp\nlife.wav,40", "`rmp` looks like `rpm`"),
        ("file,fault_from\nlife.wav,65", "line 2: `fault_from` is 65.* only 65"),
        ('file,fault_from\nlife.wav,"1,200"', "line 2: `fault_from` is 1200"),
        ("file,fault_from\nlife.wav,40.000", "line 2: .*'40.000'. Write a whole number"),
        ("file,fault_from,quiet_until\nlife.wav,40,50", "line 2: `quiet_until` is 50"),
        ("file,label,fault_from\nlife.wav,healthy,40", "line 2: `label` says healthy"),
        ("file,label\ngood.wav,helthy", "line 2: `label` is 'helthy'"),
        ("file,defect\nworn.wav,outer", "line 2: `defect` is 'outer'"),
        ("file,learn\nlife.wav,20", "line 2: `learn`: '20' is not a duration"),
        ("file,bearing\nworn.wav,6205", "line 2: .*`rpm`"),
        ("file,baseline\ngood.wav,./good.wav", "line 2: .*its own `baseline`"),
        ("file,start_s\nlife,1", "line 2: .*is a folder"),
        ("file,label", "lists no cases"),
    ],
)
def test_a_bad_list_is_refused_before_any_work(folder, text, cause):
    with pytest.raises((EdgeError, DaqError), match=cause):
        entries(folder, text)


def test_short_parts_are_cut_alike_and_never_learn_from_themselves(folder):
    text = "file,label,start_s,end_s\nlife.wav,healthy,0,5\nlife.wav,spall,50,60\n"
    healthy, worn = entries(folder, text)
    assert healthy.case.baseline is None
    assert worn.baseline_name == "life.wav (line 2)"
    assert [block.duration_s for block in worn.case.baseline.measurements()] == [0.25] * 20
    assert [block.duration_s for block in worn.case.measurements()] == [0.25] * 40


def test_one_fault_is_one_alarm_and_delay_counts_what_could_show_it():
    result = scored((40, GOOD), (25, WORN), fault_from=35, shows=lambda at: at >= 40)
    for mark in result.marks.values():
        assert mark.alarms == (mark.raised_at,)
        assert mark.delay == mark.raised_at - 39


def test_a_sensor_fault_is_false_unless_the_case_has_one():
    day = (40, GOOD), (20, None)
    total = totals([scored(*day), scored(*day, sensor_fault=True)])[HI_EDGE]
    assert (total.healthy_alarmed, total.false_episodes, total.sensor_episodes) == (1, 1, 1)


def test_a_rival_needs_three_in_a_row_and_ends_after_thirty_quiet():
    chance = np.random.default_rng(0)

    def figures(high):
        bands_db = chance.normal(10 * high, 1, 96)
        return Figures(chance.uniform(1, 1.1) + high, chance.uniform(3, 3.1) + 5 * high, bands_db)

    learned = [figures(0) for _ in range(50)] * 2
    highs = [1, 1, 0, 1, 1, 1, *[0] * 29, 1, *[0] * 30, 1, 1, 1]
    alarms = rival_alarms(learned, dict(enumerate(map(figures, highs))))
    assert alarms == {rival: [(5, 65), (68, np.inf)] for rival in RIVALS}


def test_many_cases_share_their_baselines_and_each_scores_as_it_does_alone(tmp_path, monkeypatch):
    for name, bearing, seed in [("a", GOOD, 1), ("b", WORN, 2), ("x", GOOD, 3), ("y", WORN, 4)]:
        soundfile.write(tmp_path / f"{name}.wav", bearing.signal(12_800, 2, seed=seed), 12_800)
    rows = ["x.wav,healthy,a.wav", "y.wav,faulty,a.wav", "y.wav,faulty,b.wav"]
    text = "\n".join(["file,label,baseline", *rows])
    alone = [score(entry.case, shipped()) for entry in entries(tmp_path, text)]
    assert alone[1].last_hi != alone[2].last_hi

    monkeypatch.setattr("hi_edge.scoreboard.evaluation._CASES_A_PROCESS", 0)
    for cores in (0, 2):
        monkeypatch.setattr("hi_edge.offline.forked.process_count", lambda cores=cores: cores)
        together = [each for each, _ in _scored(entries(tmp_path, text), shipped())]
        assert together == alone
        assert [each.hi.tolist() for each in together] == [each.hi.tolist() for each in alone]
