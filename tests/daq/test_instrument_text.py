"""Text as oscilloscopes, loggers and spreadsheets save it, and the options that settle the rest."""

import numpy as np
import pytest

from hi_daq.archive import Archive
from hi_daq.dates import times_in_names
from hi_daq.errors import DaqError
from hi_daq.files import open_file
from hi_daq.formats import rows as row_reader
from hi_daq.layout import Layout
from hi_daq.rates import stated_rate
from hi_daq.units import VOLT, Unit
from tests.daq.signals import LEVELS_DB, START, noise, read_as, samples_of

SIGNAL = noise(1200)
G = Unit("g")


def saved(folder, above, template, below="", signal=SIGNAL, rate_hz=50_000, encoding="utf-8"):
    """`above` and `below` have their lines apart by ¶."""
    rows = (
        template.format(i=i, t=(t := i / rate_hz), ms=1e3 * t, us=1e6 * t, scope=t - 0.012,
                        a=values[0], b=values[-1], byte=i % 256, packet=i // 32, warm=41 + i / 1e4)
        for i, values in enumerate(signal.T)
    )  # fmt: skip
    lines = [*above.split("¶") * bool(above), *rows, *below.split("¶") * bool(below)]
    (path := folder / "a.csv").write_text("\n".join(lines) + "\n", encoding, newline="\r\n")
    return path


TIMED, BARE = "{scope:.6e},{a:.5e},{b:.5e}", "{a:.6f},{b:.6f}"
EXPORTS = {
    "Rigol DS1000Z": (
        "X,CH1,CH2,Start,Increment,¶Sequence,Volt,Volt,-1.200000e-02,2.000000e-05",
        "{i},{a:.5e},{b:.5e},",
    ),
    "Rigol DS1000E": ("X,CH1,CH2,¶Second,Volt,Volt,", TIMED + ","),
    "Rigol DHO": ("CH1(V),CH2(V),t0 =-1.2e-02, tInc = 2.000000e-05,", BARE + ",,"),
    "Yokogawa": (
        '"BlockNumber",1¶"BlockSize",1200,1200¶"Units","V","V"¶"SampleRate",50000.0,50000.0¶'
        '"TraceName","CH1","CH2"',
        "," + BARE,
    ),
    "a row of units": ("Index,CH1,CH2,dt¶No.,V,V,20us", "{i}," + BARE),
    "Keysight": ("x-axis,1,2¶second,Volt,Volt", "{scope:+.6E},{a:+.5E},{b:+.5E}"),
    "Siglent": (
        "Record Length,Analog:1200¶Sample Interval,CH1:0.00002 CH2:0.00002¶"
        "Vertical Units,CH1:V CH2:V,,¶Model Number,SDS1104X-E¶Source,CH1,CH2¶Second,Value,Value",
        TIMED,
    ),
    "Tektronix MSO": (
        "Model,MSO54¶Firmware Version,1.2¶¶Horizontal Units,s¶Sample Interval,2e-05¶"
        "Record Length,1200¶Vertical Units,V,V¶,,¶Label,,¶TIME,CH1,CH2",
        TIMED,
    ),
    "a time for each channel": ("X(S),CH1(V),X(S),CH2(V)", "{t:.6e},{a:.6f},{t:.6e},{b:.6f}"),
    "PicoScope": ("Time,CH1,CH2¶(ms),(V),(V)¶", "{ms:.8f},{a:.8f},{b:.8f}"),
}


@pytest.mark.parametrize("maker", EXPORTS)
def test_an_oscilloscopes_export_gives_its_rate_names_and_units(tmp_path, maker):
    source = read_as(saved(tmp_path, *EXPORTS[maker]), 50_000, SIGNAL)
    assert [name[:3] for name in source.names] == ["CH1", "CH2"]
    assert (source.units, source.notes) == ((VOLT, VOLT), [])
    assert (20 * np.log10(samples_of(source).std(axis=1))).tolist() == pytest.approx(
        LEVELS_DB, abs=0.005
    )


@pytest.mark.parametrize(
    "above", [",CH2,CH4¶Second,Volt,Volt", "x-axis,2,4¶second,Volt,Volt", "t,CH2 (V),CH4 (V)"]
)
def test_a_channel_that_is_called_ch2_is_not_the_second(tmp_path, above):
    signal = noise(8192)
    path = saved(tmp_path, above, TIMED + ", ", signal=signal, rate_hz=250_000)
    read_as(path, 250_000, signal[:1], channels=["CH2"])
    read_as(path, 250_000, signal[1:], channels=["ch4"])
    read_as(path, 250_000, signal[1:], channels=["2"])
    with pytest.raises(DaqError, match=r"no channel 'CH1'\. Choose from: CH2"):
        open_file(path, channels=["CH1"])


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("third", ["", '"Points"'])
def test_samples_beside_settings_are_all_read(tmp_path, count, third):
    signal = noise(2500, count)

    def cells(i, row):
        settings = {0: "Record Length,2.5e+03", 1: "Sample Interval,4e-05", 2: "Trigger Point,1250"}
        settings |= {6: f"Source,CH{row + 1}", 7: "Vertical Units,V", 8: "Vertical Scale,0.1"}
        sample = f"{(i - 1250) * 4e-5:.9f},{signal[row, i]:.6f}"
        return f"{settings.get(i, ',')},{third * (i < 1)},{sample},"

    lines = (",".join(cells(i, row) for row in range(count)) for i in range(2500))
    (path := tmp_path / "F0001CH1.CSV").write_text("\n".join(lines))
    source = read_as(path, 25_000, signal)
    assert (source.names, source.units) == (("CH1", "CH2")[:count], (VOLT,) * count)


@pytest.mark.parametrize(
    ("above", "template", "time"),
    [
        (
            "Data info¶File name: C:\\Data\\Test.dxd¶Start time: 2024/05/01 12:30:00.000¶"
            "Number of channels: 2¶Sample rate: 50000¶¶Events¶Event Type,Event,Time,Comment¶"
            "1,storing started,0,¶2,storing stopped,0.024,¶¶Data1¶Time (s),AI 1 (g),AI 2 (g)",
            "{t:.5f}," + BARE,
            START,
        ),
        ('"Time","X (100g) [g]","Y (100g) [g]"', "{t:.9f}, {a:.6f}, {b:.6f}", None),
        ("timestamp,ax_g,ay_g", "1714566600{us:06.0f}," + BARE, START),
        (
            "Time;12:30:00¶Date;2024-05-01¶Date;2024-05-01¶Sampling rate;50 KHz¶Unit;g",
            "{a:.6f};{b:.6f}",
            START,
        ),
        ("Recording started at 2024-05-01 12:30:00¶Time\tA\tB¶s\tg\tg", "{t}\t{a}\t{b}", START),
        ("Date,Time,A [g],B [g]", "2024-05-01,12:30:0{t:.6f}," + BARE, START),
        ("Date Time A(g) B(g)", "2024-05-01  12:30:0{t:.6f}  {a:9.6f}  {b:9.6f} ", START),
    ],
)
def test_a_loggers_export_gives_its_rate_start_and_unit(tmp_path, above, template, time):
    source = read_as(saved(tmp_path, above, template), 50_000, SIGNAL)
    assert (source.time, source.units, source.notes) == (time, (G, G), [])


SPELLINGS = (
    "Sample rate: 25.6 KHz|Sampling Frequency = 25,6kHz|Rate (kS/s)\t25.6|fs 25 600|"
    "SampleRate\t25.6\tkHz|Sample Rate\t0.0256MSa/s|dt: 39.0625 us|dt=39.0625µs|"
    "Sample interval [ms]: 0.0390625|XInc:\t3.90625E-05|delta t\t3.906e-5|"
    "Time step: 39.0625 microseconds|fs=25600 gain=2|Sample period: 39062.5 ns|"
    "Samples per second: 25600|Sampled at 25.6 kHz|ODR: 25600 Hz|Sample Freq.: 25.6k|"
    "Ts=3.90625e-5|Sampling time: 39.0625 us|Sample Rate: 25600 Hz. Sample values on linear scale."
)
NO_RATES = (
    "dt: 0.000039|fs: 29.951|Rate: 1800 rpm|Baud rate: 115200|Sample rate: 10.000 Hz|dt: 0|"
    "Sample rate: 1,234,567|Interval: 10"
)


@pytest.mark.parametrize(
    ("settings", "rate_hz"), [(SPELLINGS, 25_600), ("dt: 2.08333E-05", 48_000), (NO_RATES, None)]
)
def test_a_setting_states_a_rate_only_where_that_is_plain(settings, rate_hz):
    found = {each: stated_rate(each) for each in settings.split("|")}
    assert found == dict.fromkeys(found, rate_hz)


@pytest.mark.parametrize("above", ["Pump 3,", "Point,Motor", "Time,12:30:00"])
def test_a_line_above_does_not_turn_names_into_units(tmp_path, above):
    source = read_as(saved(tmp_path, f"fs=50000¶{above}¶H,V", BARE), 50_000, SIGNAL)
    assert (source.names, source.units) == (("H", "V"), (None, None))


def test_a_heading_alone_does_not_make_a_signal_the_clock(tmp_path):
    read_as(saved(tmp_path, "fs=50000¶second,Motor (S)", BARE), 50_000, SIGNAL)


def test_a_rate_above_a_table_without_times_is_used(tmp_path):
    for above in "Sample rate: 25.6 KHz", "# dt: 39.0625 us¶DE,FE":
        read_as(saved(tmp_path, above, BARE), 25_600, SIGNAL)


@pytest.mark.parametrize("below", ["End of data", "¶Mean,0.0,0.0¶Max,0.4,0.2", "1200 samples¶\x1a"])
def test_a_footer_is_left_out_with_a_note(tmp_path, below):
    source = read_as(saved(tmp_path, "Time,DE,FE", TIMED, below), 50_000, SIGNAL)
    assert "lines that are not of its table" in source.notes[0]


def test_microseconds_are_known_in_a_windows_code_page(tmp_path):
    path = saved(tmp_path, "Time [µs],Côté A [m/s²],B", "{us:.1f}," + BARE, encoding="cp1252")
    assert read_as(path, 50_000, SIGNAL).units == (Unit("m/s2"), None)
    read_as(path, 50_000, SIGNAL[:1], channels=["côté a"], layout=Layout(encoding="cp1252"))


@pytest.mark.parametrize("degrees", ["41.5", "{warm:.4f}", "4{byte:03d}e-2"])
@pytest.mark.parametrize(
    ("above", "template"), [("Time,Acc,T", "{t},{a},@"), ("T,Acc,Time", "@,{a},{t}")]
)
def test_a_temperature_called_t_is_not_the_clock(tmp_path, above, template, degrees):
    path = saved(tmp_path, above, template.replace("@", degrees))
    read_as(path, 50_000, SIGNAL[:1], channels=["Acc"])
    assert len(open_file(path).channels) == 2


def test_a_t_gives_a_rate_only_if_it_rises_from_zero(tmp_path):
    read_as(saved(tmp_path, "T,Acc", "{t},{a}"), 50_000, SIGNAL[:1])
    path = saved(tmp_path, "T,Acc", "{warm:.4f},{a}")
    with pytest.raises(DaqError, match="--rate"):
        open_file(path)
    read_as(path, 12_000, SIGNAL[:1], rate_hz=12_000)


@pytest.mark.parametrize("counter", ["{i}", "{byte}", "{packet}", "{i}0", "-{i}"])
@pytest.mark.parametrize("template", ["{t},{a},{b},@", "{t},{a},@,{b}", "@,{t},{a},{b}"])
def test_a_counter_is_no_channel_wherever_it_stands(tmp_path, template, counter):
    read_as(saved(tmp_path, "", template.replace("@", counter)), 50_000, SIGNAL)


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " ", ", "])
def test_samples_along_a_row_are_read(tmp_path, delimiter):
    signal, path = noise(2400), tmp_path / "a.csv"
    first, second = (delimiter.join(f"{value:.6f}" for value in row) for row in signal)
    path.write_text(first + "\n")
    read_as(path, 12_000, signal[:1], rate_hz=12_000)
    path.write_text(f"fs=12000\nDE{delimiter}{first}\nFE{delimiter}{second}")
    assert read_as(path, 12_000, signal).names == ("DE", "FE")


