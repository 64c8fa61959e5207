import pytest
from hypothesis import given
from hypothesis import strategies as st

from hi_daq.duration import format_duration, parse_duration
from hi_daq.errors import DaqError


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0", 0),
        ("0.25s", 0.25),
        ("250ms", 0.25),
        (" 15 Min ", 900),
        ("1h30m", 5400),
        ("2d", 172800),
    ],
)
def test_durations_read_as_typed(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "15", "-1s", "1,5s", "1 fortnight", "s", "nan s"])
def test_a_doubtful_duration_is_refused(text):
    with pytest.raises(DaqError, match="not a duration"):
        parse_duration(text)


@given(st.floats(0.1, 1e8))
def test_a_written_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == pytest.approx(seconds, rel=0.05)


def test_an_age_counts_whole_units_from_two_on():
    ages = [format_duration(seconds, whole=True) for seconds in (0.9, 119, 179, 7199, 172_800)]
    assert ages == ["0s", "119s", "2m", "119m", "2d"]
