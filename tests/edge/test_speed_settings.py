"""A stated speed or a tachometer, from the option or the config to the blocks' rows."""

from contextlib import closing

import numpy as np
import pytest
import scipy.io
import soundfile

from hi_daq.archive import Archive
from hi_daq.errors import DaqError
from hi_edge.capture.card import open_card, with_card_tach
from hi_edge.config.overrides import place_points, tachs_wanted, with_file_tachs
from hi_edge.config.plant import Machine
from hi_edge.config.settings import Config
from hi_edge.daemon.launch import start_capture
from hi_edge.errors import EdgeError
from hi_edge.offline.reference import open_reference
from hi_edge.scoreboard.evaluation import read_cases
from hi_edge.store.writer import Store
from hi_inference.models import load_models
from tests.cards import counts, elsewhere, joined, ni_card, ni_fails, sound_card, take
from tests.commands import refusal, run
from tests.edge.test_config import complaint, loaded

RATE_HZ = 51_200
TACH = 9
"""In the files here, each channel holds one value: a tachometer this, and a sensor its number."""


def wav(path, *marks):
    soundfile.write(path, np.tile(np.array(marks) / 16, (RATE_HZ, 1)), RATE_HZ, "FLOAT")
    return path


def marks(archive):
    return list(next(archive.measurements()).samples[:, 0] * 16)


@pytest.mark.parametrize(
    "typed",
    [
        *("600-1500", "600 \u2013 1500", "600 to 1500 rpm", " 600rpm-1500RPM ", "600..1500"),
        *("600-1,500", "600-1.500", "600-1 500 min⁻¹", "600.0-1500,0", "[600, 1500]", [600, 1500]),
    ],
)
def test_a_range_is_read_as_people_type_it(typed):
    machine = Machine(name="fan", rpm=typed)
    assert (machine.fixed_rpm, machine.rpm_range) == (None, (600, 1500))
    assert Machine.model_validate_json(machine.model_dump_json(exclude_unset=True)) == machine


@pytest.mark.parametrize("typed", [1480, "1480", "1480 rpm", "1,480", "1480,0", "1.48e3"])
def test_a_fixed_speed_is_no_range(typed):
    machine = Machine(name="pump", rpm=typed)
    assert (machine.fixed_rpm, machine.rpm_range) == (1480, None)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("1500-600", "reversed. Write the slowest speed first: 600-1500"),
        ("900-900", "is empty"),
        ("0-1500", "not its standstill"),
        ("600-900000", "200,000"),
        ("2-100000", "factor of 1000"),
        *((text, "is not a speed") for text in ("", "600-", "600,900", "60 120", "1-2-3", "25 Hz")),
        *((text, "cannot be used") for text in ("0", "-1480", "nan", "1e9")),
    ],
)
def test_a_speed_that_cannot_be_is_refused_with_the_cause(typed, cause):
    with pytest.raises(EdgeError, match=f"--rpm: .*{cause}"):
        place_points(Config(), [1], rpm=typed)


def test_machines_may_share_a_tachometer_and_it_is_a_speed_for_a_bearing(tmp_path):
    config = loaded(
        tmp_path,
        'machine = [{name = "a", tach = 4}, {name = "b", tach = 1, rpm = [600, 1500]}, '
        '{name = "c", tach = 4, pulses = 3}]\n'
        'point = [{name = "p", channel = 2, machine = "a", bearing = 6205}]',
    )
    assert config.tach_channels == (4, 1)
    assert [machine.pulses for machine in config.machine] == [1, 1, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pulses = 2", "line 3: machine: pulses describes a tachometer"),
        ("tach = 1\npulses = 0", "line 4: machine.pulses"),
        ("rpm = [1500, 600]", "line 3: machine.rpm: The range 1500-600 rpm is reversed"),
        ("rpm = true", "line 3: machine.rpm: True is not a speed"),
        ("tach = 1\n[[point]]\nname = 'a'\nchannel = 1", "line 6: Point a is on channel 1, which"),
    ],
)
def test_a_configs_mistake_is_named_with_its_line(tmp_path, text, cause):
    assert cause in complaint(tmp_path, f"[[machine]]\nname = 'fan'\n{text}")


