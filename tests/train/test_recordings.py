"""The lists and folders that training reads."""

import pickle

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from hi_daq.layout import Layout
from hi_train.errors import TrainError
from hi_train.lives import open_life
from hi_train.recordings import Recording, read_recordings

NOISE = np.random.default_rng(0).normal(0, 0.1, (36_000, 2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    soundfile.write(folder / "é.wav", NOISE, 12_000, "FLOAT")
    soundfile.write(folder / "slow.wav", NOISE[:, 0], 8000)
    return folder


def listed(folder, text, encoding="utf-8"):
    (folder / "recordings.csv").write_text(text, encoding, newline="")
    return read_recordings(folder / "recordings.csv")


@given(
    delimiter=st.sampled_from([",", ";", "\t", ", "]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from([[], ["Rig 2, May", ""]]),
    cells=st.fixed_dictionaries(
        {
            "File": st.sampled_from(["é.wav", "e\u0301.wav", ".\\é.wav "]),
            "LABEL": st.sampled_from(["healthy", "Healthy"]),
            "channel": st.sampled_from(["2", "2.0"]),
            "Rate (Hz)": st.sampled_from(["", "12000", "12,000", "12.000", "12 kHz", "1.2e4"]),
            "condition": st.sampled_from(["1", "1.0"]),
            "rpm": st.sampled_from(["1772.5", "1.772,5", "1,772.5", "1772,5 rpm"]),
            "start_s": st.sampled_from(["1.5", "1,500", "1.5 s"]),
            "notes": st.sampled_from(["", "a, b;\nc"]),
        }
    ),
    order=st.permutations(range(8)),
)
def test_a_list_reads_alike_however_it_is_saved(
    folder, delimiter, encoding, newline, above, cells, order
):
    header, row = zip(*(list(cells.items())[index] for index in order), strict=True)
    lines = [*above, delimiter.join(header), "", delimiter.join(f'"{c}"' for c in row), delimiter]
    assert listed(folder, newline.join(lines), encoding) == [
        Recording(folder / "é.wav", "healthy", "2", 12_000, "1", 1772.5, 1.5)
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("gone.wav,ball,1", "does not exist"),
        ("é.wav,,1", "`label` is empty"),
        ("é.wav,ball", "has 2 channels"),
        ("é.wav,ball,3", "no channel '3'"),
        ("é.wav,ball,1,48000", "Leave rate_hz out"),
        ("é.wav,ball,1,fast", "`rate_hz` is 'fast'"),
        ("é.wav,ball,1,,4", "nothing from 4 s"),
        ("é.wav,ball,1,,1,5", "6 cells under 5 headings"),
        ("slow.wav,ball", "8000 Hz"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(folder, row, cause):
    with pytest.raises(TrainError, match=f"line 4: .*{cause}"):
        listed(folder, f"file,label,channel,rate_hz,start_s\né.wav,healthy,1\n\n{row}\n")


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("path,class\né.wav,ball", "utf-8", "`file` and `label`"),
        ("file,label\n", "utf-8", "lists no recordings"),
        ("file,label,label\n", "utf-8", "two columns"),
        ("file,label\né.wav,ball", "cp1252", "line 2: not UTF-8"),
    ],
)
def test_a_bad_list_is_refused_with_the_cause(folder, text, encoding, cause):
    with pytest.raises(TrainError, match=cause):
        listed(folder, text, encoding)


def test_a_comment_is_left_out_aloud_but_a_file_may_start_with_its_sign(folder, capsys):
    soundfile.write(folder / "#3.wav", NOISE[:, 0], 12_000)
    (recording,) = listed(folder, "file,label\n#é.wav,ball\n#3.wav,cage")
    assert recording.label == "cage"
    assert "line 2: left out" in capsys.readouterr().err


def test_labels_that_differ_only_in_case_are_one_class(folder):
    recordings = listed(folder, "file,label,channel\né.wav,IR7,1\né.wav,ir7,2")
    assert [recording.label for recording in recordings] == ["IR7", "IR7"]


def test_a_recording_gives_the_measurements_of_its_part(folder):
    signals = list(Recording(folder / "é.wav", "ball", "2", start_s=1, end_s=9).signals(0.25))
    assert len(signals) == 8
    np.testing.assert_allclose(signals[0].samples, NOISE[12_000:15_000, 1], 1e-6)


def test_tables_are_read_as_their_layout_is_stated(tmp_path):
    rows = np.column_stack([np.arange(999) / 12, NOISE[:999]])
    np.savetxt(tmp_path / "a.csv", rows, "%.6f", ",", header="1,2,3", comments="")
    (tmp_path / "list.csv").write_text("file,label\na.csv,ball")
    layout = Layout(("time(ms)", "-", "DE"), skip_rows=1)
    (recording,) = read_recordings(tmp_path / "list.csv", layout)
    assert recording.rate_hz == open_life(tmp_path / "a.csv", layout=layout).rate_hz == 12_000
    np.testing.assert_allclose(next(recording.signals(1)).samples, NOISE[:999, 1], atol=1e-6)


def test_a_life_counts_from_its_start_and_can_be_read_again_elsewhere(tmp_path):
    for minute in range(3):
        soundfile.write(tmp_path / f"2024-01-01_00-0{minute}-00.wav", NOISE[:999], 12_000)
    with pytest.raises(TrainError, match="--channel"):
        open_life(tmp_path)
    life = open_life(tmp_path, channel="2")
    for copy in life, life, pickle.loads(pickle.dumps(life)):
        assert [seconds for seconds, _ in copy.measurements()] == [0, 60, 120]
    assert (life.name, life.rate_hz) == (tmp_path.name, 12_000)


@pytest.mark.parametrize("last_note", ["", '"8 inch'])
def test_a_stray_quote_does_not_swallow_rows(folder, last_note):
    with pytest.raises(TrainError, match="line 2: a quote"):
        listed(folder, f'file,label,channel,note\né.wav,a,1,"6 inch\né.wav,b,2,{last_note}\n')


@pytest.mark.parametrize("second", ["ball,1,,", "healthy,1,0,2"])
def test_rows_that_overlap_are_refused(folder, second):
    with pytest.raises(TrainError, match="line 3: It overlaps line 2"):
        listed(folder, f"file,label,channel,start_s,end_s\né.wav,healthy,1,,\né.wav,{second}")


def test_normal_is_the_healthy_class_and_rows_may_touch(folder):
    rows = listed(folder, "file,label,channel,start_s,end_s\né.wav,Normal,1,,1\né.wav,ball,1,1,")
    assert [row.label for row in rows] == ["healthy", "ball"]
