"""`devices`, `check` and `record`, and `run` on both kinds of card."""

import os
import re
import signal
import socket
import subprocess

import numpy as np
import pytest
import soundfile

from hi_daq.files import open_file
from hi_daq.simulator import Bearing
from tests.broker import Mosquitto, Subscriber, free_port, wait_until
from tests.cards import counts, ni_card, sound_card
from tests.commands import BIN, payloads, refusal, run

RATE_HZ = 51_200


def card(kind, folder):
    if kind == "ni":
        return ni_card(folder), "ni:Dev1/ai0:3"
    return sound_card(folder, counts(4 * RATE_HZ)), "audio:filed"


def checked(folder, *options, **how):
    """Whether `check` passed, and its first line on each subject."""
    done = run("hi-edge", "check", "--state-dir", folder / "state", *options, check=False, **how)
    lines = reversed(done.stdout.splitlines())
    return done.returncode == 0, {line.split()[1].rstrip(":"): line for line in lines}


def test_devices_gives_each_cards_name_and_band(tmp_path):
    listing = run("hi-edge", "devices", env=ni_card(tmp_path) | {"HOME": str(tmp_path)}).stdout
    assert "ni:Dev1/ai0:3\n  NI 9234, 4 channels\n  51200 Hz; hears up to 23.0 kHz" in listing
    assert listing.startswith("sim\n")


def test_devices_says_why_an_ni_card_may_be_missing(tmp_path):
    env = ni_card(tmp_path) | {"HOME": str(tmp_path), "NI_STUB_DEVICES": ""}
    assert re.search("ni: No card found.*USB.*nilsdev", run("hi-edge", "devices", env=env).stderr)


@pytest.mark.parametrize("kind", ["ni", "audio"])
def test_a_recording_holds_the_cards_own_24_bits(kind, tmp_path):
    env, spec = card(kind, tmp_path)
    options = ["--device", spec, "--rate", RATE_HZ, "--duration", "0.33s"]
    run("hi-edge", "record", tmp_path / "a.wav", *options, env=env)
    samples, rate_hz = soundfile.read(tmp_path / "a.wav", dtype="int32")
    assert (rate_hz, soundfile.info(tmp_path / "a.wav").subtype) == (RATE_HZ, "PCM_24")
    np.testing.assert_array_equal(samples.T >> 8, counts(round(0.33 * RATE_HZ)))


@pytest.mark.parametrize("kind", ["ni", "audio"])
def test_the_daemon_and_a_replayed_recording_agree_on_a_calibrated_point(kind, tmp_path):
    env, spec = card(kind, tmp_path)
    config = tmp_path / "plant.toml"
    config.write_text(
        f'state_dir = "state"\nweb.enabled = false\n'
        f'capture = {{device = "{spec}", rate_hz = {RATE_HZ}, measure = "0.5s"}}\n'
        'point = [{name = "pump", channel = 1, sensor = {range_v = 5, mv_per_g = 100}}]'
    )
    live = run("hi-edge", "run", "--config", config, "--duration", "1s", "--json", env=env)
    run("hi-edge", "record", tmp_path / "a.wav", "--config", config, "--duration", "1s", env=env)
    replayed = run("hi-edge", "replay", tmp_path / "a.wav", "--config", config, "--json")
    first, again = (payloads(done.stdout, "pump/hi")[0]["level_db"] for done in (live, replayed))
    assert first == pytest.approx(20 * np.log10(50 / np.sqrt(3)), abs=0.3)
    assert again == pytest.approx(first, abs=0.01)


def iepe_card(folder, corner_hz):
    """The environment and options of a sensor of 4.6 mV, whose 12 V bias leaves by that corner."""
    (folder / "plant.toml").write_text(
        'state_dir = "state"\nweb.enabled = false\n'
        'capture = {device = "ni:Dev1", rate_hz = 10240}\n'
        'point = [{name = "pump", channel = 1, sensor = {iepe = true, mv_per_g = 100}}]'
    )
    env = ni_card(folder) | {"NI_STUB_FAST": "1", "NI_STUB_CORNER_HZ": str(corner_hz)}
    return env, ("--config", folder / "plant.toml")


