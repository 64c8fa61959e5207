"""The OPC UA server of a running daemon, as clients see it."""

import json
import re
import socket
import subprocess
import sys
import threading
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from asyncua import ua

from hi_daq.errors import CardLostError
from hi_edge.checks.installation import check_all
from hi_edge.config.opcua import OpcUa
from hi_edge.errors import EdgeError
from hi_edge.messages import HEARTBEAT_S
from hi_edge.opcua import server, variables
from hi_edge.opcua.login import read_login
from hi_edge.outputs import output
from tests.broker import certificate, free_port, wait_until
from tests.commands import BIN, run
from tests.opcua import Reader, listens, subscribed
from tests.rig import WORN
from tests.running import running, settings

GUIDE = (Path(__file__).parents[2] / "docs" / "opcua.md").read_text()
HI, LEVEL = "points/ch1/HealthIndex", "points/ch1/AlarmLevel"
LAST = "UncertainNoCommunicationLastUsableValue"
OVERDUE = "hi_edge.status.point.overdue_s"
PLANT = """
node = "box"
state_dir = "state"
capture = {device = "sim:outer_race", rate_hz = 25600}
web = {enabled = false}
clips = {enabled = false}
machine = [{name = "süd pump", rpm = 1800}]
point = [{name = "drive.end", channel = 1, bearing = "6205"}]
"""


