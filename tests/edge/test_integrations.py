import json
import re
import shutil
import subprocess
import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from jinja2 import StrictUndefined, Template
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from hi_daq.errors import CardLostError
from hi_edge.commands import Command
from hi_edge.control.client import send
from hi_edge.messages import EPISODE_KINDS, Alarm, Reading, Standing, Status, utc
from hi_edge.mqtt.home_assistant import discovery
from hi_edge.web import health_check
from hi_edge.web.endpoints import endpoints
from hi_edge.web.metrics import NodeMetrics
from hi_edge.web.server import Page
from tests.broker import Mosquitto, Subscriber, free_port, wait_until
from tests.contract import INTEGRATIONS
from tests.rig import WORN
from tests.running import running, settings

NAME = '"} 1 \\n {{ x }} ü'


def fetch(url, **options):
    try:
        answer = build_opener(ProxyHandler({})).open(Request(url, **options))
    except HTTPError as error:
        answer = error
    with answer:
        return answer.status, answer.read().decode()


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


@contextmanager
def serving(folder, *, reopen=None, **web):
    config = settings(folder, web={"port": 0} | web)
    with (
        running(config, reopen=reopen) as box,
        closing(Page(config, folder, endpoints(box.daemon))) as page,
    ):
        yield box, page.url


def health(url):
    code, text = fetch(f"{url}health")
    return code, json.loads(text)["health"], " ".join(json.loads(text)["problems"])


def samples(url):
    families = text_string_to_metric_families(fetch(f"{url}metrics")[1])
    return {
        (each.name.removeprefix("hi_edge_"), *(v for k, v in each.labels.items() if k != "node")): (
            each.value
        )
        for family in families
        for each in family.samples
    }


def test_promtool_accepts_the_metrics_and_they_follow_the_bearing(tmp_path):
    with serving(tmp_path) as (box, url):
        box.feed(2)
        assert samples(url)["state", "ch1", "learning"] == 1
        assert ("health_index", "ch1") not in samples(url)
        box.feed(25)
        box.feed(10, WORN)
        send(tmp_path, "ch1", Command(action="name", group=1, name=NAME), "cli")
        last = box.feed(4, WORN)
        wait_until(lambda: samples(url).get(("standing_episodes", "known_fault", "ch1")))
        now, (_, text) = samples(url), fetch(f"{url}metrics")
        assert health(url) == (200, "ok", "")
    assert now["health_index", "ch1"] == last.hi < 0.5
    assert now["measurements_total", "ch1"] == 41
    assert now["kurtosis", "ch1"] == last.kurtosis > 4
    assert ("velocity_meters_per_second", "ch1") not in now
    assert now["alarm_level", "ch1"] == {"warning": 1, "danger": 2}[box.told("alarm")[-1].level]
    assert now["verdict_info", "", NAME, "ch1"] == 1
    rules = INTEGRATIONS / "prometheus" / "alerts.yml"
    subprocess.run([tool("promtool"), "check", "metrics"], input=text, text=True, check=True)
    subprocess.run([tool("promtool"), "check", "rules", rules], check=True)
    assert all(f"\n{name}{{" in text for name in re.findall(r"hi_edge_\w+", rules.read_text()))


def test_the_trade_s_numbers_reach_prometheus_and_home_assistant_in_their_units(tmp_path):
    numbers = {"velocity_mm_s": 7.5, "zone": "D", "peak_g": 1.5, "crest": 4.0, "kurtosis": 3.5}
    numbers |= {"ultrasound_db": 31.0, "ultrasound_unit": "dBuV"}
    reading = Reading(time=utc(0), point="a", measurement=0, state="running", level_db=0, **numbers)
    node = health_check.HealthCheck(lambda: Status(time=utc(0), online=True, points=("a",)))
    node.hear(reading)
    text = generate_latest(NodeMetrics("box", node.check())).decode()
    subprocess.run([tool("promtool"), "check", "metrics"], input=text, text=True, check=True)
    for line in (
        'velocity_meters_per_second{node="box",point="a"} 0.0075',
        'zone{node="box",point="a",zone="D"} 1.0',
        'ultrasound_decibels{node="box",point="a",unit="dBuV"} 31.0',
    ):
        assert f"hi_edge_{line}" in text

    announced = discovery(settings(tmp_path, mqtt={"home_assistant": True}), [])[1]
    entities = json.loads(announced.payload)["components"]

    def shown(payload):
        return [
            Template(each["value_template"], undefined=StrictUndefined).render(value_json=payload)
            + each.get("unit_of_measurement", "")
            for each in map(entities.get, ("velocity", "zone", "peak", "crest", "ultrasound"))
        ]

    assert shown(numbers) == ["7.5mm/s", "D", "1.5g", "4.0", "31.0dB"]
    assert all(each.startswith("None") for each in shown({}))


