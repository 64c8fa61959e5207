"""Trying out the brokers as the daemon uses them, and without disturbing one that runs."""

import secrets
import time
from collections.abc import Iterator

from hi_edge.checks.result import CheckResult
from hi_edge.config.overrides import require_broker
from hi_edge.config.settings import Config
from hi_edge.dispatch.classes import load
from hi_edge.errors import EdgeError
from hi_edge.messages import TOPIC_ROOT
from hi_edge.mqtt.connection import Connection, Message
from hi_edge.mqtt.namesakes import client_id, daemon_status
from hi_edge.mqtt.subscriptions import PARSERS, subscriptions, unreadable
from hi_edge.store.folder import daemon_folder, is_running, node_name

_REPORTS_S = 3.0


def check_broker(config: Config) -> Iterator[CheckResult]:
    require_broker(config)
    if config.mqtt.url is None:
        yield CheckResult(
            "note", "broker", "None is set, so no JSON is sent. Set url under [mqtt]."
        )
        return
    node, daemon = node_name(config), _daemon(config)
    root = f"{TOPIC_ROOT}/{node}"
    # A topic of its own, so that no subscriber takes this for a reading or a status. A retained
    # message that is empty needs the same rights as any, and leaves nothing behind.
    retained = Message(f"{root}/check", b"", retain=True)
    own_id = f"{client_id(node)}-{secrets.token_hex(3)}" if daemon else client_id(node)
    with Connection(config.mqtt, own_id, will=retained) as broker:
        broker.publish(Message(retained.topic, b"{}"))
        broker.publish(retained)
        broker.flush()
        if refusals := [each.refusal for each in broker.receipts if each.refusal]:
            raise EdgeError(refusals[0])
        if refused := broker.subscribe(*subscriptions(config)):
            fix = "Check its ACL." if broker.limits.wildcards else "It must allow wildcards."
            raise EdgeError(f"{broker.name} will not send {', '.join(refused)}. {fix}")
        reports = list(_check_reports(config, broker))
    yield CheckResult("ok", "broker", f"{broker.name} takes messages under {root}/.")
    for drawback in broker.limits.drawbacks(broker.name):
        yield CheckResult("note", "broker", drawback)
    if broker.protocol != "5":
        yield CheckResult("note", "broker", "MQTT 3.1.1 hides a refusal. Subscribe, to be sure.")
    if daemon == "elsewhere":
        text = f"A daemon named {node} is online. Unless it is this one, choose another node name."
        yield CheckResult("note", "broker", text)
    yield from reports


def check_sparkplug(config: Config) -> Iterator[CheckResult]:
    if not config.sparkplug.group:
        return
    load("sparkplug")
    from hi_edge.sparkplug.check import try_session

    session = try_session(config)
    yield CheckResult(
        "ok", "sparkplug", f"{session.link.name} takes the login, and sends commands."
    )
    text = f"Nothing is sent to {session.topic('+')}, so only `run` shows an ACL that refuses it."
    yield CheckResult("note", "sparkplug", text)
    if (host := config.sparkplug.primary_host) and session.host_online:
        yield CheckResult("ok", "sparkplug", f"The primary host {host} is online.")
    elif host:
        text = f"The primary host {host} is not online, and nothing is sent until it is."
        yield CheckResult(
            "note", "sparkplug", f"{text} Check its id, and that it speaks Sparkplug 3.0."
        )


def _daemon(config: Config) -> str | None:
    """Where one of this name runs, if any is known to. Its client id would throw it out."""
    if is_running(daemon_folder(config)):
        return "here"
    status = daemon_status(config.mqtt, node_name(config)) if config.mqtt.url else None
    return "elsewhere" if status and status.online else None


def _check_reports(config: Config, broker: Connection) -> Iterator[CheckResult]:
    heard: dict[str, bytes] = {}
    deadline = time.monotonic() + _REPORTS_S
    while set(config.report_topics) - set(heard) and time.monotonic() < deadline:
        heard |= {each.topic: each.payload for each in broker.poll(0.1) if each.payload}
    for machine in config.machine:
        for key, topic in machine.topics.items():
            if topic not in heard:
                text = (
                    f"Nothing came on {topic} in {_REPORTS_S:g}s, so the machine's points would be "
                    f"judged without its {key}. Check the topic, and have its sender retain it."
                )
                yield CheckResult("note", machine.name, text)
            elif (value := PARSERS[key](heard[topic])) is None:
                yield CheckResult("FAIL", machine.name, unreadable(key, topic))
            else:
                yield CheckResult("ok", machine.name, f"{topic} gives the {key} {value}.")
