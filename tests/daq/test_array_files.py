"""MAT's arrays of structs, HDF5, NumPy, Parquet, TDMS's timestamps and UFF58."""

import h5py
import numpy as np
import pyarrow as pa
import pytest
from nptdms import ChannelObject, TdmsWriter
from pyarrow import parquet
from scipy.io import savemat

from hi_daq.errors import DaqError
from hi_daq.files import contents_of, open_file
from hi_daq.layout import Layout
from hi_daq.units import Unit
from tests.daq.signals import START, noise, read_as, samples_of

RATE = 20_000
SIGNAL = noise(6000)
TIMES = np.arange(6000) / RATE
STAMPS = np.datetime64(START, "s") + np.arange(6000) * np.timedelta64(50, "us")
G, M_S2 = Unit("g"), Unit("m/s2")


def mat5(path, variables):
    """A list of dictionaries is an array of structs."""

    def packed(value):
        if isinstance(value, list):
            rows = [tuple(each.values()) for each in value]
            return np.array([rows], [(field, "O") for field in value[0]])
        return {k: packed(v) for k, v in value.items()} if isinstance(value, dict) else value

    savemat(path, packed(variables))


def mat73(path, variables):
    def put(group, name, value):
        if isinstance(value, dict | list):
            item, kind = group.create_group(name), "struct"
            for field in value if isinstance(value, dict) else value[0]:
                if isinstance(value, dict):
                    put(item, field, value[field])
                else:
                    refs = [[put(kept, str(len(kept)), each[field]).ref] for each in value]
                    item.create_dataset(field, data=refs, dtype=h5py.ref_dtype)
        elif isinstance(value, str):
            codes = np.array([[ord(letter)] for letter in value] or [0, 0], np.uint16)
            item, kind = group.create_dataset(name, data=codes), "char"
            item.attrs.update({} if value else {"MATLAB_empty": 1})
        else:
            item, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        kept = file.create_group("#refs#")
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("save", [mat5, mat73])
def test_structs_give_each_signal_its_name_and_the_clock_of_its_length(tmp_path, save):
    fast, slow, path = noise(16_001), noise(1001, 1), tmp_path / "a.mat"
    x = [
        {"Name": "", "Data": np.arange(n) / hz, "Unit": ""}
        for n, hz in [(1001, 4e3), (16_001, 64e3)]
    ]
    signals = [("force", slow[0], "N"), ("current_1", fast[1], "A"), ("vibration_1", fast[0], "g")]
    y = [{"Name": name, "Data": data, "Unit": unit} for name, data, unit in signals]
    save(path, {"run": {"X": x, "Y": y}})
    assert [each.name for each in contents_of(path).channels] == [name for name, _, _ in signals]
    assert read_as(path, 64_000, fast[:1], channels=["vibration_1"]).units == (G,)
    read_as(path, 64_000, fast[:1], channels=["run.Y(3).Data"])
    read_as(path, 4000, slow, channels=["force"])


@pytest.mark.parametrize("save", [mat5, mat73])
def test_each_struct_may_have_a_rate_of_its_own(tmp_path, save):
    rows = zip(("DE", "FE"), SIGNAL, (12e3, 48e3), strict=True)
    save(path := tmp_path / "a.mat", {"s": [{"label": n, "x": x, "fs": fs} for n, x, fs in rows]})
    read_as(path, 12_000, SIGNAL[:1], channels=["DE"])
    read_as(path, 48_000, SIGNAL[1:], channels=["FE"])


def test_a_rising_temperature_is_no_clock(tmp_path):
    savemat(path := tmp_path / "a.mat", {"x": SIGNAL[0], "T": 40 + TIMES, "oil": 50 + TIMES})
    with pytest.raises(DaqError, match="--rate"):
        open_file(path, channels=["x"])