def test_a_counter_in_a_name_is_no_time_of_day(tmp_path):
    for number in range(50, 62):
        path = saved(tmp_path, *EXPORTS["PicoScope"], signal=SIGNAL[:, :300] + number)
        path.rename(tmp_path / f"20240501-{number:04d}.csv")
    archive = Archive([tmp_path], interval_s=600)
    blocks = list(archive.measurements())
    assert [round(float(block.samples.mean())) for block in blocks] == list(range(50, 62))
    assert [block.time for block in blocks] == [START - 45_000 + 600 * n for n in range(12)]


@pytest.mark.parametrize(
    ("endings", "minutes"),
    [
        ("0001 0002 0003", [0, 0, 0]),
        ("0159 0160 0161", [0, 0, 0]),
        ("000001 000002 000003", [0, 0, 0]),
        ("0101 0102 0103", [0, 0, 0]),
        ("1200_rpm 1500rpm 2000Hz", [0, 0, 0]),
        ("123000-0001 123000-0030", [750, 750]),
        ("0001_01 0001_02", [0, 0]),
        ("0058 0059 0100", [58, 59, 60]),
        ("123000 133000 1480rpm", [750, 810, 0]),
        ("1230 1231", [750, 751]),
    ],
)
def test_the_series_shows_whether_digits_after_a_date_are_a_clock(tmp_path, endings, minutes):
    times = times_in_names([tmp_path / f"20240501-{each}.csv" for each in endings.split()])
    assert [(time - START + 45_000) / 60 for time in times] == minutes


