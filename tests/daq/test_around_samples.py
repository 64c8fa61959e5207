"""What stands above, beside and below the samples in text, and what only looks like a sample."""

import numpy as np
import pytest

from hi_daq.archive import Archive
from hi_daq.errors import DaqError
from hi_daq.files import open_file
from hi_daq.inventory import inventory
from hi_daq.layout import UNSTATED, Layout
from hi_daq.units import VOLT
from tests.daq.signals import START, read_as
from tests.daq.test_instrument_text import BARE, SIGNAL, TIMED, G, saved

RATE = 50_000


@pytest.mark.parametrize(
    "setting",
    [
        "SampleRate,50000",
        "Sample Rate (Hz);50000",
        "Sampling period,20,us",
        "Rate: 50,000 Hz",
        "Abtastrate: 0,05 MHz",
        '# {"fs": 50000, "gain": 2}',
    ],
)
def test_a_single_column_has_settings_with_any_marks(tmp_path, setting):
    source = read_as(saved(tmp_path, f"{setting}¶Drive end [g]", "{a:.6f}"), RATE, SIGNAL[:1])
    assert (source.names, source.units) == (("Drive end [g]",), (G,))


@pytest.mark.parametrize(
    ("above", "template"),
    [
        ("Machine,SampleRate,RPM¶P1,50000,1480¶DE,FE", BARE),
        ("DE,FE,fs", BARE + ",50000"),
        ("micros,DE,FE", "{us:.0f}," + BARE),
        ("fs=50000¶DE,FE,Elapsed", BARE + ",{t}"),
    ],
)
def test_a_rate_or_a_clock_is_no_channel(tmp_path, above, template):
    read_as(saved(tmp_path, above, template), RATE, SIGNAL)


@pytest.mark.parametrize(
    "start",
    [
        "Start time: 2024-05-01 14:30:00 UTC+2",
        "Start time: 2024-05-01 14:30:00 (GMT+02:00)",
        "Start time: 2024-05-01 08:30:00 -0400",
        "Start time: 2024-05-01 14:30:00 CEST",
        "Start time: 2024-05-01 8:30:00 AM EDT",
        "Start time: 2024-05-01 21:30:00¶Time zone: JST",
        "Start time: 2024-05-01 6:00:00 PM +05:30",
        "Start time: 2024-05-01 14:30:00¶Time zone: UTC+02:00",
        "Start time,2024-05-01,12:30:00",
        "Start Date,2024/05/01¶Start Time,12:30:00",
        "Recorded: 1 May 2024 12:30:00",
        "Time,01-May-24 12:30:00",
        "Start: May 1, 2024 12:30:00 PM",
        "Date/Time: Wed May  1 12:30:00 2024",
        "Timestamp: 1714566600",
        "Start time: 2024/5/1,  12:30:00",
        "t0\t2024-05-01  12:30:00.000000",
        "Start:,0¶Date:,1 MAY 2024¶Time:,12:30:00",
    ],
)
def test_a_start_is_the_same_however_it_is_spelled(tmp_path, start):
    assert open_file(saved(tmp_path, f"{start}¶DE", "{a:.6f}"), rate_hz=RATE).time == START


@pytest.mark.parametrize(
    ("above", "template"),
    [
        ("Time,CH2,CH4¶,V,A", TIMED),
        ("Time,CH2,CH4¶s,V,", TIMED),
        ("CH2,CH4¶Volt,Ampere", BARE),
        ("Time,CH2,CH4¶Second,Volt,Volt¶DC,DC,AC", TIMED),
        ("TIMESTAMP,RECORD,CH2,CH4¶TS,RN,V,V¶,,Smp,Smp", "{t},{i}," + BARE),
        ("TraceName,CH2,CH4¶VUnit,V,V¶HOffset,0,0¶HUnit,s,s", "," + BARE),
        ("Vertical Units,CH2:V,CH4:V¶Source,CH2,CH4¶Second,Value,Value", TIMED),
    ],
)
def test_no_row_below_the_names_takes_their_place(tmp_path, above, template):
    source = read_as(saved(tmp_path, above, template), RATE, SIGNAL, rate_hz=RATE)
    assert (source.names, source.units[0]) == (("CH2", "CH4"), VOLT)


def test_headings_over_spaced_columns_may_have_spaces(tmp_path):
    path = saved(tmp_path, "Time [s]  Acc X [g] Acc Y [g]", TIMED.replace(",", "  "))
    assert read_as(path, RATE, SIGNAL).names == ("Acc X [g]", "Acc Y [g]")


@pytest.mark.parametrize(
    ("empty", "filled"), [(",,,", ",,Gain,10"), (",", ",41.5")], ids=["a setting", "a slow column"]
)
def test_cells_beside_the_first_and_last_rows_cost_no_sample(tmp_path, empty, filled):
    path = saved(tmp_path, "", TIMED + empty)
    lines = path.read_text().split("\n")
    for row in 0, 1, 1199:
        lines[row] = lines[row].removesuffix(empty) + filled
    path.write_text("\n".join(lines))
    notes = read_as(path, RATE, SIGNAL).notes
    assert ["'41.5' in column 4" in note for note in notes] == [True] * ("41.5" in filled)


