"""Files and folders as one run of measurements."""

import tracemalloc
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from hi_daq.archive import Archive
from hi_daq.dates import times_in_names
from hi_daq.errors import DaqError

RATE = 10_000


def wav(path, mark=0.0, seconds=0.1, rate=RATE, channels=1):
    """A file whose samples all equal `mark`, by which a test knows it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.full((round(seconds * rate), channels), mark, float), rate, "FLOAT")
    return path


def marks(archive):
    return [block.samples[0, 0] for block in archive.measurements()]


def times(archive):
    return [round(block.time, 4) for block in archive.measurements()]


@pytest.mark.parametrize(
    "name",
    [
        "%Y.%m.%d.%H.%M.%S",
        "%Y-%m-%d_%H-%M-%S.wav",
        "pump3_%Y%m%d_%H%M%S_ch1.wav",
        "data-%Y%m%dT%H%M%SZ.mat",
        "%Y-%m-%dT%H:%M:%S+00:00.csv",
        "%Y%m%d%H%M%S.tdms",
        "%Y-%m-%d/%H-%M-%S.flac",
    ],
)
@given(st.integers(10**8, 4 * 10**9))
def test_a_time_in_a_name_is_utc(name, time):
    assert times_in_names([Path(datetime.fromtimestamp(time, UTC).strftime(name))]) == [time]


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("2024-01-01T02:00:00.25+02:00.wav", 1704067200.25),
        ("2024-01-01.wav", 1704067200),
        ("1704067200.wav", 1704067200),
        ("acc_00001.csv", None),
        ("20241399.wav", None),
        ("01-02-2024.wav", None),
    ],
)
def test_only_a_clear_time_is_taken_from_a_name(name, time):
    assert times_in_names([Path(name)]) == [time]


def test_files_run_in_time_order_on_their_own_clock(tmp_path):
    paths = [wav(tmp_path / "a_20240101_000010.wav", 2), wav(tmp_path / "b_20240101_000000.wav", 1)]
    for archive in Archive(paths), Archive([tmp_path]):
        assert (marks(archive), times(archive)) == ([1, 2], [1704067200, 1704067210])
        assert (archive.notes, archive.progress) == ([], 1)
    assert "--interval is not used" in Archive(paths, interval_s=5).notes[0]


def test_files_with_no_time_run_in_natural_order_and_say_so(tmp_path):
    paths = sorted(wav(tmp_path / f"file{number}.wav", number) for number in (1, 2, 10))
    assert marks(Archive([tmp_path])) == marks(Archive(paths)) == [1, 2, 10]
    assert marks(Archive(paths[::-1])) == [2, 10, 1]  # typed, so meant
    assert times(Archive([tmp_path])) == [0, 0.1, 0.2]
    assert "--interval" in Archive([tmp_path]).notes[0]
    assert times(Archive([tmp_path], interval_s=600)) == [0, 600, 1200]


def test_time_never_runs_backwards(tmp_path):
    for part in "12":
        wav(tmp_path / f"2024-01-01 part {part}.wav", seconds=2)
    archive = Archive([tmp_path], measure_s=1)
    assert np.diff(times(archive)).tolist() == [1, 1, 1]
    assert "overlap" in archive.notes[0]


def test_a_clock_with_no_date_runs_across_midnight_and_past_a_slip(tmp_path):
    for number, clock in enumerate(["23,59,50", "0,0,0", "18,0,0", "0,0,20"]):
        rows = (f"{clock},{row * 39.0625:.0f},{row % 7},0.5\n" for row in range(2560))
        (tmp_path / f"acc_{number}.csv").write_text("".join(rows))
    slow = (f"0,0,{row // 10},{row % 10},70.{row}\n" for row in range(600))
    (tmp_path / "temp_1.csv").write_text("".join(slow))
    archive = Archive([tmp_path], rate_hz=25_600, channels=["1"])
    assert times(archive) == [86390, 86400, 86400.1, 86420]
    assert "temp_1.csv" in archive.notes[0]


@pytest.mark.parametrize(
    ("seconds", "measure_s", "lengths"),
    [
        (10, None, [10]),
        (16.2, None, [1] * 15 + [1.2]),
        (2, 0.25, [0.25] * 8),
        (0.1, 1, [0.1]),
        (2.6, 1, [1, 1, 0.6]),
    ],
)
def test_a_file_is_one_measurement_unless_cut_or_long(tmp_path, seconds, measure_s, lengths):
    archive = Archive([wav(tmp_path / "a.wav", seconds=seconds)], measure_s=measure_s)
    assert [block.duration_s for block in archive.measurements()] == lengths


def test_the_interval_spaces_the_measurements_of_a_lone_file(tmp_path):
    archive = Archive([wav(tmp_path / "a.wav", seconds=0.3)], measure_s=0.1, interval_s=10)
    assert times(archive) == [0, 10, 20]


def test_a_folder_leaves_out_what_does_not_belong_and_says_so(tmp_path):
    for day in range(1, 6):
        wav(tmp_path / f"2024-01-0{day}.wav", day)
    wav(tmp_path / "2024-01-03.wav", np.nan)
    wav(tmp_path / "2024-01-06.wav", rate=48_000)
    wav(tmp_path / "2024-01-07.wav", channels=2)
    wav(tmp_path / "2024-01-08.wav", seconds=0.001)
    cut = wav(tmp_path / "2024-01-09.wav")
    cut.write_bytes(cut.read_bytes()[:2000])
    wav(tmp_path / "test.wav")
    wav(tmp_path / "old" / "2023-01-01.wav")
    for name in "README.txt", "photo.jpg", "._2024-01-01.wav":
        (tmp_path / name).write_text("Pump 3")
    archive = Archive([tmp_path])
    assert marks(archive) == marks(archive) == [1, 2, 4, 5]
    said = " ".join(archive.notes)
    for name in "03.wav", "06.wav", "07.wav", "08.wav", "09.wav", "test.wav", "README", "photo":
        assert said.count(name) == 1


def test_a_folder_whose_recordings_all_fail_is_an_error_despite_a_stray(tmp_path):
    for name in "ab":
        savemat(tmp_path / f"{name}.mat", {"x": np.zeros(5000)})
    (tmp_path / "README.txt").write_text("Pump 3")
    wav(tmp_path / "beep.wav")
    with pytest.raises(DaqError, match=r"a\.mat does not state its sample rate"):
        Archive([tmp_path])


def test_a_log_among_recordings_is_not_taken_for_one(tmp_path):
    for name in "ab":
        wav(tmp_path / f"{name}.wav", 1)
    (tmp_path / "temperature.csv").write_text("70.1\n70.2\n" * 500)
    archive = Archive([tmp_path], rate_hz=RATE)
    assert marks(archive) == [1, 1]
    assert "temperature.csv" in archive.notes[0]


def test_a_folder_with_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(DaqError, match="no recordings"):
        Archive([tmp_path])
    wav(tmp_path / "a.wav", np.nan)
    with pytest.raises(DaqError, match="NaN"):
        marks(Archive([tmp_path]))


def test_subfolders_are_read_only_if_they_follow_one_another(tmp_path):
    wav(tmp_path / "2024-01-01" / "12-00-00.wav", 1)
    wav(tmp_path / "2024-01-02" / "08-00-00.wav", 2)
    assert marks(Archive([tmp_path])) == [1, 2]
    wav(tmp_path / "fan" / "2024-01-01_12-00-00.wav")
    with pytest.raises(DaqError, match="different machines"):
        Archive([tmp_path])


def test_two_sensors_in_one_folder_are_not_made_one(tmp_path):
    for day in "123":
        for sensor in "12":
            wav(tmp_path / f"ch{sensor}_2024-01-0{day}.wav")
    with pytest.raises(DaqError, match=r"Name one series.*ch1_\*\.wav"):
        Archive([tmp_path])


@pytest.mark.parametrize(("fault", "cause"), [({"mark": np.nan}, "NaN"), ({"rate": 48_000}, "Hz")])
def test_a_named_file_that_is_bad_is_an_error_before_any_measurement(tmp_path, fault, cause):
    with pytest.raises(DaqError, match=f"b.wav .*{cause}"):
        Archive([wav(tmp_path / "a.wav"), wav(tmp_path / "b.wav", **fault)])


@pytest.mark.parametrize("channels", [["DE"], ["X097_DE_time", "X105_DE_time"]])
def test_each_mat_file_may_name_its_variable_differently(tmp_path, channels):
    for number in 97, 105:
        signals = {f"X{number:03}_DE_time": np.full(999, number * 1.0), "FE": np.zeros(999)}
        savemat(tmp_path / f"{number}.mat", signals)
    paths = [tmp_path / "97.mat", tmp_path / "105.mat"]
    archive = Archive(paths, rate_hz=RATE, channels=channels)
    assert (archive.channels, marks(archive)) == ((1,), [97, 105])


def test_a_long_file_is_never_held_whole(tmp_path):
    archive = Archive([wav(tmp_path / "a.wav", seconds=300)])
    tracemalloc.start()
    count = sum(1 for _ in archive.measurements())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300
    assert peak < 20 * RATE * 4


@pytest.mark.parametrize(
    "names",
    [
        ("05-01-2024", "28-02-2024", "03-03-2024"),
        ("pump 12.31.2023 0900", "pump 1.2.2024 0800", "pump 1.2.2024 1000"),
        ("01-02-2024", "01-03-2024", "01-04-2024"),
        ("2024-05-01 12.05.00 AM", "2024-05-01 9.00.00 AM", "2024-05-01 1.00.00 PM"),
        ("SN20190304_2024-05-01", "SN20180304_2024-05-02", "SN20170304_2024-05-03"),
    ],
)
def test_dates_as_people_write_them_run_in_order(tmp_path, names):
    for mark, name in enumerate(names):
        wav(tmp_path / f"{name}.wav", mark)
    assert marks(Archive([tmp_path])) == [0, 1, 2]


def test_an_order_that_hangs_on_which_number_is_the_day_is_refused(tmp_path):
    for name in ("01-02-2024", "02-01-2024"):
        wav(tmp_path / f"{name}.wav")
    with pytest.raises(DaqError, match="year first"):
        Archive([tmp_path])


def test_two_sensors_that_take_turns_are_not_one_history(tmp_path):
    for day in (1, 2, 3):
        wav(tmp_path / f"pump_2024-05-0{day}_10-00-00.wav")
        wav(tmp_path / f"fan_2024-05-0{day}_10-05-00.wav")
    with pytest.raises(DaqError, match=r"pump_\*.wav and fan_\*.wav"):
        Archive([tmp_path])


def test_columns_that_swap_places_are_never_paired_by_position(tmp_path):
    (tmp_path / "1.csv").write_text("fan,drive\n" + "1.0,2.0\n" * 300)
    (tmp_path / "2.csv").write_text("drive,fan\n" + "2.0,1.0\n" * 300)
    with pytest.raises(DaqError, match="another order"):
        Archive([tmp_path], rate_hz=RATE)
    assert marks(Archive([tmp_path], rate_hz=RATE, channels=["fan", "drive"])) == [1, 1]