def test_a_start_with_the_year_last_counts_once_the_series_shows_the_day(tmp_path):
    for name, date in ("c", "13/5/2024"), ("b", "1/5/2024"):
        saved(tmp_path, f"Start time: {date} 12:30:00", TIMED).rename(tmp_path / f"{name}.csv")
    assert open_file(tmp_path / "b.csv").time is None
    assert [file.time for file in Archive([tmp_path]).files] == [START, START + 12 * 86_400]


def test_stated_columns_replace_the_headings_and_every_guess(tmp_path):
    path = saved(tmp_path, "k,x,y,z", "{ms},{a},{b},{i}")
    with pytest.raises(DaqError, match="--rate"):
        open_file(path)
    layout = Layout.typed("time(ms), DE(g), -, turns", None, None)
    source = read_as(path, 50_000, [SIGNAL[0], np.arange(1200)], layout=layout)
    assert source.units == (G, None)
    with pytest.raises(DaqError, match="has 4 columns, but --columns names 2"):
        open_file(path, layout=Layout(("time", "DE")))


def test_numbers_above_the_table_are_refused_until_they_are_skipped(tmp_path):
    path = saved(tmp_path, "1,0,0¶Time,DE,FE", TIMED)
    with pytest.raises(DaqError, match=r"line 2: .*--skip-rows"):
        open_file(path)
    assert read_as(path, 50_000, SIGNAL, layout=Layout(skip_rows=1)).names == ("DE", "FE")