def test_a_unit_in_full_width_brackets_is_known(tmp_path):
    assert open_file(saved(tmp_path, "t,DE\uff08g\uff09,FE", TIMED)).units == (G, None)


def test_a_row_in_full_width_digits_is_read(tmp_path):
    path = saved(tmp_path, "", BARE)
    first, rest = path.read_text().split("\n", 1)
    wide = first.translate({code: code + 0xFEE0 for code in b"-.0123456789"})
    path.write_text(f"{wide}\n{rest}")
    read_as(path, RATE, SIGNAL, rate_hz=RATE)


@pytest.mark.parametrize(
    "spoilt",
    ["0.01x573", "0.0.12", "'0.0125", "O.0125", "12x3", "ï»¿0.5", "O.O125", "12xx3", "x0.x125"],
)
def test_a_spoilt_first_value_is_never_dropped_in_silence(tmp_path, spoilt):
    source = read_as(saved(tmp_path, spoilt, "{a:.6f}"), RATE, SIGNAL[:1], rate_hz=RATE)
    assert f"from line 2 on, as {spoilt!r}" in source.notes[0]


def test_times_that_come_before_any_sample_are_left_out_with_a_note(tmp_path):
    path = saved(tmp_path, "x-axis,1,2¶second,Volt,Volt¶-12.04E-03,,¶-12.02E-03,,", TIMED)
    source = read_as(path, RATE, SIGNAL)
    assert source.names == ("CH1", "CH2")
    assert "from line 5 on" in source.notes[0]


