"""Tables of numbers as loggers and spreadsheets save them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hi_daq.errors import DaqError
from hi_daq.files import open_file
from hi_daq.rates import rate_of

RATE = 25_600
SIGNAL = np.random.default_rng(0).normal(size=(2, 700)).round(4)
TIMES = np.arange(700) / RATE


def saved(folder, lines, encoding="utf-8", newline="\n"):
    path = folder / "a.csv"
    path.write_text("\n".join(lines) + "\n", encoding, newline=newline)
    return path


def rows(template):
    return [template.format(i=i, t=TIMES[i], a=a, b=b) for i, (a, b) in enumerate(SIGNAL.T)]


def samples(source):
    return np.hstack([block.samples for block in source.blocks(300)])


@given(
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|.", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from([[], ["Pompe n°3, côté moteur", ""], ["sep=;"], ["# Logger 2.1"]]),
    count=st.integers(1, 2),
    forms=st.sets(st.sampled_from(["header", "time", "quotes", "empty rows", "trailing"])),
)
def test_the_same_table_reads_alike_however_it_is_saved(
    tmp_path_factory, marks, encoding, newline, above, count, forms
):
    delimiter, point = marks
    cell = '"{}"' if ("quotes" in forms and delimiter != " ") or marks == ",," else "{}"
    first = "time" not in forms
    table = [["Time", "DE", "FE"][first : count + 1]] * ("header" in forms) + [
        [f"{value:.7f}".replace(".", point) for value in row[first : count + 1]]
        for row in np.vstack([TIMES, SIGNAL]).T
    ]
    ending = delimiter * ("trailing" in forms)
    lines = [delimiter.join(map(cell.format, row)) + ending for row in table]
    if "empty rows" in forms:
        lines = [*lines[:9], "", *lines[9:400], delimiter * count, *lines[400:], "", ""]
    path = saved(tmp_path_factory.getbasetemp(), above + lines, encoding, newline)
    source = open_file(path, rate_hz=None if "time" in forms else RATE)
    assert (source.rate_hz, source.notes) == (RATE, [])
    np.testing.assert_allclose(samples(source), SIGNAL[:count], atol=1e-6)


@pytest.mark.parametrize(
    "lines",
    [
        ["Sample rate: 25.6 kHz", "DE,FE", *rows("{a},{b}")],
        ["Sample Rate (Hz);25600", "Gain;10", *rows("{a};{b}")],
        ["# fs=25600", ",0,1", *rows("{i},{a},{b}")],
        ["Sample,Time,DE,FE,State", *rows("{i},{t:.6f},{a},{b},ok")],
        [
            "Time;DE;FE",
            "ms;g;g",
            *(f"{t * 1e3};{a};{b}" for t, a, b in zip(TIMES, *SIGNAL, strict=True)),
        ],
        ["Time (s)  DE (g)  FE (g)", *rows("  {t:.6e}  {a:8.4f}  {b:8.4f}")],
        ["Delta_X\t0.000039", "***End***", "X_Value\tDE\tFE\tComment", *rows("{t:.6f}\t{a}\t{b}")],
        ["When,DE,FE", *rows("2024-01-01 12:00:0{t:.6f},{a},{b}")],
    ],
)
def test_a_rate_that_the_file_states_is_used(tmp_path, lines):
    source = open_file(saved(tmp_path, lines))
    assert source.rate_hz == RATE
    np.testing.assert_allclose(samples(source), SIGNAL, atol=1e-6)


@pytest.mark.parametrize(
    "lines",
    [
        ["Start time: 2024-01-01 12:00:00", *rows("{t},{a}")],
        rows("2024-01-01T13:00:0{t:.6f}+01:00,{a}"),
        [f"{1704110400 + t:.6f},{a}" for t, a in zip(TIMES, SIGNAL[0], strict=True)],
    ],
)
def test_a_start_that_the_file_states_is_used(tmp_path, lines):
    source = open_file(saved(tmp_path, lines))
    assert (source.time, source.rate_hz) == (1704110400, RATE)


def test_row_numbers_are_neither_a_signal_nor_a_rate(tmp_path):
    path = saved(tmp_path, rows("{i},{a}"))
    with pytest.raises(DaqError, match="--rate"):
        open_file(path)
    assert open_file(path, rate_hz=RATE).channels == (1,)


def test_a_column_is_chosen_by_its_heading(tmp_path):
    path = saved(tmp_path, ["t,Drive end (g),Fan end (g)", *rows("{t},{a},{b}")])
    np.testing.assert_allclose(samples(open_file(path, channels=["fan end"])), SIGNAL[1:], 1e-6)


def test_two_columns_of_counts_are_not_one_with_a_decimal_comma(tmp_path):
    counts = (SIGNAL * 100 + 2048).astype(int)
    path = saved(tmp_path, [f"{a},{b}" for a, b in counts.T])
    np.testing.assert_array_equal(samples(open_file(path, rate_hz=RATE)), counts)


@pytest.mark.parametrize("row", [0, 5, 600, 699])
@pytest.mark.parametrize("cell", ["", "#DIV/0!", "n/a"])
def test_a_bad_cell_is_refused_with_its_line(tmp_path, row, cell):
    lines = rows("{t},{a},{b}")
    lines[row] = f"{TIMES[row]},{cell},0.5"
    with pytest.raises(DaqError, match=f"line {row + 3}:"):
        samples(open_file(saved(tmp_path, ["Pump", "t,a,b", *lines])))


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["Pump 3", "Checked on Monday"], "no column of numbers"),
        (["Frequency (Hz),Amplitude", *rows("{i},{a}")], "a spectrum"),
        ([row.replace(".", ",") for row in rows("{a:.4f},{b:.4f}")], "semicolons"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, lines, cause):
    with pytest.raises(DaqError, match=cause):
        open_file(saved(tmp_path, lines), rate_hz=RATE)


def test_missing_rows_are_noted(tmp_path):
    lines = rows("{t},{a}")
    source = open_file(saved(tmp_path, lines[:300] + lines[556:]))
    assert source.rate_hz == RATE
    assert "jump by +0.01 s" in source.notes[0]


@pytest.mark.parametrize("rate_hz", [10_000, 12_000, 25_600, 44_100, 97_656, 204_800])
@pytest.mark.parametrize("decimals", [3, 4, 6, 9])
def test_rounded_times_give_the_exact_rate(rate_hz, decimals):
    found = rate_of((np.arange(60_000) / rate_hz).round(decimals))
    assert found == (pytest.approx(rate_hz, 1e-3) if rate_hz == 97_656 else rate_hz)
