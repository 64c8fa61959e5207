import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from hi_daq.drive import Ramp, Tach
from hi_daq.simulator import Bearing
from hi_daq.source import Block
from hi_daq.wav import write_wav
from hi_edge.offline.report import Report
from hi_edge.offline.report_names import Folders
from tests import commands
from tests.reports import recording, report_of, tone, verdict, views_of
from tests.rig import GOOD, RATE_HZ, WORN, Rig
from tests.served import plays, tab, tip, trace

BEARING = ["--rpm", 1800, "--bearing", 6205]
QUICK = ["--measure", "0.5s", "--run-in", 0, "--learn", "10s"]
IMS_ORDERS = "7.092,8.908,4.197,0.4433"


def test_a_report_shows_and_plays_the_fault_with_nothing_from_outside(tmp_path):
    path = recording(tmp_path / "pump.wav", (GOOD, 15), (WORN, 10))
    report = report_of(tmp_path, path, *QUICK, *BEARING)
    assert verdict(report).startswith("ch1 needs attention. Damage to the outer race. It began at")
    assert "It began at 2023-11-14 22:13:35" in verdict(report)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["pump.wav", "report.html"]
    with tab(offline=True, timezone_id="America/Denver") as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(report.as_uri())
        assert trace(page, "envelope", 0)["name"].startswith("Outer race 3.5")
        assert set(trace(page, "trends", "rpm")["y"]) == {1800}
        expect(tip(page, "trends", "[data-id=rpm]", 0)).to_contain_text("2023-11-14 22:13:20")
        expect(page.get_by_role("button", name="Acknowledge")).to_have_count(0)
        page.locator("#clips").get_by_role("button", name="Play").last.click()
        assert plays(page) > 3
    assert {url for url in asked if not url.startswith(("data:", "blob:"))} == {report.as_uri()}


def test_too_little_to_learn_from_is_never_called_healthy(tmp_path):
    words = verdict(report_of(tmp_path, recording(tmp_path / "a.wav", (GOOD, 2)), *BEARING))
    assert words.startswith("No verdict on health. ch1: There was too little to learn from.")
    assert "--baseline" in words


def test_damage_in_a_short_undated_file_is_told_with_why_there_is_no_health_index(tmp_path):
    soundfile.write(tmp_path / "a.wav", WORN.signal(RATE_HZ, 3), RATE_HZ, "FLOAT")
    words = verdict(report_of(tmp_path, tmp_path / "a.wav", "--measure", "0.5s", *BEARING))
    assert "Damage to the outer race. It was already there 0 s into the recording" in words
    assert words.count("too little to learn") == 1
    assert "1970" not in words


def test_a_report_tells_of_the_speed_its_tachometer_and_a_bearing_that_is_not_known(tmp_path):
    ramp = Ramp(1200, 1800, 10)
    healthy = Bearing(rpm=ramp).signal(RATE_HZ, 12)
    worn = Bearing("outer_race", 2, rpm=ramp).signal(RATE_HZ, 10, start_s=12)
    tach = Tach(ramp).signal(RATE_HZ, 22)
    tach[18 * RATE_HZ :] = 0
    write_wav(tmp_path / "a.wav", [Block(np.stack([np.r_[healthy, worn], tach]), RATE_HZ, 1.7e9)])
    words = verdict(report_of(tmp_path, tmp_path / "a.wav", *QUICK, "--tach", 2))
    assert words.startswith("ch1 needs attention. Impacts 3.5")
    assert "unknown showed" not in words
    assert "To name the damaged part, replay with --bearing" in words
    assert re.search(
        r"speed was 12\d\d to 17\d\d rpm, from the tachometer. It was not known", words
    )
    assert "The tachometer was at fault in" in words


def written(path, rig, *stretches, files=()):
    """The report on (count, bearings...) stretches."""
    process = rig.monitor.process
    with Report(path, rig.monitor.config, files) as report:
        rig.monitor.process = lambda block: report.add(outcomes := process(block)) or outcomes
        for stretch in stretches:
            rig.feed(*stretch)
    return path


def test_an_alarm_that_cleared_is_still_told(tmp_path):
    words = verdict(written(tmp_path / "a.html", Rig(), (25,), (8, WORN), (60,)))
    assert words.startswith("No alarm stands at the end, but one did earlier. ch1 had an alarm")
    assert tone(tmp_path / "a.html") != "ok"
    words = verdict(written(tmp_path / "b.html", Rig(), (30,)))
    assert words.startswith(
        "No bearing needs attention. The baseline is the start of the recording"
    )


def test_a_report_names_its_recording_but_no_path_and_says_how_to_name_the_part(tmp_path):
    files = [tmp_path / "<b>Pump 7" / name for name in ("a.wav", "b.wav")]
    path = written(tmp_path / "a.html", Rig(), (25,), (8, WORN), files=files)
    assert ">Report on &lt;b&gt;Pump 7<" in path.read_text("utf-8")
    assert tmp_path.name not in path.read_text("utf-8")
    assert "To name the damaged part, replay with --rpm" in verdict(path)
    assert "a range such as 600-1500, or with --tach" in verdict(path)