def test_a_row_of_settings_above_counts_is_no_sample(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("25600,2\n" + "".join(f"{n * 37 % 201 - 100},{n % 7}\n" for n in range(500)))
    with pytest.raises(DaqError, match=r"begins column 1 with 25600.*--skip-rows"):
        open_file(path, rate_hz=25_600)


def test_a_bare_rate_or_count_is_no_sample(tmp_path):
    read_as(saved(tmp_path, "50000", BARE), RATE, SIGNAL, rate_hz=RATE)
    with pytest.raises(DaqError, match=r"begins column 1 with 50000.*--skip-rows"):
        open_file(path := saved(tmp_path, "50000¶1200", "{a:.6f}"), rate_hz=RATE)
    read_as(path, RATE, SIGNAL[:1], rate_hz=RATE, layout=Layout(skip_rows=2))
    with pytest.raises(DaqError, match="ends column 1 with 1200"):
        open_file(saved(tmp_path, "", "{a:.6f}", "1200"), rate_hz=RATE)


def test_a_footer_may_have_rows_of_numbers(tmp_path):
    path = saved(tmp_path, "DE,FE", BARE, "Summary¶RMS,RMS¶0.1,0.05")
    assert "from 'Summary' on" in read_as(path, RATE, SIGNAL, rate_hz=RATE).notes[0]


def grouped(folder, template, marks=None):
    counts = np.round(32_768 + SIGNAL[0] * 1e4)
    rows = (template.format(t=i / RATE, n=count) for i, count in enumerate(counts))
    (path := folder / "a.csv").write_text("\n".join(rows).translate(marks or {}))
    return path


@pytest.mark.parametrize(
    ("template", "marks"),
    [
        ("{t:.6f}\t{n:,.0f}", None),
        ('{t:.6f},"{n:,.0f}"', None),
        ('"{n:,.0f}"', None),
        ("{t:.6f};{n:,.0f}", str.maketrans(",.", ".,")),
    ],
)
def test_a_column_of_nothing_but_thousands_is_refused(tmp_path, template, marks):
    with pytest.raises(DaqError, match="has thousands separators in column"):
        open_file(grouped(tmp_path, template, marks), rate_hz=RATE)


def test_three_decimals_are_doubted_only_where_nothing_shows_the_decimal_mark(tmp_path):
    path = grouped(tmp_path, "{t:.6f};{n:,.0f}", str.maketrans(".", ","))
    assert open_file(path).notes == []
    assert "60 dB too low" in open_file(grouped(tmp_path, "{n:,.0f}"), rate_hz=RATE).notes[0]


def test_sensors_that_take_turns_in_one_column_are_refused(tmp_path):
    with pytest.raises(DaqError, match="take turns between 'DE' and 'FE'"):
        open_file(saved(tmp_path, "time,sensor,value", "{t:.6f},DE,{a:.6f}\n{t:.6f},FE,{b:.6f}"))


def test_inspecting_does_not_call_a_nan_damage(tmp_path):
    path = saved(tmp_path, "NaN", "{a:.6f}")
    with pytest.raises(DaqError, match=r"^\S+ has a NaN"):
        inventory(path, RATE, (), UNSTATED, None)


@pytest.mark.parametrize(("first", "offset"), [(25_600, 0), (25_600, 32_768), (0, 2048)])
def test_skip_rows_settles_whether_a_number_above_counts_is_a_sample(tmp_path, first, offset):
    counts = np.round(SIGNAL[:1] * 2000 + offset)
    path = saved(tmp_path, str(first), "{a:.0f}", signal=counts)
    with pytest.raises(DaqError, match=f"begins column 1 with {first},.*--skip-rows"):
        open_file(path, rate_hz=RATE)
    for skipped, expected in (1, counts), (0, [[first, *counts[0]]]):
        read_as(path, RATE, expected, rate_hz=RATE, layout=Layout.typed(None, skipped, None))


def test_counts_that_begin_at_their_peak_are_not_doubted(tmp_path):
    ringing = np.round([20_000 * np.cos(np.arange(1200)) * np.exp(-np.arange(1200) / 60)])
    read_as(saved(tmp_path, "", "{a:.0f}", signal=ringing), RATE, ringing, rate_hz=RATE)


@pytest.mark.parametrize(
    "heading", ["CH12,A1", "P101,P102", "fs=50000", "SN 123456", "2024-05-01 12:30:00"]
)
def test_digits_above_the_samples_need_not_be_a_spoilt_row(tmp_path, heading):
    assert read_as(saved(tmp_path, heading, BARE), RATE, SIGNAL, rate_hz=RATE).notes == []


@pytest.mark.parametrize("zone", ["CST", "IST", "PM BST", "(AWST)", "¶Time zone: Asia/Kolkata"])
def test_a_zone_that_cannot_be_used_is_named(tmp_path, zone):
    path = saved(tmp_path, f"Start time: 2024-05-01 12:30:00 {zone}¶t,DE,FE", TIMED)
    (note,) = Archive([path]).notes
    assert repr(zone.split()[-1].strip("()")) in note
    assert inventory(path, None, (), UNSTATED).notes == [note]
    assert open_file(path).time == START


@pytest.mark.parametrize(
    ("zone", "hours", "notes"), [("IST", 0, 1), ("CEST", 2, 0), ("TEST", 0, 0)]
)
def test_a_zone_in_the_names_of_a_series_is_used_or_named_once(tmp_path, zone, hours, notes):
    for day in "12":
        saved(tmp_path, "", TIMED).rename(tmp_path / f"2024050{day}_123000_{zone}.csv")
    archive = Archive([tmp_path])
    assert (archive.files[0].time, len(archive.notes)) == (START - 3600 * hours, notes)


def test_rows_of_settings_for_each_column_hide_no_name_or_unit(tmp_path):
    settings = ("T0 =13.05.2024 12:30:00", "dt =0.02 ms", "Filter: Bessel", "Zero: 0")
    above = ["Time  1 - default sample rate,DE,FE", "s,g,g", *(f"{x},{x},{x}" for x in settings)]
    (source,) = Archive([saved(tmp_path, "¶".join(above), TIMED)]).files
    assert (source.names, source.units, source.time) == (("DE", "FE"), (G, G), START + 12 * 86_400)


def test_fortrans_exponents_are_read(tmp_path):
    path = saved(tmp_path, "", "{t:15.7E}{a:15.7E}{b:15.7E}")
    path.write_text(path.read_text().replace("E", "D"))
    read_as(path, RATE, SIGNAL)


def test_samples_in_decibels_are_refused(tmp_path):
    with pytest.raises(DaqError, match="in dB"):
        open_file(saved(tmp_path, "Sample Rate: 50000 Hz. Sample values on dB scale.", "{a:.5f}"))


@pytest.mark.parametrize(
    ("first", "second"),
    [(739_373 + 12.5 / 24, 1 / 86_400), (45_413 + 12.5 / 24, 1 / 86_400), (START * 1e9, 1e9)],
    ids=["MATLAB's days", "Excel's days", "nanoseconds"],
)
def test_a_clock_that_counts_from_an_epoch_gives_rate_and_start(tmp_path, first, second):
    table = np.column_stack([first + np.arange(1200) / 25_600 * second, *SIGNAL])
    np.savetxt(path := tmp_path / "a.csv", table, delimiter=",", header="ts,DE,FE")
    assert read_as(path, 25_600, SIGNAL).time == pytest.approx(START, abs=1e-3)


def test_seconds_since_midnight_are_not_excels_days(tmp_path):
    assert read_as(saved(tmp_path, "t,DE,FE", "4541{t:.6f}," + BARE), RATE, SIGNAL).time is None


@pytest.mark.parametrize("date", ["01-May-2024 ", "2024/5/1 ", "2024-05-01  "])
def test_a_clocks_date_is_the_same_however_it_is_spelled(tmp_path, date):
    path = saved(tmp_path, "Time,DE,FE", date + "12:30:0{t:.6f}," + BARE)
    assert read_as(path, RATE, SIGNAL).time == START


def test_a_clock_in_four_columns_may_turn_its_second_in_the_first_rows(tmp_path):
    micros = 999_900 + 20 * np.arange(SIGNAL.shape[1])
    rows = (
        f"9,39,{58 + us // 10**6},{us % 10**6},{a:.6f},{b:.6f}\n"
        for us, (a, b) in zip(micros, SIGNAL.T, strict=True)
    )
    (path := tmp_path / "a.csv").write_text("".join(rows))
    read_as(path, RATE, SIGNAL)