def test_hdf5_states_its_facts_in_attributes(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.attrs.update(start_time="2024-05-01T14:30:00+02:00", nothing=h5py.Empty("f"))
        file.create_dataset("pump/acc", data=SIGNAL.T, compression="gzip")
        file["pump"].attrs["sampling_rate"] = RATE
        file["pump/acc"].attrs.update(units="m/s^2", channel_names=["DE", "FE"])
        file["pump/back"], file["gone"] = file["pump"], h5py.SoftLink("/nowhere")
    source = read_as(path, RATE, SIGNAL)
    assert (source.names, source.units, source.time) == (("DE", "FE"), (M_S2, M_S2), START)
    read_as(path, RATE, SIGNAL, channels=["pump/acc"])


RECORDS = np.rec.fromarrays([TIMES, *SIGNAL, np.arange(6000)], names="time,DE,FE,n")


def hdf5(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("records.h5", lambda path: hdf5(path, log=np.asarray(RECORDS))),
        ("timed.hdf5", lambda path: hdf5(path, x=SIGNAL, t=TIMES)),
        ("records.npy", lambda path: np.save(path, RECORDS)),
        ("matrix.npy", lambda path: np.save(path, np.vstack([TIMES, SIGNAL]).astype(">f8"))),
        ("rate.npz", lambda path: np.savez_compressed(path, x=SIGNAL.T, fs=RATE, meta={"a": 1})),
        ("dates.npz", lambda path: np.savez(path, x=SIGNAL, when=STAMPS)),
    ],
)
def test_a_clock_or_a_rate_is_found_beside_the_samples(tmp_path, name, save):
    save(tmp_path / name)
    read_as(tmp_path / name, RATE, SIGNAL)


class Trap:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.npz", np.savez)])
def test_a_pickle_is_never_loaded(tmp_path, name, save):
    save(tmp_path / name, np.array([Trap(tmp_path / "sprung")]))
    with pytest.raises(DaqError, match="pickled"):
        open_file(tmp_path / name, rate_hz=RATE)
    assert not (tmp_path / "sprung").exists()


def test_parquet_is_read_as_a_table(tmp_path):
    path = tmp_path / "a.parquet"
    stamps = pa.array(STAMPS, pa.timestamp("us", "Europe/Paris"))
    columns = {"at": stamps, "DE [g]": SIGNAL[0], "state": ["ok"] * 6000, "FE": SIGNAL[1]}
    parquet.write_table(pa.table(columns | {"n": np.arange(6000)}), path, row_group_size=2500)
    source = read_as(path, RATE, SIGNAL)
    assert (source.units, source.time, source.notes) == ((G, None), START, [])
    read_as(path, RATE, SIGNAL[1:], layout=Layout(("time", "-", "-", "x", "-")))
    parquet.write_table(pa.table({"x": [*SIGNAL[0], None]}, metadata={"fs": "20 kHz"}), path)
    with pytest.raises(DaqError, match=r"NaN .* sample 6,001 \(0.300 s"):
        samples_of(open_file(path))


def test_a_tdms_channel_of_timestamps_gives_the_rate_and_the_start(tmp_path):
    signal = noise(10_000, 1)
    stamps = STAMPS[0] + np.arange(10_000) * np.timedelta64(50, "us")
    channels = {"Time": stamps, "Acc": signal[0], "Index": np.arange(10_000)}
    with TdmsWriter(path := tmp_path / "a.tdms") as writer:
        writer.write_segment([ChannelObject("Run", *each) for each in channels.items()])
    assert read_as(path, RATE, signal).time == START


def uff(values, title="Acc", *, binary="", kind=1, step=1 / RATE, promised=None, direction=3):
    """One data set. `binary` is a NumPy type."""
    body = np.asarray(values, binary or float).tobytes()
    order = 1 + binary.startswith(">")
    lines = ["    -1", "    58" + f"b{order:6}{2:6}{11:12}{len(body):12}" * bool(binary)]
    lines += [title, "NONE", "01-May-24 12:30:00", "NONE", "NONE"]
    lines += [f"{kind:5}{0:10}{0:5}{0:10} {'NONE':10}{7:10}{direction:4} {'NONE':10}{0:10}{0:4}"]
    precision = 4 if binary.endswith("8") else 2
    lines += [f"{precision:10}{promised or len(values):10}{1:10}{0:13.5E}{step:13.5E}{0:13.5E}"]
    for quantity, unit in (17, "s"), (12, "m/s²"), (0, "NONE"), (0, "NONE"):
        lines += [f"{quantity:10}{0:5}{0:5}{0:5} {'NONE':20} {unit:20}"]
    if not binary:
        rows = (values[first : first + 6] for first in range(0, len(values), 6))
        body = "".join("".join(f"{x:13.5E}" for x in row) + "\r\n" for row in rows).encode()
    return "\r\n".join([*lines, ""]).encode("cp1252") + body + b"    -1\r\n"


