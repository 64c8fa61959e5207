"""`hi-edge route`, and the table beside the recordings."""

import re

import numpy as np
import pytest
import soundfile

from benchmarks.quality import routes
from benchmarks.quality.replays import points_of
from hi_daq.errors import DaqError
from hi_daq.simulator import Bearing
from hi_edge.config.overrides import configure, place_points
from hi_edge.config.route_table import RouteTable
from hi_edge.errors import EdgeError
from tests.broker import Mosquitto, Subscriber
from tests.commands import payloads, refusal, run

RATE_HZ = 25_600
GOOD, WORN = Bearing(), Bearing("outer_race", 2)


def visit(folder, *bearings, name="2026-{:02}-05.wav", change=lambda month, samples: samples):
    """A recording of 2 s for each month."""
    folder.mkdir(parents=True, exist_ok=True)
    for month, bearing in enumerate(bearings, 1):
        samples = change(month, bearing.signal(RATE_HZ, 2, seed=month))
        soundfile.write(folder / name.format(month), samples, RATE_HZ, "FLOAT")


def knocked(month, samples):
    if month == 6:
        for start in (2000, 4500, 7000, 9500, 12_000):
            samples[start : start + 300] += np.sin(np.arange(300)) * np.exp(-np.arange(300) / 60)
    return samples


def rows(text):
    """The table's rows by point, in their order."""
    lines = text[text.index("Point  ") :].splitlines()[1:]
    return {cells[0]: cells[1:] for line in lines if (cells := re.split(r"  +", line))[1:]}


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("route")
    visit(folder / "well", *[GOOD] * 6)
    visit(folder / "Pump #3 (DE)", *[GOOD] * 3, *[WORN] * 3)
    visit(folder / "mended", GOOD, GOOD, WORN, WORN, GOOD, GOOD)
    visit(folder / "new", *[GOOD] * 3, WORN, GOOD, GOOD, change=lambda m, s: s / (1 + 2 * (m > 4)))
    visit(folder / "knocked", *[GOOD] * 6, change=knocked)
    visit(folder / "unplugged", *[GOOD] * 6, change=lambda month, samples: samples * (month < 6))
    visit(folder / "fan", *[GOOD] * 5, Bearing(fault="imbalance", velocity_mm_s=5.5))
    visit(folder / "drive", GOOD, GOOD, *[Bearing(rpm=1200)] * 3, Bearing("inner_race", 2, rpm=900))
    visit(folder / "always worn", *[Bearing("outer_race", 3)] * 6)
    visit(folder / "given" / "Baseline", GOOD, name="good.wav")
    visit(folder / "given", *[WORN] * 6)
    visit(folder / "forgotten", GOOD, GOOD)
    visit(folder / "first", GOOD, name="2026-06-05.wav")
    visit(folder / "cut", *[GOOD] * 5)
    (folder / "cut" / "2026-06-05.wav").write_bytes(b"RIFF")
    (folder / "empty").mkdir()
    visit(folder / "unread", *[GOOD] * 5)
    (folder / "unread" / "2026-06-05.aac").write_bytes(b"\xff\xf1")
    visit(
        folder / "wrecked",
        GOOD,
        GOOD,
        WORN,
        GOOD,
        GOOD,
        GOOD,
        change=lambda m, s: s * (1 + 9 * (m == 3)),
    )
    for name in ("idle first", "idle stated"):
        visit(folder / name, *[GOOD] * 6, change=lambda m, s: s / (1 + 49 * (m == 1)))
    slow = Bearing(rpm=480, fault="imbalance", velocity_mm_s=12)
    visit(folder / "slow", *[Bearing(rpm=480)] * 5, slow)
    (folder / "well" / "notes.txt").write_text("Guard was loose.\n")
    (folder / "route.csv").write_text(
        "point,file,rpm,bearing,unit,replaced\nfan,,1800,,g,\ndrive,,1200,6205,,\n"
        ",drive/2026-01-05.wav,1800,,,\ndrive,2026-02-05.wav,1800,,,\n"
        "drive,2026-06-05.wav,900,,,\nnew,2026-05-05.wav,,,,yes\nfna,,900,,,\n"
        "slow,,300-900,,g,\nidle stated,2026-01-05.wav,0,,,\n"
    )
    with Mosquitto(tmp_path_factory.mktemp("broker")) as broker, Subscriber(broker) as heard:
        report = tmp_path_factory.mktemp("report") / "route.html"
        done = run("hi-edge", "route", folder, "--json", "--mqtt", broker.url, "--report", report)
        heard.wait_for("status", online=False)
    return folder, done, heard, report