def test_the_alert_rules_tell_the_machine_from_its_bearing(tmp_path):
    cases = [
        (0, [], 0, []),
        (1, ["defect"], 0, ["BearingWarning"]),
        (2, ["defect", "severe_fault"], 0, ["BearingInDanger"]),
        (1, ["vibration"], 0, ["MachineVibration"]),
        (2, ["vibration"], 0, ["MachineInDanger"]),
        (2, ["vibration", "defect"], 0, ["MachineInDanger", "BearingWarning"]),
        (2, ["vibration", "severe_fault"], 0, ["MachineVibration", "BearingInDanger"]),
        (2, ["vibration", "defect"], 1, []),
    ]
    tests = []
    for level, kinds, muted, alerts in cases:
        series = {'alarm_level{point="a"}': level, 'alarm_muted{point="a"}': muted}
        series |= {f'standing_episodes{{point="a",kind="{k}"}}': k in kinds for k in EPISODE_KINDS}
        given = [{"series": f"hi_edge_{k}", "values": str(int(v))} for k, v in series.items()]
        firing = [{"labels": f'{{alertname="{name}",point="a"}}', "value": 1} for name in alerts]
        asked = {"expr": "sum without(alertstate, severity) (ALERTS)", "exp_samples": firing}
        tests.append({"interval": "1m", "input_series": given, "promql_expr_test": [asked]})
    rules = [str(INTEGRATIONS / "prometheus" / "alerts.yml")]
    (tmp_path / "tests.yml").write_text(json.dumps({"rule_files": rules, "tests": tests}))
    subprocess.run([tool("promtool"), "test", "rules", tmp_path / "tests.yml"], check=True)


def test_a_loop_that_has_silently_stopped_is_down_and_shows_no_stale_index(tmp_path, monkeypatch):
    now, stuck, freed = [0], threading.Event(), threading.Event()
    monkeypatch.setattr(health_check, "monotonic", lambda: now[0])
    with serving(tmp_path) as (box, url):
        box.feed(25)
        box.daemon.observers.append(lambda _: stuck.set() or freed.wait())
        box.card.play(3)
        try:
            assert stuck.wait(90)
            assert health(url) == (200, "ok", "")
            now[0] = 60
            assert health(url) == (503, "down", "ch1 has had no reading for 1m.")
            assert samples(url)["analysing",] == 0
            assert ("health_index", "ch1") not in samples(url)
        finally:
            freed.set()
        wait_until(lambda: health(url) == (200, "ok", ""))


def test_a_lost_card_is_down(tmp_path):
    def reopen():
        raise CardLostError("The card is unplugged.")

    with serving(tmp_path, reopen=reopen) as (box, url):
        box.feed(1)
        box.card.put(CardLostError("The card is unplugged."))
        box.problem("unplugged")
        code, word, problems = health(url)
    assert (code, word) == (503, "down")
    assert "unplugged" in problems


@pytest.mark.parametrize(
    ("states", "after_s", "problems", "expected"),
    [
        ([], 600, (), "ok"),
        ([], 1300, (), "down"),
        (["running", "stopped"], 1100, (), "ok"),
        (["running", "running"], 0, ("The broker cannot be reached.",), "degraded"),
        (["running", "sensor_fault"], 0, (), "degraded"),
        (["sensor_fault", "sensor_fault"], 0, (), "down"),
    ],
)
def test_health_allows_for_bursts_and_grades_what_is_wrong(
    monkeypatch, states, after_s, problems, expected
):
    fields = {"points": ("a", "b"), "period_s": 600, "capturing": True, "problems": problems}
    monkeypatch.setattr(health_check, "monotonic", lambda: 0)
    node = health_check.HealthCheck(lambda: Status(time=utc(0), online=True, **fields))
    for point, state in zip("ab", states, strict=False):
        node.hear(Reading(time=utc(0), point=point, measurement=0, state=state, level_db=0))
    monkeypatch.setattr(health_check, "monotonic", lambda: after_s)
    assert node.check().health == expected