@pytest.fixture
def site(tmp_path):
    """Healthy recordings, in a folder whose name a report must not give away."""
    (site := tmp_path / "Secret Mill" / "pump 7").mkdir(parents=True)
    recording(site.parent / "new.wav", (GOOD, 4), time=1.6e9)
    recording(site / "may.wav", (GOOD, 4))
    return site


def test_a_clear_verdict_names_its_baseline(tmp_path, site):
    report = report_of(tmp_path, site, "--baseline", site.parent / "new.wav", "--measure", "0.25s")
    assert tone(report) == "ok"
    assert "The baseline is new.wav." in verdict(report)
    assert "Secret Mill" not in report.read_text("utf-8")


@pytest.mark.parametrize(
    ("trouble", "warning"),
    [
        ("cut file", "Left out: june.wav is cut short"),
        ("own baseline", "The recording is its own baseline"),
        ("short baseline", "The baseline gives ch1 only"),
    ],
)
def test_a_warning_that_undoes_the_verdict_is_not_small_print(tmp_path, site, trouble, warning):
    baseline = site / "may.wav" if trouble == "own baseline" else site.parent / "new.wav"
    if trouble == "cut file":
        june = recording(site / "june.wav", (WORN, 1), time=1.71e9)
        june.write_bytes(june.read_bytes()[:9000])
    elif trouble == "short baseline":
        recording(baseline, (GOOD, 0.5))
    report = report_of(tmp_path, site, "--baseline", baseline, "--measure", "0.25s")
    views = views_of(report)
    assert "ok" not in (tone(report), views["point/ch1"]["tone"])
    assert sum(warning in line for line in views["overview"]["verdict"]["lines"]) == 1
    assert "Secret Mill" not in report.read_text("utf-8")


@pytest.mark.parametrize("folder", ["/srv/Old Mill/fan", "../Old Mill/fan", "Old Mill/fan"])
def test_a_warning_loses_its_paths_and_nothing_else(folder):
    folders = Folders()
    folders.add([Path(folder, "a.wav")])
    told = f"Left out of {folder}: {folder}/b 2.wav, /etc/x/c.csv, in mm/s or m/s2."
    assert folders.removed_from(told) == "Left out of fan: b 2.wav, c.csv, in mm/s or m/s2."


def test_the_healthy_clip_is_of_the_baseline_and_ultrasound_is_offered(tmp_path):
    low = Bearing("outer_race", 4, band_hz=(2000, 5000))
    new = recording(tmp_path / "new.wav", (GOOD, 3), time=1.6e9, rate_hz=204_800)
    old = recording(tmp_path / "old.wav", (GOOD, 2), (low, 2), rate_hz=204_800)
    views = views_of(report_of(tmp_path, old, "--baseline", new, "--measure", "0.25s"))
    clips = views["point/ch1"]["clips"]
    (healthy,) = (clip for clip in clips if not clip["triggers"])
    assert 1.6e9 <= healthy["time"] < 1.6e9 + 3
    assert views["point/ch1"]["tunings_hz"] == [0, 40_000]

    def loudness(clip, hz):
        wav = base64.b64decode(views[f"sound/ch1/{clip['name']}/{hz}"].partition(",")[2])
        return soundfile.read(io.BytesIO(wav))[0].std()

    assert loudness(clips[-1], 0) > 2 * loudness(healthy, 0)
    assert loudness(clips[-1], 40_000) == pytest.approx(loudness(healthy, 40_000), rel=0.2)


def test_many_faulty_points_still_make_a_small_report(tmp_path):
    rig = Rig(48, learning={"run_in": 0, "learn": "10s"})
    worn = [WORN] * 47 + [Bearing("outer_race", 9)]
    path = written(tmp_path / "report.html", rig, (13,), (9, *worn))
    views = views_of(path)
    assert path.stat().st_size < 15e6
    assert verdict(path).startswith("ch48 needs attention.")
    assert views["point/ch48"]["clips"]
    assert all(views[f"history/ch{number}"]["hi"] for number in range(1, 49))


@pytest.mark.parametrize("name", ["missing/report.html", "pump.wav"])
def test_a_path_that_cannot_be_the_report_is_refused_before_the_replay(tmp_path, name):
    path = recording(tmp_path / "pump.wav", (GOOD, 1))
    before = path.read_bytes()
    done = commands.run(
        "hi-edge", "replay", path, "--json", "--report", tmp_path / name, check=False
    )
    assert (done.returncode, done.stdout, path.read_bytes()) == (1, "", before)
    assert name in done.stderr


def test_a_replay_that_fails_leaves_the_old_report(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(TypeError):
        written(path, Rig(), (3,), ("no count",))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_the_report_of_ims_names_bearing_one_its_outer_race_and_the_onset(tmp_path, lives):
    report = report_of(tmp_path, lives / "ims_2", "--rpm", 2000, "--orders", IMS_ORDERS)
    assert report.stat().st_size < 20e6
    assert verdict(report).startswith(
        "ch1 needs attention. Damage to the outer race. It began at 2004-02-16 0"
    )
    assert "ch2: Probably hears the fault at ch1" in verdict(report)