@pytest.mark.parametrize(
    ("channels", "points", "rows"),
    [([], (2, 3), [2, 3, TACH]), (["3"], (3,), [3, TACH]), (["1", "3", "2"], (3, 2), [3, 2, TACH])],
)
def test_a_files_tachometer_is_the_last_row_and_no_point(tmp_path, channels, points, rows):
    archive = Archive([wav(tmp_path / "a.wav", TACH, 2, 3)], channels=channels, tachs=["ch1"])
    assert (archive.point_channels, archive.tach_channels, marks(archive)) == (points, (1,), rows)


@pytest.mark.parametrize("channels", [[], ["vib"]])
@pytest.mark.parametrize("option", ["tacho", None])
def test_a_named_signal_and_a_tachometer_never_share_a_number(tmp_path, channels, option):
    signals = {"tacho": np.full(9000, TACH / 16), "vib": np.full(9000, 1 / 16), "fs": RATE_HZ}
    scipy.io.savemat(tmp_path / "a.mat", signals)
    config = Config() if option else Config(machine=[{"name": "fan", "tach": 1}])
    archive = Archive([tmp_path / "a.mat"], channels=channels, tachs=tachs_wanted(config, option))
    config = with_file_tachs(config, archive.tach_channels, option, 2)
    config = place_points(config, archive.point_channels, bearing="6205")
    assert marks(archive) == [1, TACH]
    assert (config.point[0].channel, *config.tach_channels) == archive.channels
    assert config.machine[0].pulses == 2


def test_a_tachometer_of_another_length_is_refused(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"tacho": np.ones(900), "vib": np.ones(9000)})
    with pytest.raises(DaqError, match="tachometer tacho at another length"):
        Archive([tmp_path / "a.mat"], rate_hz=RATE_HZ, tachs=["tacho"])


@pytest.mark.parametrize(
    ("recorded", "channels", "healthy", "rows"),
    [
        ((TACH, 1, 2), [], (TACH, 1, 2), [1, 2, TACH]),
        ((TACH, 1, 2), [], (1, 2), [1, 2]),
        ((TACH, 1, 2), ["3", "2"], (1, 2), [2, 1]),
        ((TACH, 1, 2), ["2"], (1,), [1]),
        ((TACH, 1), [], (1,), [1]),
        ((1, TACH), [], (1,), [1]),
        ((1, TACH, 2), ["1"], (1, 2), [1]),
        ((TACH, 1, 2), ["2"], (1, 2), "not plain whether it lacks the tachometer"),
        ((TACH, 1, 2), [], (1,), "has 1 channels, and the recording 2 beside"),
    ],
)
def test_a_baseline_may_lack_the_tachometer(tmp_path, recorded, channels, healthy, rows):
    tachs = [str(recorded.index(TACH) + 1)]
    archive = Archive([wav(tmp_path / "a.wav", *recorded)], channels=channels, tachs=tachs)
    asked = wav(tmp_path / "healthy.wav", *healthy), archive, Config(), channels, tachs
    if isinstance(rows, str):
        with pytest.raises(EdgeError, match=rows):
            open_reference(*asked)
    else:
        assert marks(open_reference(*asked)) == rows


def test_a_list_of_cases_takes_ranges_and_tachometers(tmp_path):
    wav(tmp_path / "a.wav", TACH, 1)
    wav(tmp_path / "b.wav", 1)
    (tmp_path / "cases.csv").write_text(
        "file,label,rpm,tach,pulses\na.wav,faulty,,1,4\nb.wav,healthy,600 to 1500,,\n"
    )
    pulsed, ranged = (e.case for e in read_cases(tmp_path / "cases.csv", load_models([]), []))
    assert (pulsed.config().tach_channels, pulsed.config().machine[0].pulses) == ((2,), 4)
    assert list(next(pulsed.measurements()).samples[:, 0] * 16) == [1, TACH]
    assert ranged.config().machine[0].rpm_range == (600, 1500)
    (tmp_path / "cases.csv").write_text("file,pulses\nb.wav,2\n")
    with pytest.raises(EdgeError, match=r"line 2: `pulses` describes a tachometer.* `tach`"):
        read_cases(tmp_path / "cases.csv", load_models([]), [])