def test_a_speed_fault_degrades_the_health_and_stops_no_analysis():
    node = health_check.HealthCheck(
        lambda: Status(time=utc(0), online=True, points=("a",), capturing=True)
    )
    fault = Standing(kind="speed_fault", episode="a-1", since=utc(0), summary="No pulses.")
    node.hear(Alarm(time=utc(0), point="a", measurement=0, level="warning", standing=[fault]))
    assert node.check().health == "degraded"
    assert node.check().problems == ["a has a speed fault. No pulses."]


def test_the_pages_secret_guards_the_endpoints(tmp_path):
    (tmp_path / "secret").write_text(secret := "0123456789abcdef")
    with serving(tmp_path / "state", secret_file=tmp_path / "secret") as (_, url):
        for path in ("health", "metrics"):
            assert fetch(url + path)[0] == 401
            assert fetch(url + path, headers={"Authorization": f"Bearer {secret}"})[0] == 200


def test_home_assistant_is_told_on_each_connection_and_its_templates_read_our_payloads(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        with running(settings(tmp_path / "state", broker, mqtt={"home_assistant": True})) as box:
            heard.wait_for("config", count=2)
            broker.stop()
            broker.start()
            devices = heard.wait_for("config", count=4)[-2:]
            box.feed(25)
            last = box.feed(10, replace(WORN, strength=1))
            heard.wait_for("hi", measurement=last.measurement)
            latest = {message.topic: message.payload for message in list(heard.messages)}
        assert heard.wait_for("status", online=False)

    def shown(entity, topic, template):
        payload = latest[entity[topic]]
        return Template(entity[template], undefined=StrictUndefined).render(value_json=payload)

    entities = {key: each for device in devices for key, each in device["components"].items()}
    states = {key: shown(each, "state_topic", "value_template") for key, each in entities.items()}
    level = latest["hi-edge/box/ch1/alarm"]["level"]
    expected = {"hi": str(last.hi), "alarm": level, "attention": "ON", "online": "ON"}
    assert states.items() >= expected.items()
    [wear], [novel] = (box.told("event", kind=kind) for kind in ("initial_fault", "novel_fault"))
    assert states["finding"] == wear.summary
    alarm = latest["hi-edge/box/ch1/alarm"]
    alarm["standing"] = [each for each in alarm["standing"] if each["kind"] == "novel_fault"]
    assert shown(entities["finding"], "state_topic", "value_template") == novel.summary
    alarm["standing"].insert(0, {"kind": "speed_fault", "summary": "No pulses."})
    told = shown(entities["finding"], "state_topic", "value_template")
    assert told == f"{novel.summary} No pulses."
    alarm["standing"] = []
    assert shown(entities["finding"], "state_topic", "value_template") == "No alarm"
    assert shown(entities["hi"], "availability_topic", "availability_template") == "online"
    assert devices[1]["device"]["via_device"] in devices[0]["device"]["identifiers"]


def test_home_assistant_gets_a_speed_only_where_the_machine_has_one(tmp_path):
    def entities(**machine):
        fields = {"mqtt": {"home_assistant": True}, "machine": [{"name": "pump"} | machine]}
        return json.loads(discovery(settings(tmp_path, **fields), [])[1].payload)["components"]

    assert "speed" not in entities()
    template = Template(entities(rpm="600-1500")["speed"]["value_template"])
    assert template.render(value_json={"rpm": 1480.5}) == "1480.5"


def test_discovery_is_asked_for_keeps_like_names_apart_and_withdraws_old_points(tmp_path):
    def topics(node, **mqtt):
        messages = discovery(settings(tmp_path, node=node, mqtt=mqtt), ["ch1", "gone"])
        assert all(each.retain for each in messages)
        return {each.topic: bool(each.payload) for each in messages}

    assert topics("a") == {}
    announced = [topics(node, home_assistant=True) for node in ("a b", "a.b", "aüb", "a_b")]
    assert all(list(each.values()) == [True, True, False] for each in announced)
    every = {topic for each in announced for topic in each}
    assert len(every) == 12
    assert all(re.fullmatch(r"homeassistant/device/[\w-]+/config", t, re.ASCII) for t in every)


@contextmanager
def node_red(folder, broker):
    """Run the flow, pointed at that broker and with a shorter wait for a silent node."""
    flow = {n["id"]: n for n in json.loads((INTEGRATIONS / "node-red/flow.json").read_text())}
    flow["hi-edge-broker"] |= {"broker": "127.0.0.1", "port": broker.open_port}
    flow["hi-edge-silence"] |= {"duration": "1"}
    folder.mkdir(exist_ok=True)
    (folder / "flows.json").write_text(json.dumps(list(flow.values())))
    port, log = free_port(), folder / "log"
    options = {"uiHost": "127.0.0.1", "uiPort": port, "telemetry": {"enabled": False}}
    (folder / "settings.js").write_text(f"module.exports = {json.dumps(options)}")
    command = [tool("node-red"), "--userDir", folder, folder / "flows.json"]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            wait_until(lambda: "Connected to broker" in log.read_text(), "Node-RED")
            yield log.read_text, f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
    assert "[error]" not in log.read_text()


def test_node_red_tells_of_a_fault_once_and_misses_none_while_it_restarts(tmp_path):
    def event(point, number, summary, **fields):
        own = {"id": str(number), "episode": f"{point}-9{number}", "summary": summary}
        heard.publish(f"hi-edge/box/{point}/event", wear | own | fields)

    def alarm(point, summary, **fields):
        standing = [{"kind": "defect", "episode": f"{point}-1", "summary": summary}]
        heard.publish(f"hi-edge/box/{point}/alarm", {"standing": standing} | fields, retain=True)

    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard:
        config = settings(tmp_path / "state", broker, mqtt={"allow_commands": True})
        alarm("old", "Before the flow.")
        alarm("seen", "Not news.", acknowledged=True)
        alarm("muted", "After the mute.", muted_until="2030-01-01T00:00:00Z")
        with node_red(tmp_path / "node-red", broker) as (log, url):
            with running(config) as box:
                wait_until(lambda: "box: The node is silent." in log(), "the silence")
                heard.publish("hi-edge/box/status", {"online": True})
                wait_until(lambda: "box: The node is monitoring again." in log(), "its end")
                assert "box old: Still standing: Before the flow." in log()
                assert "After the mute." not in log()
                alarm("muted", "After the mute.")
                box.feed(25)
                box.feed(10, WORN)
                [wear] = heard.wait_for("event", kind="initial_fault", phase="raised")
                [novel] = heard.wait_for("event", kind="novel_fault", phase="raised")
                heard.publish("hi-edge/box/ch1/event", wear)
                event("ch2", 0, "No pulses.", kind="speed_fault")
                event("ch2", 1, "It shakes.", kind="vibration")
                event("ch2", 2, novel["summary"], kind="novel_fault")
                event("ch1", 3, "After it.", phase="updated", episode=wear["episode"])
                wait_until(lambda: "box ch1: After it." in log(), "the notice")
                assert log().count(wear["summary"]) == 1
                assert re.findall(r"box (ch\d): .*A lasting pattern", log()) == ["ch2"]
                assert "box ch2: No pulses." in log()
                assert "box ch2: It shakes." in log()
                assert "box muted: Still standing: After the mute." in log()
                assert "Not news." not in log()
                assert fetch(f"{url}/inject/hi-edge-button", method="POST")[0] == 200
                box.wait_for("alarm", acknowledged=True)
                wait_until(lambda: "[debug:Reply] The alarm was acknowledged." in log(), "a reply")
            wait_until(lambda: "box: The node is offline." in log(), "the last status")
        event("ch3", 4, "While it was away.")
        heard.wait_for("ch3/event")
        with node_red(tmp_path / "node-red", broker) as (log, url):
            wait_until(lambda: "box ch3: While it was away." in log(), "the missed fault")
            wait_until(lambda: "box: The node is offline." in log(), "the retained status")
            with running(config):
                wait_until(lambda: "box: The node is monitoring again." in log(), "the start")
            assert "box ch1:" not in log()


def test_the_advice_on_home_assistants_recorder_names_only_our_entities(tmp_path):
    manual = (INTEGRATIONS.parent / "docs/integrations.md").read_text()
    point = [{"name": "drive-end", "channel": 1}]
    config = settings(tmp_path, node="mill", point=point, mqtt={"home_assistant": True})
    device = json.loads(discovery(config, [])[1].payload)
    ours = {
        re.sub(r"\W", "_", f"{device['device']['name']} {each['name']}".lower())
        for each in device["components"].values()
    }
    named = set(re.findall(r"\bsensor\.([\w*?]+)", manual))
    assert len(named) == 4
    assert named <= ours
