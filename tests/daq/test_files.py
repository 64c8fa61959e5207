"""One signal in every format, and files that are cut, empty or unclear."""

import pickle
import struct

import h5py
import numpy as np
import pyarrow as pa
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter
from pyarrow import parquet
from scipy.io import savemat

from hi_daq.errors import DaqError
from hi_daq.files import open_file

RATE = 25_600
COUNTS = np.random.default_rng(0).integers(-100, 100, (2, 3000)).astype(np.int16) << 8
SIGNAL = (COUNTS / 2**15).astype(np.float32)  # exact in every depth


def read(path, frames=None, **options):
    return np.hstack([block.samples for block in open_file(path, **options).blocks(frames)])


def sound(container, subtype, endian=None):
    return lambda path: soundfile.write(path, SIGNAL.T, RATE, subtype, endian, container)


def mat73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in (variables or {"run/x": SIGNAL.T, "run/Fs": RATE}).items():
            file[name] = np.atleast_2d(value).astype(float).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def tdms(path, values=SIGNAL, **properties):
    properties = {"wf_increment": 1 / RATE, **properties}
    with TdmsWriter(path) as writer:
        for part in np.array_split(values, 3, axis=1):
            for name, row in zip(("DE", "FE"), part, strict=True):
                writer.write_segment([ChannelObject("Run", name, row, properties)])


def text(path):
    np.savetxt(path, np.vstack([np.arange(3000) / RATE, SIGNAL]).T, "%.9g", ",", header="t,a,b")