@pytest.mark.parametrize(
    ("options", "cause"), [((-1, None), "--skip-rows"), ((0, "hex"), "--encoding")]
)
def test_an_impossible_layout_is_refused_with_its_option(options, cause):
    with pytest.raises(DaqError, match=cause):
        Layout.typed(None, *options)


def test_a_row_with_a_number_too_many_is_refused(tmp_path):
    path = saved(tmp_path, "", TIMED)
    lines = path.read_text().split("\n")
    lines[700] = "0.002,1,234.5,0.1"
    path.write_text("\n".join(lines))
    with pytest.raises(DaqError, match="line 701:"):
        open_file(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_rows_are_the_same_across_many_pieces(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(row_reader, "_PIECE_BYTES", 3000)
    path = saved(tmp_path, "Time,DE,FE", TIMED, "¶".join(["Done"] * 3), encoding=encoding)
    lines = path.read_text(encoding).split("\n")
    lines[900] += ",knock\n# checked 12 times\n,,\n"
    path.write_text("\n".join(lines), encoding)
    read_as(path, 50_000, SIGNAL)
    read_as(path, 50_000, SIGNAL[:, 850:], start_s=0.017)
    lines[1000] = "0.008,oops,0.1"
    path.write_text("\n".join(lines), encoding)
    with pytest.raises(DaqError, match="line 1004:"):
        samples_of(open_file(path))


@pytest.mark.parametrize(("delimiter", "mark"), [(";", "."), ("\t", ",")])
def test_thousands_separators_are_not_taken_for_decimal_marks(tmp_path, delimiter, mark):
    rows = (f"{a:,.0f}{delimiter}{b:,.0f}".replace(",", mark) for a, b in SIGNAL.T * 4000)
    (path := tmp_path / "a.csv").write_text("\n".join(rows))
    with pytest.raises(DaqError, match="thousands separators in column 1"):
        open_file(path, rate_hz=50_000)


def test_a_spoilt_first_row_does_not_pass_for_a_heading(tmp_path):
    with pytest.raises(DaqError, match="line 2:"):
        open_file(saved(tmp_path, "t,a,b¶-0.01202,about 0.1,0.2", TIMED))


def test_a_column_with_units_in_its_cells_is_not_dropped_in_silence(tmp_path):
    source = read_as(saved(tmp_path, "", TIMED + " g"), 50_000, SIGNAL[:1])
    assert "in column 3, which is therefore not read" in source.notes[0]


def test_a_total_under_a_column_of_words_is_no_sample(tmp_path):
    read_as(saved(tmp_path, "", "ok," + TIMED, "Total,0.1,9.5,3.5"), 50_000, SIGNAL)


def test_times_with_no_heading_may_start_again(tmp_path):
    path = saved(tmp_path, "", TIMED)
    path.write_text(path.read_text() * 2)
    assert "jump by -0.024 s" in read_as(path, 50_000, np.tile(SIGNAL, 2)).notes[0]


def test_names_give_the_times_where_every_file_states_the_same_start(tmp_path):
    for day in "12":
        path = saved(tmp_path, "Test start: 2024-01-01 08:00:00", TIMED)
        path.rename(tmp_path / f"2024-05-0{day}_12-30-00.csv")
    assert [file.time for file in Archive([tmp_path]).files] == [START, START + 86_400]


def test_a_label_on_the_first_row_of_values_costs_no_sample(tmp_path):
    path = saved(tmp_path, "trace_names,,DE,FE¶unit,s,g,g", ",{t}," + BARE)
    path.write_text(path.read_text().replace("g\n", "g\ntrace_values"))
    source = read_as(path, 50_000, SIGNAL)
    assert (source.names, source.units) == (("DE", "FE"), (G, G))