def read(spec, channels, machine):
    capture = {"device": spec, "rate_hz": RATE_HZ}
    with closing(open_card(Config(capture=capture, machine=[machine]), channels)) as card:
        return card.channels, joined(take(card, 0.1))


@pytest.mark.parametrize(("channels", "opened"), [(None, (2, 3, 4, 1)), (["3"], (3, 1))])
@pytest.mark.parametrize("spec", ["ni:Dev1", "audio:filed"])
def test_a_cards_tachometer_is_the_last_row(tmp_path, spec, channels, opened):
    env = ni_card(tmp_path) if "ni:" in spec else sound_card(tmp_path, counts(4 * RATE_HZ))
    numbers, samples = elsewhere(env, read, spec, channels, {"name": "fan", "tach": 1})
    assert numbers == opened
    np.testing.assert_array_equal(samples * 2**23, counts(samples.shape[1])[np.array(opened) - 1])


@pytest.mark.parametrize(
    ("card", "keys", "coupling"),
    [
        ({}, {}, ["Dev1/ai3 coupling 10050"]),
        ({}, {"tach_coupling": "AC"}, ["Dev1/ai3 coupling 10045"]),
        ({"NI_STUB_AC_ONLY": "1"}, {}, []),
    ],
)
def test_a_tachometer_gets_the_widest_range_no_current_and_dc(tmp_path, card, keys, coupling):
    elsewhere(ni_card(tmp_path) | card, read, "ni:Dev1", ["1"], {"name": "a", "tach": 4} | keys)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call for call in calls if "ai3" in call] == ["Dev1/ai3 range 5", *coupling]


def start_without_the_card(folder):
    config = Config(state_dir=folder, capture={"device": "ni:Dev1", "measure": 0.1})
    with Store(folder, place_points(config, [1, 2, 3])):
        pass
    ni_fails(-200220)
    capture, points = start_capture(with_card_tach(config, "1", None), None)
    with capture:
        ni_fails(0)
        return points, capture.take(20).samples


def test_a_card_that_comes_back_has_its_tachometer_last(tmp_path):
    points, samples = elsewhere(ni_card(tmp_path), start_without_the_card, tmp_path / "state")
    assert points == (2, 3)
    np.testing.assert_array_equal(samples * 2**23, counts(samples.shape[1])[[1, 2, 0]])


def test_a_recording_keeps_the_tachometer_under_the_cards_number(tmp_path):
    options = ["--device", "ni:Dev1", "--tach", 1, "--channel", 2, "--duration", "0.1s"]
    run("hi-edge", "record", tmp_path / "a.wav", *options, env=ni_card(tmp_path))
    samples, _ = soundfile.read(tmp_path / "a.wav", dtype="int32")
    np.testing.assert_array_equal(samples.T >> 8, counts(len(samples))[:2])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--pulses", 2), "Give its channel with --tach"),
        (("--tach", "pump"), "Point pump is on channel 1, which is a tachometer's"),
        (("--tach", 2, "--pulses", 0), "--pulses"),
        (("--tach", 2, "--channel", 2), "but the tachometer"),
    ],
)
@pytest.mark.parametrize("command", ["run", "replay"])
def test_a_command_refuses_a_tachometer_that_cannot_be(tmp_path, command, options, cause):
    loaded(tmp_path, 'state_dir = "s"\ncapture.device = "sim"\npoint = [{name="pump", channel=1}]')
    files = [wav(tmp_path / "a.wav", 1, 2)] if command == "replay" else []
    assert cause in refusal(
        "hi-edge", command, *files, "--config", tmp_path / "plant.toml", *options
    )