def in_guide(language, words):
    [block] = [b for b in re.findall(rf"```{language}\n(.*?)```", GUIDE, re.S) if words in b]
    return block


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The settings of a server whose files were made as the guide says."""
    folder = tmp_path_factory.mktemp("login")
    script = in_guide("sh", "openssl req")
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True, capture_output=True)
    files = {"cert_file": "opcua.crt", "key_file": "opcua.key", "password_file": "opcua-password"}
    return {key: folder / name for key, name in files.items()} | {"username": "scada"}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    """Also, nothing goes stale because the machine is slow."""
    monkeypatch.setattr(OVERDUE, lambda period_s: 1e9)
    monkeypatch.setattr(server, "_LOOK_S", 0.05)
    monkeypatch.setattr(output, "BACKOFF_S", (0.05, 0.05))


def test_node_opcua_sees_a_fault_raised_acknowledged_and_cleared_and_the_node_die(
    tmp_path, secured
):
    port, config = free_port(), secured["cert_file"].with_name("config.toml")
    section = in_guide("toml", "[opcua]").replace("4840", str(port)).replace("0.0.0.0", "127.0.0.1")
    config.write_text(PLANT + section)
    login = secured["cert_file"], "scada", secured["password_file"].read_text().strip()
    point = "Machines/süd pump/Points/drive.end"
    with subprocess.Popen([BIN / "hi-edge", "run", "--config", config]) as daemon:
        try:
            wait_until(lambda: listens(port) or daemon.poll() is not None, "the server")
            with subscribed(f"opc.tcp://127.0.0.1:{port}", tmp_path, *login) as seen:
                raised = seen.wait_for(f"{point}/AlarmLevel", value=1, code="Good")
                assert raised["id"] == "ns=2;s=points/drive.end/AlarmLevel"
                seen.wait_for("Machines/süd pump/AlarmLevel", value=1, code="Good")
                seen.wait_for(f"{point}/Defect", value="outer_race", code="Good")
                seen.wait_for(f"{point}/Speed", value=1800, unit=5059638)
                seen.wait_for(f"{point}/HealthIndex", value=None, code="BadNoData")
                seen.wait_for("Node/Monitoring", value=True)
                run("hi-edge", "acknowledge", "drive.end", "--config", config)
                seen.wait_for(f"{point}/Acknowledged", value=True, code="Good")
                run("hi-edge", "resolve", "drive.end", "false_alarm", "--config", config)

                def phases():
                    events = (each["value"] for each in seen.changes(f"{point}/Event", code="Good"))
                    return [e["phase"] for e in map(json.loads, events) if e["kind"] == "defect"]

                wait_until(lambda: "cleared" in phases(), "the cleared event")
                wait_until(lambda: seen.changes(f"{point}/AlarmLevel")[-1]["value"] == 0)
                assert not seen.changes("connection")
                daemon.kill()
                seen.wait_for("connection", value="lost")
        finally:
            daemon.kill()


def overdue_for(late_s):
    """Only what is due that often goes stale, and at once."""
    return lambda period_s: 0 if period_s == late_s else 1e9


def test_values_follow_the_bearing_and_none_is_good_once_the_loop_freezes(tmp_path, monkeypatch):
    port = free_port()
    with running(settings(tmp_path, opcua={"port": port})) as box, Reader(port) as client:
        assert client.read(HI) == client.read(LEVEL) == (None, "BadWaitingForInitialData")
        reading = box.feed(25)
        wait_until(lambda: client.at(HI).read_data_value(False).SourceTimestamp == reading.time)
        assert client.read(HI) == (reading.hi, "Good")
        assert client.read("points/ch1/Status") == ("ok", "Good")
        assert client.read("points/ch1/Velocity") == (None, "BadNoData")  # the unit is unknown
        unit = client.at("points/ch1/Velocity/EngineeringUnits").read_value()
        assert (unit.UnitId, unit.DisplayName.Text) == (4403510, "mm/s")
        box.feed(8, WORN)
        level = variables.ALARM_LEVEL.states.index(box.told("alarm")[-1].level)
        assert level
        client.wait_for(LEVEL, level)

        codes = []

        class Historian:
            def datachange_notification(self, node, value, data):
                codes.append(data.monitored_item.Value.StatusCode.name)

        subscription = client.create_subscription(20, Historian())
        client.tloop.post(subscription.aio_obj.deadband_monitor(client.at(LEVEL).aio_obj, 0.1))
        wait_until(lambda: codes == ["Good"])
        frozen, thawed = threading.Event(), threading.Event()
        box.daemon.observers.append(lambda _: (frozen.set(), thawed.wait()))
        try:
            box.card.play(1, WORN)
            wait_until(frozen.is_set)
            for late_s, problem in (
                (1, "ch1 has no recent measurement."),
                (HEARTBEAT_S, "The daemon's loop does not answer."),
            ):
                monkeypatch.setattr(OVERDUE, overdue_for(late_s))
                client.wait_for("node/Problems", problem)
                assert client.read("node/Monitoring") == (False, "Good")
                for each in variables.FIGURES:
                    assert client.read(f"points/ch1/{each.name}") == (None, "BadNoCommunication")
                assert client.read(LEVEL) == (level, LAST)
                assert client.read("machines/machine/AlarmLevel") == (level, LAST)
                wait_until(lambda: LAST in codes, "a subscriber with a deadband to hear it")
        finally:
            thawed.set()
        monkeypatch.setattr(OVERDUE, overdue_for(None))
        box.feed(1, WORN)
        client.wait_for(LEVEL, level)
        told = [each.id for each in box.told("event")]

    with running(settings(tmp_path, opcua={"port": port})) as box, Reader(port) as client:
        client.wait_for(LEVEL, level, LAST)
        assert client.read(HI) == (None, "BadNoCommunication")
        events = client.events("ch1", page=1)
        assert [each["id"] for each in events] == told
        assert json.loads(client.read("points/ch1/Event")[0]) == events[-1]
        last = datetime.fromisoformat(events[-1]["time"])
        assert client.events("ch1", end=last, page=1) == events[::-1]
        assert client.events("ch1", start=last + timedelta(seconds=1)) == []


def test_a_port_in_use_stops_nothing_and_a_lost_card_is_bad(tmp_path):
    def reopen():
        raise CardLostError("It is unplugged.")

    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with running(settings(tmp_path, opcua={"port": port}), reopen=reopen) as box:
            box.problem(f"cannot listen on 127.0.0.1, port {port}: Address already in use.")
            reading = box.feed(2)
            other.close()
            with Reader(port) as client:
                client.wait_for("points/ch1/Level", reading.level_db)
                wait_until(lambda: not box.daemon.status().problems)
                box.card.put(CardLostError("It is unplugged."))
                client.wait_for("points/ch1/Level", None, "BadDeviceFailure")
                client.wait_for("points/ch1/Status", "sensor")
                wait_until(lambda: "unplugged" in client.read("node/Problems")[0])
                assert client.read("node/Monitoring") == (False, "Good")


def test_no_client_can_change_anything(tmp_path):
    port = free_port()
    with running(settings(tmp_path, opcua={"port": port})):
        with Reader(port) as client:
            objects, hi = client.nodes.objects, client.at(HI)
            for change in (
                lambda: hi.write_value(1.0, ua.VariantType.Double),
                lambda: client.get_node(ua.NodeIds.Server_ServiceLevel).write_value(
                    0, ua.VariantType.Byte
                ),
                lambda: objects.add_folder(2, "mine"),
                lambda: client.delete_nodes([hi]),
                lambda: client.tloop.post(
                    objects.aio_obj.add_reference(hi.nodeid, ua.NodeIds.Organizes)
                ),
                lambda: objects.call_method(ua.NodeIds.Server_ResendData),
            ):
                with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                    change()
            with pytest.raises(ua.uaerrors.BadServiceUnsupported):
                client.tloop.post(client.aio_obj.uaclient.register_server(ua.RegisteredServer()))
            assert client.read(HI) == (None, "BadWaitingForInitialData")
        admin = Reader(port)
        admin.set_user("admin")
        with pytest.raises(ua.uaerrors.BadIdentityTokenRejected), admin:
            pass


def test_with_a_certificate_only_the_user_reads_and_only_encrypted(tmp_path, secured):
    port, password = free_port(), secured["password_file"].read_text().strip()
    own = f"Aes256Sha256RsaPss,SignAndEncrypt,{secured['cert_file']},{secured['key_file']}"
    for name in ("cert_file", "key_file"):  # asyncua's client goes by the ending
        copy = tmp_path / f"{name}.pem"
        copy.write_bytes(secured[name].read_bytes())
        own = own.replace(str(secured[name]), str(copy))

    def client(user, password, security=own):
        reader = Reader(port)
        reader.set_security_string(security)
        if user:
            reader.set_user(user)
            reader.set_password(password)
        return reader

    with running(settings(tmp_path, opcua=secured | {"port": port, "username": "admin"})):
        with client("admin", password) as reader:
            assert reader.read(HI) == (None, "BadWaitingForInitialData")
            with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                reader.nodes.objects.add_folder(2, "mine")
        for wrong in (
            ("admin", "wröng"),
            ("other", password),
            (None, None),
            ("admin", password, ""),
        ):
            with pytest.raises(ua.UaError), client(*wrong):
                pass


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"host": "0.0.0.0"}, "needs a certificate and a user. Set cert_file, key_file, username"),
        ({"host": "::", "cert_file": "a", "key_file": "b"}, "Set username, password_file"),
        ({"username": "scada"}, "go together"),
        ({"port": 0}, "greater than or equal to 1"),
    ],
)
def test_settings_that_would_let_anyone_in_are_refused(fields, words):
    with pytest.raises(ValueError, match=words):
        OpcUa.model_validate({"port": 4840} | fields)


def test_a_file_that_cannot_be_used_is_named(tmp_path, secured):
    other_cert, other_key = certificate(tmp_path, "other")
    nameless, short = tmp_path / "nameless.crt", tmp_path / "short"
    command = ["openssl", "req", "-x509", "-subj", "/CN=a", "-key", secured["key_file"]]
    subprocess.run([*command, "-out", nameless], check=True)
    short.write_text("secret\n")
    for fields, words in (
        ({"cert_file": tmp_path / "none"}, "cert_file .*none: No such file"),
        ({"cert_file": short}, "holds no certificate"),
        ({"cert_file": other_cert}, "is not the key of"),
        ({"cert_file": nameless}, "has no URI"),
        ({"key_file": other_key}, "must hold an RSA key"),
        ({"password_file": short}, "at least 12 characters"),
        ({"password_file": tmp_path / "typed by mistake"}, "password_file: No such file"),
    ):
        with pytest.raises(EdgeError, match=words):
            read_login(OpcUa(port=4840, **secured | fields))
    login = read_login(OpcUa(port=4840, **secured))
    last = login.certificate.not_valid_after_utc
    assert login.invalid_at(last) is None
    assert f"to {last:%Y-%m-%d} only" in login.invalid_at(last + timedelta(days=1))


def test_check_tries_the_login_and_the_port(tmp_path, secured):
    def checked(**opcua):
        config = settings(tmp_path, opcua=opcua, web={"enabled": False})
        return [(r.grade, r.text) for r in check_all(config, None) if r.subject == "opcua"]

    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        grade, text = checked(port=port)[-1]
        assert (grade, "already in use" in text) == ("FAIL", True)
    who, where = checked(port=port, **secured)
    assert "User scada can read it" in who[1]
    assert where == ("ok", f"It can listen on opc.tcp://127.0.0.1:{port}.")


def test_the_server_adds_less_than_45_mb():
    code = """
import asyncio, re, pathlib, hi_edge.config.opcua as config
def peak_kb():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
before = peak_kb()
from hi_edge.opcua.endpoint import make_endpoint
asyncio.run(make_endpoint(config.OpcUa(port=4840), "box", None))
print(peak_kb() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 45_000


def test_the_guide_names_every_variable():
    named = (*variables.OF_A_POINT, *variables.OF_THE_NODE)
    assert [each.name for each in named if f"{each.name}`" not in GUIDE] == []


def test_what_an_editor_adds_is_no_part_of_the_password(tmp_path, secured):
    typed = tmp_path / "password"
    typed.write_bytes("\ufeffgrüne pumpe 7 \r\n\r\n".encode())
    assert read_login(OpcUa(port=4840, **secured | {"password_file": typed})).admits(
        "scada", "grüne pumpe 7"
    )