@pytest.mark.parametrize("binary", ["", "<f4", ">f4", "<f8"])
def test_uff58_gives_its_time_records(tmp_path, binary):
    path = tmp_path / "a.uff"
    path.write_bytes(uff(SIGNAL[0], binary=binary))
    source = read_as(path, RATE, SIGNAL[:1])
    assert (source.names, source.units, source.time) == (("Acc",), (M_S2,), START)
    sets = [
        uff(x[:5999], "Time", binary=binary, step=1 / 48e3, direction=n)
        for n, x in enumerate(SIGNAL, 1)
    ]
    path.write_bytes(uff(SIGNAL[0], "Spectrum", kind=12) + b"".join(sets))
    assert read_as(path, 48_000, SIGNAL[:, :5999]).names == ("7 X", "7 Y")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((uff(SIGNAL[0]) + uff(SIGNAL[1]))[:-900], "cut short"),
        (uff(SIGNAL[0], promised=7000), "promises 7,000"),
        (uff(SIGNAL[0], kind=12), "none of its data sets is a time record"),
    ],
    ids=["cut", "short", "spectrum"],
)
def test_uff58_that_is_cut_or_holds_spectra_is_refused(tmp_path, content, cause):
    (tmp_path / "a.unv").write_bytes(content)
    with pytest.raises(DaqError, match=cause):
        open_file(tmp_path / "a.unv")


def test_cells_of_words_name_a_matrixs_columns_and_units(tmp_path):
    cells = {"names": np.array(["DE", "FE"], object), "units": np.array(["g", "m/s2"], object)}
    savemat(path := tmp_path / "a.mat", {"data": SIGNAL.T, "Ts": 1 / RATE, **cells})
    source = read_as(path, RATE, SIGNAL)
    assert (source.names, source.units) == (("DE", "FE"), (G, M_S2))


def test_a_datasets_times_may_have_a_unit_and_its_start_be_unix_time(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("acc", data=SIGNAL[0]).attrs["YUnits"] = "g"
        file.create_dataset("time", data=TIMES * 1000).attrs["units"] = "ms"
        file.attrs["timestamp"] = START
    source = read_as(path, RATE, SIGNAL[:1])
    assert (source.time, source.units) == (START, (G,))


@pytest.mark.parametrize(
    ("clock", "properties", "time"),
    [
        (ChannelObject("Clock", "Time", STAMPS), {}, START),
        (ChannelObject("Run", "Time", START + 2_082_844_800 + TIMES), {}, START),
        (ChannelObject("Run", "Time", TIMES * 1000, {"unit_string": "ms"}), {}, None),
        (None, {"wf_increment": 0.05, "wf_xunit_string": "ms"}, None),
    ],
    ids=["another group", "since 1904", "milliseconds", "a step in milliseconds"],
)
def test_a_tdms_clock_is_read_as_labview_keeps_it(tmp_path, clock, properties, time):
    with TdmsWriter(str(path := tmp_path / "a.tdms")) as writer:
        signal = ChannelObject("Run", "DE", SIGNAL[0], properties)
        writer.write_segment([clock, signal] if clock else [signal])
    assert read_as(path, RATE, SIGNAL[:1]).time == time


def test_parquet_has_times_in_words_but_never_sensors_in_turn(tmp_path):
    path = tmp_path / "a.parquet"
    parquet.write_table(pa.table({"at": STAMPS.astype(str), "DE": SIGNAL[0]}), path)
    assert read_as(path, RATE, SIGNAL[:1]).time == START
    parquet.write_table(pa.table({"sensor": ["DE", "FE"] * 6000, "g": SIGNAL.T.ravel()}), path)
    with pytest.raises(DaqError, match="a column for each sensor"):
        open_file(path, rate_hz=RATE)
