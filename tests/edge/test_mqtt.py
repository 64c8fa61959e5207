import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from hi_edge.config.broker import Mqtt
from hi_edge.config.refusals import explain
from hi_edge.errors import EdgeError
from hi_edge.messages import Status, utc
from hi_edge.mqtt import connection
from hi_edge.mqtt.connection import BrokerError, Connection
from hi_edge.mqtt.publisher import Publisher
from tests.broker import Mosquitto, Subscriber, certificate, free_port, wait_until


def status(backlog=0, **fields):
    return Status(time=utc(0), online=True, backlog=backlog, **fields)


def publish(settings, payloads):
    with Publisher(settings, "box") as publisher:
        for payload in payloads:
            publisher.publish(payload)


@pytest.mark.parametrize("protocol", ["auto", "3.1.1"])
def test_every_message_arrives_in_order(tmp_path, protocol):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        publish(Mqtt(url=broker.url, protocol=protocol), map(status, range(500)))
        arrived = heard.wait_for("hi-edge/box/status", count=500)
    assert [each["backlog"] for each in arrived] == list(range(500))


def test_an_absent_broker_is_named():
    port = free_port()
    with pytest.raises(BrokerError, match=f"127.0.0.1:{port} cannot be reached"):
        Publisher(Mqtt(url=f"mqtt://127.0.0.1:{port}"), "box")


def test_a_frozen_broker_is_given_up(tmp_path, monkeypatch):
    with Mosquitto(tmp_path) as broker:
        publisher = Publisher(Mqtt(url=broker.url, keepalive=1), "box")
        broker.freeze()
        with pytest.raises(EdgeError, match=r"1 of 1 messages .* does not answer"), publisher:
            publisher.publish(status())
        monkeypatch.setattr(connection, "TIMEOUT_S", 0.3)
        with pytest.raises(BrokerError, match="does not answer"):
            Connection(Mqtt(url=broker.url))


def test_a_broker_that_freezes_while_nothing_is_sent_is_called_silent(tmp_path):
    with Mosquitto(tmp_path) as broker:
        link = Connection(Mqtt(url=broker.url, keepalive=1))
        broker.freeze()
        with pytest.raises(BrokerError, match="does not answer"):
            wait_until(lambda: link.poll(0.1))


def test_a_refusal_by_acl_is_not_taken_for_delivery(tmp_path):
    with Mosquitto(tmp_path) as broker:
        broker.deny("hi-edge/#")
        with pytest.raises(EdgeError, match=r"3 of 3 messages .* refuses hi-edge/box/status.*ACL"):
            publish(Mqtt(url=broker.url), map(status, range(3)))


def test_an_oversize_message_is_not_sent(tmp_path):
    with (
        Mosquitto(tmp_path, lines=["max_packet_size 600"]) as broker,
        pytest.raises(EdgeError, match="packets of 600 bytes"),
    ):
        publish(Mqtt(url=broker.url), [status(version="1" * 600)])


def test_the_password_comes_from_a_file_or_a_credential(tmp_path, monkeypatch):
    file = tmp_path / "mqtt-password"
    with Mosquitto(tmp_path, login=("box", "s3cret word")) as broker, Subscriber(broker) as heard:
        file.write_bytes(b"\xef\xbb\xbfs3cret word\r\n")
        publish(Mqtt(url=broker.url, username="box", password_file=file), [status()])
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
        publish(Mqtt(url=broker.url, username="box"), [status()])
        heard.wait_for("status", count=2)
        file.write_text("s3cret slip")
        with pytest.raises(BrokerError, match="refused the connection") as refusal:
            Connection(Mqtt(url=broker.url, username="box"))
    assert "s3cret" not in str(refusal.value)


def test_tls_verifies_both_sides(tmp_path):
    stranger, _ = certificate(tmp_path, "stranger")
    with (
        Mosquitto(tmp_path, tls=True, client_certificate=True) as broker,
        Subscriber(broker) as heard,
    ):
        good = {key: getattr(broker, key) for key in ("url", "ca_file", "cert_file", "key_file")}
        publish(Mqtt(**good), [status()])
        heard.wait_for("status")
        for change, cause in [
            ({"ca_file": None}, "TLS handshake"),
            ({"ca_file": stranger}, "TLS handshake"),
            ({"url": f"mqtts://127.0.0.1:{broker.port}"}, "mismatch"),
            ({"cert_file": None}, "cert_file|cannot be reached"),
            ({"cert_file": stranger}, "matching pair"),
            ({"ca_file": tmp_path / "absent"}, "Cannot use the ca_file"),
        ]:
            with pytest.raises(EdgeError, match=cause):
                Connection(Mqtt(**good | change))


def test_a_password_in_the_url_is_refused_and_not_repeated():
    with pytest.raises(ValidationError) as refusal:
        Mqtt(url="mqtt://box:s3cret@localhost")
    assert "password_file" in explain(refusal.value)
    assert "s3cret" not in explain(refusal.value)


@given(st.sampled_from(["", "mqtt://", "mqtts://"]), st.text("ab.:/[]@?#019 é", max_size=12))
def test_a_url_gives_an_address_or_is_refused(scheme, rest):
    try:
        address = Mqtt(url=scheme + rest).address
    except ValidationError:
        return
    assert address.host
    assert 0 < address.port < 2**16
    assert address.tls == (scheme == "mqtts://")
