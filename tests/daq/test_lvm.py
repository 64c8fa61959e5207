"""LabVIEW's measurement files, in each of the settings that its writer offers."""

import numpy as np
import pytest

from hi_daq.errors import DaqError
from hi_daq.files import open_file
from hi_daq.units import Unit
from tests.daq.signals import START, noise, read_as

RATE = 25_600


def lvm(
    path, signal, x="One", marks="\t.", segments=1, pause_s=0.0, headers=True, rate_hz=RATE, **more
):
    """`more` replaces a setting of every channel, or adds a `comment` to each segment."""
    comment, size = more.pop("comment", None), signal.shape[1] // segments
    spread = [""] * (x == "Multi")
    rows = [["LabVIEW Measurement", ""], ["Writer_Version", "2"], ["X_Columns", x]]
    rows += [["Date", "2023/01/01"], ["Time", "08:00:00"], ["***End_of_Header***", ""]]
    for first in range(0, signal.shape[1], size):
        start_s = first / rate_hz + first // size * pause_s
        if headers or not first:
            settings = {"Samples": size, "Date": "2024/05/01", "Time": f"12:30:{start_s:012.9f}"}
            settings |= {"Y_Unit_Label": "g", "X_Dimension": "Time", "X0": f"{start_s:.16E}"}
            settings |= {"Delta_X": f"{1 / rate_hz:.6E}", **more}
            rows += [["", ""], ["Channels", "2", "", ""]]
            rows += [[key, *[str(value), *spread] * 2, ""] for key, value in settings.items()]
            rows += [["***End_of_Header***", "", "", ""]]
            rows += [["X_Value", "Acc_0", *["X_Value"] * len(spread), "Acc_1", "Comment"]]
        for i in range(size):
            time = f"{start_s + i / rate_hz:.6f}" * (x != "No")
            a, b = (f"{value:.6f}" for value in signal[:, first + i])
            rows += [[time, a, *[time] * len(spread), b, *[comment] * bool(comment and not i)]]
    text = "".join(marks[0].join(row).replace(".", marks[1]) + "\n" for row in rows)
    path.write_text(text, "cp1252", newline="\r\n")
    return path


@pytest.mark.parametrize("x", ["No", "One", "Multi"])
@pytest.mark.parametrize("marks", ["\t.", "\t,", ",."])
@pytest.mark.parametrize(
    "settings", [{}, {"segments": 3}, {"segments": 3, "headers": False, "comment": "Pompe n°3"}]
)
def test_every_setting_gives_the_same_signal(tmp_path, x, marks, settings):
    signal = noise(900)
    source = read_as(lvm(tmp_path / "a.lvm", signal, x, marks, **settings), RATE, signal)
    assert (source.names, source.units) == (("Acc_0", "Acc_1"), (Unit("g"),) * 2)
    assert (source.time, source.notes, source.span_s) == (START, [], 900 / RATE)


@pytest.mark.parametrize(("x", "segments"), [("No", 1), ("One", 1), ("One", 3)])
def test_segments_of_a_quarter_second_are_read_whole(tmp_path, x, segments):
    signal = noise(6400 * segments)
    assert (
        read_as(lvm(tmp_path / "a.txt", signal, x, segments=segments), RATE, signal).time == START
    )


@pytest.mark.parametrize("x", ["No", "One"])
def test_segments_with_pauses_between_them_are_stretches(tmp_path, x):
    source = read_as(
        lvm(tmp_path / "a.lvm", noise(900), x, segments=3, pause_s=10), RATE, noise(900)
    )
    starts = [next(each.blocks()).time - START for each in source.stretches()]
    assert starts == pytest.approx(np.arange(3) * (10 + 300 / RATE), abs=1e-5)
    assert source.notes == []


def test_a_step_that_has_lost_digits_is_no_rate(tmp_path):
    rounded = {"rate_hz": 5120, "Delta_X": "0.000195"}
    read_as(lvm(tmp_path / "a.lvm", noise(900), **rounded), 5120, noise(900))
    with pytest.raises(DaqError, match="--rate"):
        open_file(lvm(tmp_path / "a.lvm", noise(900), "No", **rounded))


def test_a_spectrum_and_a_bad_cell_are_refused(tmp_path):
    with pytest.raises(DaqError, match="a spectrum"):
        open_file(lvm(tmp_path / "a.lvm", noise(900), X_Dimension="Frequency"))
    path = lvm(tmp_path / "a.lvm", noise(900))
    path.write_text(path.read_text().replace(f"{noise(900)[1, 500]:.6f}", "oops"))
    with pytest.raises(DaqError, match="line 518:"):
        open_file(path)


def test_a_slower_channel_is_left_out_with_a_note(tmp_path):
    path = lvm(tmp_path / "a.lvm", noise(900))
    lines = path.read_text().replace("900\t900", "900\t9").split("\n")
    lines[26:] = [line.rpartition("\t")[0] + "\t" for line in lines[26:]]
    path.write_text("\n".join(lines))
    assert "fewer samples of Acc_1" in read_as(path, RATE, noise(900)[:1]).notes[0]
