import re
import signal
import subprocess
from urllib.request import urlopen

from tests.commands import BIN, run


def test_each_fault_is_raised_at_its_own_point_and_the_healthy_bearing_raises_nothing(tmp_path):
    shown = run("hi-edge", "demo", cwd=tmp_path).stdout
    his = [float(hi) for hi in re.findall(r"HI (\d\.\d\d)", shown)]
    assert his[0] >= 0.9
    assert his[-1] <= 0.1
    raised = set(re.findall(r"(\S+)  #\d+  (\w+) raised", shown))
    kinds = ("initial_fault", "novel_fault", "defect", "severe_fault")
    others = {("blower", "vibration"), ("motor", "initial_fault"), ("motor", "novel_fault")}
    assert raised == {("drive-end", kind) for kind in kinds} | others
    assert "outer race" in shown
    assert re.search("blower.*zone C. The likely cause is imbalance", shown)
    assert re.search("motor.*Lubricate the bearing first", shown)
    assert not any(tmp_path.iterdir())


def test_the_page_is_at_the_printed_address_until_ctrl_c():
    command = [BIN / "hi-edge", "demo", "--stay"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = next(line.split()[-1] for line in demo.stdout if "The page is at" in line)
            with urlopen(url) as page:
                assert b"<html" in page.read()
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 0
