"""`hi-edge inspect`, and the options of a table's layout in every command that reads one."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from hi_daq.errors import DaqError
from hi_daq.layout import UNSTATED
from hi_daq.simulator import Bearing
from hi_edge.offline.inspection import show
from tests.commands import payloads, run
from tests.daq.signals import noise

LAYOUT = ["--columns", "time(ms),-,DE(g)", "--skip-rows", 2, "--encoding", "cp1252"]


def scope(path):
    rows = (f"{i},{a:.6f},{b:.6f}," for i, (a, b) in enumerate(noise(1200).T))
    head = ["X,CH2,CH4\x1b[2J,Start,Increment", "Sequence,Volt,mV,-1.2e-02,2e-05"]
    path.write_text("\n".join([*head, *rows]))
    return path


def shown(capsys, *paths, rate_hz=None, channels=(), as_json=False):
    show(paths, rate_hz, channels, UNSTATED, as_json=as_json)
    out = capsys.readouterr().out
    return list(map(json.loads, out.splitlines())) if as_json else " ".join(out.split())


def test_each_fact_comes_with_where_it_was_found(tmp_path):
    done = run("hi-edge", "inspect", scope(tmp_path / "2024-05-01_12-30-00.csv"), "--json")
    found = json.loads(done.stdout)
    assert found["channels"][0] == {
        "number": 1,
        "name": "CH2",
        "place": "column 2",
        "frames": 1200,
        "frames_from": "its rows",
        "duration_s": 0.024,
        "rate_hz": 50_000,
        "rate_from": "the setting 'Increment 2e-05'",
        "unit": "V",
        "unit_from": "its heading",
        "time": "2024-05-01T12:30:00Z",
        "time_from": "its name",
        "level_db": -20.0,
    }
    assert (found["channels"][1]["level_db"], found["channels"][1]["unit"]) == (-26.02, "mV")
    assert found["not_read"] == ["column 1, 'X [Sequence]': a counter"]


def test_what_channels_share_is_said_once_and_their_names_stay_text(tmp_path, capsys):
    text = shown(capsys, scope(tmp_path / "a.csv"))
    assert text.count("Rate 50,000 Hz, from the setting") == text.count("Start not stated") == 1
    assert "Channel 1 CH2, in column 2: -20.00 dB Unit V, from its heading" in text
    assert "\x1b" not in text


def test_a_file_that_replay_would_refuse_is_shown_with_what_it_lacks(tmp_path, capsys):
    savemat(path := tmp_path / "a.mat", {"DE": noise(900)[0], "FE": np.zeros(500)})
    text = shown(capsys, path)
    for part in "Rate not stated", "DE: -20.00 dB", "FE: flat", "Choose with --channel: DE, FE":
        assert part in text
    ((only,),) = (
        f["channels"] for f in shown(capsys, path, rate_hz=2e3, channels=["FE"], as_json=True)
    )
    assert (only["number"], only["duration_s"], only["rate_from"]) == (2, 0.25, "--rate")


def test_a_folder_is_shown_in_the_order_of_a_replay(tmp_path, capsys):
    for name in "28-02-2024", "03-03-2024":
        scope(tmp_path / f"{name}.csv")
    (tmp_path / "photo.jpg").touch()
    times = [each["channels"][0]["time"] for each in shown(capsys, tmp_path, as_json=True)]
    assert times == ["2024-02-28T00:00:00Z", "2024-03-03T00:00:00Z"]
    text = shown(capsys, tmp_path)
    assert "2 recordings, in this order 2024-02-28T00:00:00Z 0.024 s 28-02-2024.csv" in text
    assert "photo.jpg" in text


def test_a_folder_that_cannot_be_replayed_shows_one_file_and_the_cause(tmp_path, capsys):
    np.save(tmp_path / "a.npy", noise(900))
    with pytest.raises(DaqError, match="--rate"):
        shown(capsys, tmp_path)
    assert "samples:2: -26.02 dB" in capsys.readouterr().out


def test_every_command_reads_a_table_as_the_options_state_it(tmp_path):
    (point := tmp_path / "route" / "pump").mkdir(parents=True)
    for seed, name in enumerate(["baseline", "2024-05-01"]):
        signal = Bearing().signal(25_600, 2, seed=seed)
        rows = (f"{i / 25.6:.5f};7,5;{x:.6f}" for i, x in enumerate(signal))
        (point / f"{name}.csv").write_text("\n".join(["1;2;3", "Côté;b;c", *rows]), "cp1252")
    visit, baseline = point / "2024-05-01.csv", point / "baseline.csv"
    (cases := tmp_path / "cases.csv").write_text(f"file,label,baseline\n{visit},healthy,{baseline}")

    replayed = run("hi-edge", "replay", visit, "--baseline", baseline, "--json", *LAYOUT)
    assert payloads(replayed.stdout, "ch1/hi")[0]["hi"] > 0.5
    routed = run("hi-edge", "route", point.parent, "--json", *LAYOUT)
    assert payloads(routed.stdout, "pump/hi")[-1]["hi"] > 0.5
    diagnosed = run(
        "hi-edge", "diagnose", visit, "--rpm", 1800, "--bearing", 6205, "--json", *LAYOUT
    )
    assert json.loads(diagnosed.stdout)["defect"] == "none"
    assert visit.name in run("hi-edge", "evaluate", cases, "--json", *LAYOUT).stdout


def test_a_bad_file_hides_none_of_the_others(tmp_path, capsys):
    with pytest.raises(DaqError, match=r"(?s)a\.csv does not exist.*c\.csv does not exist"):
        shown(capsys, tmp_path / "a.csv", scope(tmp_path / "b.csv"), tmp_path / "c.csv")
    assert "b.csv: text" in capsys.readouterr().out