def test_check_record_and_the_daemon_all_wait_for_a_slow_sensor_to_settle(tmp_path):
    env, config = iepe_card(tmp_path, 0.1)
    true_db = pytest.approx(20 * np.log10(10 * 5.1 / 640 / np.sqrt(3)), abs=0.2)
    _, lines = checked(tmp_path, *config, env=env)
    assert float(re.search(r"level is (\S+) dB", lines["pump"])[1]) == true_db
    live = run("hi-edge", "run", *config, "--duration", "1s", "--json", env=env)
    assert payloads(live.stdout, "pump/hi")[0]["level_db"] == true_db
    assert "Waiting up to 45 s for channel 1 to settle" in live.stderr
    run("hi-edge", "record", tmp_path / "a.wav", *config, "--duration", "1s", env=env)
    assert 20 * np.log10(next(open_file(tmp_path / "a.wav").blocks()).samples.std()) == true_db


def test_check_fails_a_sensor_that_does_not_settle(tmp_path):
    env, config = iepe_card(tmp_path, 0.01)
    passed, lines = checked(tmp_path, *config, env=env)
    assert not passed
    assert "has not settled in 45 s" in lines["pump"]


def test_ctrl_c_ends_a_recording_that_still_waits_for_its_sensor(tmp_path):
    env, config = iepe_card(tmp_path, 0.01)
    del env["NI_STUB_FAST"]
    command = [BIN / "hi-edge", "record", tmp_path / "a.wav", *config]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as recorder:
        assert "Waiting" in recorder.stderr.readline()
        recorder.send_signal(signal.SIGINT)
        assert "Traceback" not in recorder.stderr.read()
    assert recorder.returncode
    assert not list(tmp_path.glob("*a.wav*"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_that_a_loading_library_turns_into_an_error_is_still_a_stop(tmp_path, stop):
    (tmp_path / "soundfile.py").write_text(
        f"import signal\ntry:\n    signal.raise_signal({stop:d})\n"
        "except BaseException:\n    raise ImportError('initialization failed') from None\n"
    )
    (path := tmp_path / "a.flac").write_bytes(b"fLaC" + bytes(999))
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = run("hi-edge", "inspect", path, check=False, env=env)
    assert (done.returncode, done.stderr) == (128 + stop, "")


@pytest.mark.parametrize("bits", [16, 24])
def test_check_notes_a_16_bit_card_though_a_sensitivity_is_set(tmp_path, bits):
    env = sound_card(tmp_path, counts(2 * RATE_HZ) >> 28 - bits << 24 - bits)
    (tmp_path / "plant.toml").write_text(
        f'capture = {{device = "audio:filed", rate_hz = {RATE_HZ}}}\n'
        'point = [{name = "pump", channel = 1, sensor = {range_v = 3.3, mv_per_g = 98}}]'
    )
    done = run("hi-edge", "check", "--config", tmp_path / "plant.toml", env=env, check=False)
    assert "pump: The unit is g" in done.stdout
    assert ("It gives 16 bits at most" in done.stdout) == (bits == 16)


@pytest.mark.parametrize("unplugged", [False, True])
def test_a_recording_that_is_cut_short_keeps_what_it_had(unplugged, tmp_path):
    command = [BIN / "hi-edge", "record", "a.wav", "--device", "ni:Dev1", "--duration", "1h"]
    with subprocess.Popen(command, env=ni_card(tmp_path), cwd=tmp_path) as recorder:
        wait_until(lambda: any(part.stat().st_size for part in tmp_path.glob(".a.wav*")))
        if unplugged:
            (tmp_path / "error").write_text("-88709")
        else:
            recorder.send_signal(signal.SIGINT)
    assert recorder.returncode == unplugged
    samples, _ = soundfile.read(tmp_path / "a.wav", dtype="int32")
    assert len(samples)
    np.testing.assert_array_equal(samples.T >> 8, counts(len(samples)))


def test_a_recording_never_overwrites(tmp_path):
    (tmp_path / "a.wav").write_text("mine")
    assert "exists already" in refusal("hi-edge", "record", tmp_path / "a.wav", "--device", "sim")
    assert (tmp_path / "a.wav").read_text() == "mine"


def test_check_passes_a_good_installation_and_changes_nothing(tmp_path):
    with Mosquitto(tmp_path) as broker:
        passed, lines = checked(tmp_path, "--device", "sim", "--mqtt", broker.url)
    assert passed
    assert " ".join(reversed(lines)) == "config card ch1 ch2 ch3 ch4 state models page broker"
    assert all(line.startswith("ok") for line in lines.values())
    assert not (tmp_path / "state").exists()


def test_check_names_each_bad_sensor_and_a_refusing_broker(tmp_path):
    healthy = Bearing().signal(RATE_HZ, 4)
    hum = 0.3 * np.sin(2 * np.pi * 50 * np.arange(len(healthy)) / RATE_HZ)
    wired = np.stack([healthy, 0 * healthy, healthy + hum, (100 * healthy).clip(-1, 0.9999)])
    env = sound_card(tmp_path, np.rint(wired * 2**23))
    with Mosquitto(tmp_path) as broker:
        broker.deny("hi-edge/#")
        options = ["--device", "audio:filed", "--rate", RATE_HZ, "--mqtt", broker.url]
        passed, lines = checked(tmp_path, *options, env=env)
    assert not passed
    assert lines["ch1"].startswith("ok")
    for subject, fix in {"ch2": "cable", "ch3": "shield", "ch4": "gain", "broker": "ACL"}.items():
        assert lines[subject].startswith("FAIL")
        assert fix in lines[subject]


@pytest.mark.parametrize(
    ("height", "line"),
    [(0.5, "ok    machine: .* gives 1500 rpm"), (0, "note  machine: .*no speed")],
)
def test_check_reads_a_tachometer_and_takes_it_for_no_sensor(tmp_path, height, line):
    healthy = Bearing().signal(RATE_HZ, 4)
    pulses = height * (np.arange(len(healthy)) * 50 / RATE_HZ % 1 < 0.1)
    env = sound_card(tmp_path, np.rint(np.stack([pulses, healthy, healthy, healthy]) * 2**23))
    options = ["--device", "audio:filed", "--rate", RATE_HZ, "--tach", 1, "--pulses", 2]
    passed, lines = checked(tmp_path, *options, env=env)
    assert passed
    assert [name for name in reversed(lines) if name.startswith("ch")] == ["ch2", "ch3", "ch4"]
    assert re.match(line, lines["machine"])


def test_check_goes_on_past_a_failure(tmp_path):
    options = ["--device", "audio:absent", "--model", tmp_path / "absent.bundle"]
    passed, lines = checked(tmp_path, *options, "--mqtt", f"mqtt://127.0.0.1:{free_port()}")
    assert not passed
    assert {name for name, line in lines.items() if "FAIL" in line} == {"card", "models", "broker"}


def test_check_tells_what_each_topic_gives_and_misses_a_secret(tmp_path):
    (tmp_path / "plant.toml").write_text(
        'capture.device = "sim"\nweb.secret_file = "absent"\n'
        'machine = [{name = "fan", rpm_topic = "a"}, {name = "mill", rpm_topic = "b"}, '
        '{name = "pump", state_topic = "c"}]'
    )
    with Mosquitto(tmp_path) as broker, Subscriber(broker, "none") as plant:
        plant.publish("a", "1480", retain=True)
        plant.publish("b", "fast", retain=True)
        _, lines = checked(tmp_path, "--config", tmp_path / "plant.toml", "--mqtt", broker.url)
    assert lines["fan"] == "ok    fan: a gives the rpm 1480.0."
    assert lines["mill"].startswith("FAIL  mill: The topic b gives no rpm.")
    assert lines["pump"].startswith("note  pump: Nothing came on c")
    assert lines["page"].startswith("FAIL  page: The page's secret_file")


def test_a_topic_without_a_broker_and_a_port_in_use_fail_check_and_show_in_run(tmp_path):
    config = tmp_path / "plant.toml"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        text = f'state_dir = "state"\ncapture.device = "sim"\nweb.port = {taken.getsockname()[1]}\n'
        config.write_text(text + 'machine = [{name = "fan", rpm_topic = "plc/rpm"}]')
        _, lines = checked(tmp_path, "--config", config)
        assert lines["page"].startswith("FAIL  page: The page cannot listen")
        assert lines["broker"].startswith("FAIL  broker: No broker is set")
        assert "nothing can come on plc/rpm" in refusal("hi-edge", "run", "--config", config)
        config.write_text(text)
        done = run("hi-edge", "run", "--config", config, "--duration", "1s", "--json")
    assert "The page cannot listen" in payloads(done.stdout, "status")[0]["problems"][0]
