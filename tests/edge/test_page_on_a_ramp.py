"""The real command on a ramping drive with a tachometer, as a broker and a browser see it."""

import re
import subprocess
from datetime import datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from hi_daq.drive import Ramp
from tests.broker import Mosquitto, Subscriber
from tests.commands import BIN, run
from tests.served import PHONE, tab, tip, trace

DRIVE = ["--device", "sim:outer_race,ramp", "--tach", "4", "--bearing", "6205", "--rate", "25600"]


def test_a_ramping_drive_is_followed_diagnosed_and_plotted(tmp_path):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as heard, tab(**PHONE) as page:
        command = [BIN / "hi-edge", "run", *DRIVE, "--state-dir", tmp_path, "--mqtt", broker.url]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                url = next(line.split()[-1] for line in daemon.stderr if "The page is at" in line)
                heard.wait_for("ch1/event", kind="defect")
                heard.wait_for("ch3/hi", count=8)
                page.goto(f"{url}#/ch1")
                speed, spectrum = trace(page, "trends", "rpm"), trace(page, "envelope", -1)
                expect(page.locator("#tiles")).to_contain_text("From the tachometer")
                expect(page.locator("#trends")).to_contain_text("Speed, rpm")
                expect(page.locator("#envelope .x-axis .title")).to_contain_text("Order")
                expect(page.locator("#envelope .legend")).to_contain_text("Shaft 1×")
                assert re.fullmatch(
                    r"Outer race 3\.5\d×: found", trace(page, "envelope", 0)["name"]
                )
                expect(tip(page, "envelope", ".mark.warning", 0, 0.02)).to_contain_text(" Hz")
                assert page.evaluate("document.documentElement.scrollWidth <= screen.width")
                metrics = page.request.get(f"{url}metrics").text()
                healthy = page.request.get(f"{url}api/signal/ch2/latest").json()
            finally:
                daemon.terminate()
                daemon.communicate()

    assert heard.payloads("status")[0]["points"] == ["ch1", "ch2", "ch3"]
    assert heard.payloads("ch4/hi") == []
    events = heard.payloads("event")
    assert {(e["point"], e["defect"]) for e in events if e["kind"] == "defect"} == {
        ("ch1", "outer_race")
    }
    assert {event["point"] for event in events} == {"ch1"}

    readings = heard.payloads("ch1/hi")
    times = np.array([datetime.fromisoformat(each["time"]).timestamp() for each in readings])
    rpms = [each["rpm"] for each in readings]
    assert rpms == pytest.approx(Ramp().rpm(times - times[0] + 0.5), rel=0.01)
    assert {(each["rpm_source"], each["tach_fault"]) for each in readings} == {("tachometer", None)}

    assert speed["y"][:8] == pytest.approx(rpms[:8], abs=0.1)
    assert round(spectrum["x"][np.argmax(spectrum["y"])] / 3.585, 1) in (1, 2, 3)
    assert not any(line["found"] for line in healthy["envelope"]["lines"])
    assert re.search(r'speed_info\{.*point="ch1",source="tachometer"', metrics)
    assert "(tachometer)" in run("hi-edge", "status", "--state-dir", tmp_path).stdout