def raised(walked, point):
    events = payloads(walked[1].stdout, f"{point}/event")
    return {each["kind"]: each for each in reversed(events) if each["phase"] == "raised"}


def test_one_table_ranks_the_points_and_calls_only_those_healthy_that_showed_it(walked):
    statuses = {point: cells[0] for point, cells in rows(walked[1].stderr).items()}
    alarms = {"Pump 3 DE", "given", "drive", "fan", "always worn", "slow", "idle first"}
    assert set(list(statuses)[: len(alarms)]) == alarms
    assert {statuses.pop(point) for point in alarms} <= {"Danger", "Warning"}
    assert statuses == {
        "unplugged": "Sensor fault",
        "knocked": "Suspect",
        "empty": "No data",
        "cut": "No verdict",
        "unread": "No verdict",
        "forgotten": "No verdict",
        "first": "Not judged",
        **dict.fromkeys(("mended", "wrecked", "new", "well", "idle stated"), "Healthy"),
    }
    assert "line 8: fna fits no recording" in walked[1].stderr


@pytest.mark.parametrize(("point", "first"), [("Pump 3 DE", 3), ("given", 0), ("always worn", 0)])
def test_a_fault_is_raised_at_the_first_visit_that_shows_it(walked, point, first):
    assert raised(walked, point)["initial_fault"]["measurement"] == first


def test_each_visit_is_one_reading_and_the_first_is_the_baseline(walked):
    readings = payloads(walked[1].stdout, "well/hi")
    assert [each["time"][:7] for each in readings] == [f"2026-0{n}" for n in range(1, 7)]
    assert readings[0]["hi"] is None
    assert min(each["hi"] for each in readings[1:]) > 0.8
    assert not raised(walked, "well")


def test_an_alarm_beside_a_first_visit_at_a_standstill_says_so(walked):
    assert "If the machine stood still then" in rows(walked[1].stderr)["idle first"][-1]


def test_a_slow_fans_imbalance_is_raised_at_once_with_a_range_of_speeds(walked):
    (event,) = raised(walked, "slow").values()
    assert (event["kind"], event["evidence"]["zone"]) == ("vibration", "D")


def test_knocks_in_a_part_of_a_visit_raise_nothing(walked):
    assert not raised(walked, "knocked")


def test_a_replaced_bearing_begins_a_life_with_a_baseline_of_its_own(walked):
    readings = payloads(walked[1].stdout, "new/hi")
    assert [(each["life"], each["hi"] is None) for each in readings[3:]] == [
        (1, False),
        (2, True),
        (2, False),
    ]


def test_the_table_gives_each_file_its_speed_and_each_point_its_bearing_and_unit(walked):
    readings = payloads(walked[1].stdout, "drive/hi")
    assert [each["rpm"] for each in readings] == [1800, 1800, 1200, 1200, 1200, 900]
    assert raised(walked, "drive")["defect"]["defect"] == "inner_race"
    assert {each["measurement"] for each in raised(walked, "drive").values()} == {5}
    assert {kind: each["cause"] for kind, each in raised(walked, "fan").items()} == {
        "vibration": "imbalance"
    }


def test_the_broker_and_the_report_get_the_route(walked):
    _, done, heard, report = walked
    assert heard.payloads("drive/event") == payloads(done.stdout, "drive/event")
    assert {message.topic.split("/")[1] for message in heard.messages} == {"route"}
    assert "Pump 3 DE" in report.read_text()


def test_a_replay_takes_the_table_too(walked):
    folder, stated = walked[0], ["--table", walked[0] / "route.csv"]
    done = run("hi-edge", "replay", folder / "drive", *stated, "--json")
    assert [each["rpm"] for each in payloads(done.stdout, "hi")][1:] == [1800, *[1200] * 3, 900]
    assert "inner_race" in [each.get("defect") for each in payloads(done.stdout, "event")]
    assert "hi-edge route" in done.stderr
    assert "fna" not in done.stderr