WRITERS = {
    **{f"{s}.wav": sound("WAV", s) for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE")},
    "float.wav": sound("WAV", "FLOAT"),
    "big_endian.wav": sound("WAV", "PCM_24", "BIG"),
    "ROULEMENT ÉTÉ.WAV": sound("WAVEX", "PCM_24"),
    "rf64.wav": sound("RF64", "PCM_24"),
    "a.w64": sound("W64", "PCM_24"),
    "a.flac": sound("FLAC", "PCM_24"),
    "rows.mat": lambda path: savemat(path, {"x": SIGNAL, "fs": RATE}, do_compression=True),
    "columns.mat": lambda path: savemat(path, {"x": SIGNAL.T, "dt": 1 / RATE}, format="4"),
    "counts.mat": lambda path: savemat(path, {"x": COUNTS, "t": np.arange(3000) / RATE}),
    "timed.mat": lambda path: savemat(path, {"x": np.vstack([np.arange(3000) / RATE, SIGNAL]).T}),
    "struct.mat": lambda path: savemat(path, {"b": {"gs": SIGNAL, "sr": RATE, "rate": 25}}),
    "v73.mat": mat73,
    "a.tdms": tdms,
    "counts.tdms": lambda path: tdms(path, COUNTS),
    "a.csv": text,
    "a.npz": lambda path: np.savez(path, x=SIGNAL, fs=RATE),
    "a.parquet": lambda path: parquet.write_table(
        pa.table(list(SIGNAL), ["a", "b"], metadata={"fs": str(RATE)}), path, row_group_size=700
    ),
}


@pytest.fixture(scope="module", params=WRITERS)
def recording(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / request.param
    WRITERS[request.param](path)
    return path


@pytest.fixture
def wav(tmp_path):
    sound("WAV", "PCM_24")(tmp_path / "a.wav")
    return tmp_path / "a.wav"


def test_every_format_gives_the_same_signal(recording):
    source = pickle.loads(pickle.dumps(open_file(recording)))  # as training's processes get it
    blocks = list(source.blocks(1024))
    assert (source.rate_hz, source.channels, source.notes) == (RATE, (1, 2), [])
    assert [block.last for block in blocks] == [False, False, True]
    assert [block.time for block in blocks] == [0, 0.04, 0.08]
    assert all(b.samples.dtype == np.float32 and b.samples[0].flags.c_contiguous for b in blocks)
    np.testing.assert_array_equal(np.hstack([block.samples for block in blocks]), SIGNAL)


@given(frames=st.integers(50, 4000), first=st.integers(0, 2900), length=st.integers(1, 4000))
def test_block_size_never_changes_a_slice(recording, frames, first, length):
    part = {"start_s": first / RATE, "end_s": (first + length) / RATE}
    samples = read(recording, frames, channels=["2"], **part)
    np.testing.assert_array_equal(samples, SIGNAL[1:, first : first + length])


@pytest.mark.parametrize("share", [0.002, 0.3, 0.61, 0.995])
def test_a_cut_file_is_refused_by_name(recording, tmp_path, share):
    whole = recording.read_bytes()
    kept = whole[: int(len(whole) * share)]
    if recording.suffix == ".csv":  # text cut at the end of a row is just a shorter table
        kept = kept[: kept.rindex(b",")]
    (tmp_path / recording.name).write_bytes(kept)
    with pytest.raises(DaqError, match=recording.name):
        open_file(tmp_path / recording.name)


@pytest.mark.parametrize("name", ["PCM_24.wav", "rf64.wav", "a.w64", "a.csv"])
@given(changes=st.dictionaries(st.integers(0, 120), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_header_gives_samples_or_our_error(tmp_path_factory, name, changes):
    path = tmp_path_factory.getbasetemp() / name
    WRITERS[name](path)
    raw = np.fromfile(path, np.uint8)
    raw[list(changes)] = list(changes.values())
    raw.tofile(path)
    try:
        outcome = np.isfinite(read(path)).all()
    except DaqError as error:
        outcome = name in str(error)
    assert outcome


def test_all_24_bits_arrive_and_full_scale_is_one(tmp_path):
    counts = np.random.default_rng(1).integers(-(2**23), 2**23, (70_000, 3), np.int32)
    soundfile.write(tmp_path / "a.wav", counts << 8, 204_800, "PCM_24")
    (block,) = open_file(tmp_path / "a.wav").blocks()
    np.testing.assert_array_equal(block.samples * 2**23, counts.T)
    assert block.full_scale == (1, 1, 1)


@pytest.mark.parametrize("size", [0, 600, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_crashed_recorders_wav_is_recovered_with_a_note(wav, size):
    raw = wav.read_bytes()
    wav.write_bytes(raw[:40] + struct.pack("<I", size) + raw[44:] + b"\1\2")
    np.testing.assert_array_equal(read(wav), SIGNAL)
    assert "Recovered all 3,000 frames" in open_file(wav).notes[0]


@pytest.mark.parametrize("container", ["WAV", "RF64", "W64"])
def test_a_file_that_its_recorder_never_closed_is_recovered(tmp_path, container):
    with soundfile.SoundFile(tmp_path / "open", "w", RATE, 2, "PCM_24", format=container) as file:
        file.write(SIGNAL.T)
        (tmp_path / "a.wav").write_bytes((tmp_path / "open").read_bytes())
    np.testing.assert_array_equal(read(tmp_path / "a.wav"), SIGNAL)
    assert "not closed" in open_file(tmp_path / "a.wav").notes[0]


def test_an_unclosed_tdms_is_recovered_to_its_shortest_channel(tmp_path):
    path = tmp_path / "a.tdms"
    tdms(path)
    raw = path.read_bytes()
    last = raw.rindex(b"TDSm")
    path.write_bytes(raw[: last + 12] + b"\xff" * 8 + raw[last + 20 : -400])
    np.testing.assert_array_equal(read(path), SIGNAL[:, :2900])
    assert "not closed" in open_file(path).notes[0]


@pytest.mark.parametrize("tail", [b"LIST\4\0\0\0INFO", b"TAG" + b"x" * 125, bytes(500)])
def test_what_follows_the_samples_is_not_taken_for_more(wav, tail):
    wav.write_bytes(wav.read_bytes() + tail)
    assert (open_file(wav).frames, open_file(wav).notes) == (3000, [])


def test_the_time_in_a_file_beats_the_time_in_its_name(tmp_path, wav):
    path = tmp_path / "2020-01-01.tdms"
    tdms(path, wf_start_time=np.datetime64("2024-01-01T00:00:10.5"))
    assert open_file(path).time == 1704067210.5
    bext = b"bext" + struct.pack("<I", 602) + (bytes(320) + b"2024-01-0100:00:10").ljust(602, b"\0")
    wav.write_bytes(wav.read_bytes()[:12] + bext + wav.read_bytes()[12:])
    assert open_file(wav).time == 1704067210


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.wav", None, "does not exist"),
        ("a.wav", b"", "is empty"),
        ("a.wav", b"<html>Not found</html>", "not a WAV"),
        ("a.mat", b"<html>Not found</html>" * 9, "not what its name says"),
        ("a.tdms", b"<html>Not found</html>", "not TDMS"),
        ("a.csv", b"PK\3\4" + bytes(99), "not text"),
        ("a.xlsx", b"PK", "no known format"),
    ],
)
def test_what_is_no_recording_is_refused_with_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(DaqError, match=cause):
        open_file(tmp_path / name)


def test_a_nan_is_refused_with_its_place(tmp_path):
    samples = SIGNAL.copy()
    samples[1, 2560] = np.nan
    soundfile.write(tmp_path / "a.wav", samples.T, RATE, "FLOAT")
    with pytest.raises(DaqError, match=r"a.wav has a NaN .* channel 2 at sample 2,561 \(0.100 s"):
        read(tmp_path / "a.wav", 1000)


def test_a_rate_is_never_guessed_nor_overruled(tmp_path, wav):
    savemat(tmp_path / "a.mat", {"x": SIGNAL[0], "fs": 29.95})  # the shaft's frequency
    with pytest.raises(DaqError, match="--rate"):
        open_file(tmp_path / "a.mat")
    assert open_file(tmp_path / "a.mat", rate_hz=12_000).rate_hz == 12_000
    with pytest.raises(DaqError, match="25600 Hz, not the 48000"):
        open_file(wav, rate_hz=48_000)


def test_several_variables_need_a_choice(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"X1_DE_time": SIGNAL[0], "X1_FE_time": SIGNAL[1], "X1RPM": 1797, "fs": RATE})
    with pytest.raises(DaqError, match=r"--channel: X1_DE_time, X1_FE_time\."):
        open_file(path)
    with pytest.raises(DaqError, match="could mean"):
        open_file(path, channels=["time"])
    with pytest.raises(DaqError, match="no channel '3'"):
        open_file(path, channels=["3"])
    assert open_file(path, channels=["X1_FE_time"]).channels == (1,)
    assert open_file(path, channels=["2"]).channels == (2,)
    np.testing.assert_array_equal(read(path, channels=["fe", "DE_time"]), SIGNAL[::-1])


def test_whole_doubles_that_matlab_stored_as_integers_keep_their_size(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"x": COUNTS})
    raw = bytearray(path.read_bytes())
    raw[144] = 6  # the array's class: double
    path.write_bytes(raw)
    np.testing.assert_array_equal(read(path, rate_hz=RATE), COUNTS)


def test_complex_numbers_are_no_signal(tmp_path):
    savemat(tmp_path / "a.mat", {"spectrum": SIGNAL * 1j, "flags": SIGNAL > 0, "note": "x" * 999})
    with pytest.raises(DaqError, match="holds no signal"):
        open_file(tmp_path / "a.mat", rate_hz=RATE)


def test_too_many_channels_are_refused_unless_some_are_chosen(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((300, 257)), RATE)
    with pytest.raises(DaqError, match="limit is 256"):
        open_file(tmp_path / "a.wav")
    assert open_file(tmp_path / "a.wav", channels=["257", "ch3"]).channels == (257, 3)


def test_a_slice_past_the_end_is_refused(wav):
    with pytest.raises(DaqError, match="nothing from 3 s"):
        open_file(wav, start_s=3)


@pytest.mark.parametrize(
    ("name", "options", "rate_hz", "shape", "first"),
    [
        ("2004.02.12.10.32.39", {"rate_hz": 20_000}, 20_000, (4, 20_480), -0.049),
        ("femto_comma.csv", {}, 25_600, (2, 2560), 0.552),
        ("femto_semicolon.csv", {}, 25_600, (2, 2560), 0.065),
        ("cwru_105.mat", {"rate_hz": 12e3, "channels": ["DE"]}, 12_000, (1, 121_265), -0.0830044),
    ],
)
def test_published_files_read_as_published(data, name, options, rate_hz, shape, first):
    samples = read(data / "samples" / name, **options)
    assert open_file(data / "samples" / name, **options).rate_hz == rate_hz
    assert (samples.shape, samples[0, 0]) == (shape, pytest.approx(first, abs=1e-6))


def test_other_projects_test_files_are_read_or_refused_with_the_reason(data):
    for path in (data / "formats" / "wav").glob("*.wav"):
        if not any(f"{bits}bit.wav" in path.name for bits in (36, 45, 53, 64)):
            expected = soundfile.read(path, always_2d=True)[0].T
            np.testing.assert_allclose(read(path), expected, atol=1e-7)
    for path in (data / "formats" / "mat").glob("*.mat"):
        with pytest.raises(DaqError, match="holds no signal"):
            open_file(path)
    daqmx = open_file(data / "formats" / "tdms" / "raw1.tdms", channels=["second chan"])
    assert (daqmx.rate_hz, daqmx.frames) == (50_000, 2000)
    assert next(daqmx.blocks()).samples[0, 0] == pytest.approx(1.0303049)