def test_channels_are_points_that_take_the_configs_settings_by_name(tmp_path):
    def both(month, samples):
        return np.c_[samples, GOOD.signal(RATE_HZ, 2, seed=9 + month)]

    visit(tmp_path / "route" / "pump", GOOD, GOOD, WORN, name="visit {}.wav", change=both)
    (config := tmp_path / "plant.toml").write_text(
        '[[machine]]\nname = "m"\nrpm = 1800\n[[point]]\nname = "pump"\nchannel = 7\nbearing = 6205'
    )
    found = rows(run("hi-edge", "route", tmp_path / "route", "--config", config).stdout)
    assert list(found) == ["pump-ch1", "pump-ch2"]
    assert "outer race" in found["pump-ch1"][-1]
    assert found["pump-ch2"][0] == "Healthy"


@pytest.mark.parametrize(
    "names", [("jan", "feb"), ("12-2025", "01-2026"), ("18-12-25", "17-01-26")]
)
def test_visits_whose_order_is_not_known_are_refused(tmp_path, names):
    for name in names:
        visit(tmp_path / "pump", GOOD, name=f"{name}.wav")
    assert "order of the visits" in refusal("hi-edge", "route", tmp_path)


def read(tmp_path, text):
    table = RouteTable(None)
    (tmp_path / "route.csv").write_text(text)
    table.read(tmp_path / "route.csv", print)
    return table


def test_a_files_row_goes_before_its_points_and_that_before_the_options(tmp_path):
    table = read(tmp_path, "Point;File;Speed (rpm)\n;Fan\\B.wav;1.200\nFAN;;900\n")
    config = place_points(configure(None), [1], rpm=600)
    speeds = [
        table.applied(config, folder, tmp_path / folder / name).machine[0].rpm
        for folder, name in (("fan", "b.wav"), ("fan", "a.wav"), ("pump", "b.wav"))
    ]
    assert speeds == [1200, 900, 600]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("point,rmp\nfan,900", "`rmp` looks like `rpm`"),
        ("point,rpm\nfan,fast", "line 2: `rpm` is 'fast'"),
        ("point,rpm\nfan,900\nFan,1200", "line 3: Line 2 gives another `rpm`"),
        ("point,bearing\nfan,62055555", "line 2: .*62055555"),
        ("point,unit\nfan,furlongs", "line 2: `unit`"),
        ("point,replaced\nfan,yes", "line 2: `file` is empty"),
        ("point,file,channel\nfan,a.wav,2", "line 2: .*all of a point"),
        ("name,size\nfan,large", "no header with `point` or `file`"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises((EdgeError, DaqError), match=cause):
        read(tmp_path, text)


def test_routes_cut_from_a_real_life_raise_at_the_first_damaged_visit_and_no_sooner(
    lives, tmp_path
):
    routes.cut_routes(lives / "ims_2", tmp_path, (0, 13, 90), (41, 110))
    points = points_of("route", tmp_path, "--channel", 1)
    assert len(points) == 6
    for name, point in points.items():
        at, step = routes.first_alarm(name, point)
        assert routes.QUIET_UNTIL <= at < routes.DAMAGED_FROM + step


def test_real_visits_at_other_speeds_are_healthy_and_a_growing_fault_is_not_learned(data, tmp_path):
    def cut(name, month):
        return soundfile.read(data / "uestc" / f"{name}.flac", 40_000, 40_000 * month)[0]

    for month, rpm in enumerate((800, 1000, 1400, 1200, 800, 1400), 1):
        healthy, ball = cut("healthy_1200", month), cut("B_1200", month)
        gain = healthy.std() / ball.std() * 10 ** ((4 * month - 12) / 20) * (month > 1)
        for point, samples in (
            ("drive", cut(f"healthy_{rpm}", month)),
            ("pump", healthy + gain * ball),
        ):
            (tmp_path / point).mkdir(exist_ok=True)
            soundfile.write(tmp_path / point / f"2026-0{month}-05.wav", samples, 20_000, "FLOAT")
    found = rows(run("hi-edge", "route", tmp_path, "--unit", "g").stdout)
    assert found["drive"][0] == "Healthy"
    assert found["pump"][0] != "Healthy"


def test_every_real_fault_raises_from_one_recording_and_no_healthy_one(data):
    pairs = (*routes.pairs(data, "cwru"), *routes.pairs(data, "cwru_48k"))
    found = [(record.truth != "none", raised) for _, record, raised in pairs]
    assert len(found) > 100
    assert [pair for pair in found if pair[0] != pair[1]] == []
