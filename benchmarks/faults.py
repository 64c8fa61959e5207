"""The fault run: does every committed message arrive, whatever happens to the daemon?

    python -m benchmarks.faults [--kills 100] [--seed 0]

`hi-edge run` has every output on, and a simulated bearing whose fault comes and goes. It is killed
at random moments, between which a broker is down, restarted, frozen or refusing, a recipient is
down or hangs, the clock jumps, and the disk fails. While one receiver is away, an alarm is raised
and cleared, and all the others must show it.

The state is on a small file system of its own, so that it can really fill. That needs Linux with
user namespaces; elsewhere, that one fault is left out.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.receivers import Receivers
from benchmarks.trial import RATE_HZ, Trial
from tests.broker import Mosquitto, Subscriber, wait_until

UNSHARE = ["unshare", "--map-root-user", "--mount"]


def run(work: Path, kills: int, seed: int, own_disk: bool) -> dict:
    names = ["broker_refusing", "clock_forward", "broker_frozen", "clock_back", "writes_failing"]
    names += ["disk_full"] * own_disk + ["broker_down"]
    names += ["scada_down", "mail_down", "scada_frozen", "hook_hanging"]
    with Mosquitto(work) as broker, Subscriber(broker) as heard, Receivers(work) as others:
        trial = Trial(work, broker, heard, others, seed)
        broker.stop()
        trial.start()
        try:
            trial.progress(25)
            broker.start()
            rounds = names * max(1, kills // 40)
            for number, name in enumerate(rounds):
                if number % 7 == 0:
                    (work / "worn").touch()
                elif number % 7 == 3:
                    (work / "worn").unlink()
                due = kills * (number + 1) // len(rounds)
                with getattr(trial, name)():
                    trial.progress()
                    while trial.kills < (trial.kills + due) // 2:
                        trial.kill()
                while trial.kills < due:
                    trial.kill()
                trial.progress(1)
                wait_until(lambda: trial.query("SELECT count(*) < 20 FROM outbox") == [(1,)])
            alarms = {each["id"]: each for each in heard.payloads("alarm")}
            figures = others.wait_for_all(heard.payloads("event"), list(alarms.values()))
            trial.daemon.terminate()
            assert trial.daemon.wait(60) == 0, trial.log()
        except BaseException:
            print(trial.log()[-5000:], file=sys.stderr)
            raise
        finally:
            trial.daemon.kill()
        heard.publish("end", "{}")
        heard.wait_for("end")
        return {"faults": Counter(rounds), "kills": trial.kills} | verify(trial) | figures


def verify(trial: Trial) -> dict:
    """Compare what was heard with what was committed."""
    assert "Traceback" not in trial.log(), trial.log()
    assert trial.query("PRAGMA integrity_check") == [("ok",)]
    for queue in ("outbox", "outbox_sparkplug", "outbox_notify"):
        assert trial.query(f"SELECT count(*) FROM {queue}") == [(0,)]
    first, topics = {}, defaultdict(list)
    sent = [each for each in trial.heard.messages if each.topic.endswith(("/hi", "/event"))]
    for message in sent:
        assert first.setdefault(message.payload["id"], message.payload) == message.payload
        if first[message.payload["id"]] is message.payload:
            topics[message.topic].append(message.payload)
    for point in ("ch1", "ch2"):
        kept = trial.query(f"SELECT measurement FROM readings WHERE point = '{point}' ORDER BY seq")
        numbers = [reading["measurement"] for reading in topics[f"hi-edge/box/{point}/hi"]]
        assert numbers == sorted(set(numbers)), "a number was used again, or is out of order"
        assert list(zip(numbers[-len(kept) :])) == kept, "a reading was not sent, or not stored"
        stored = trial.query(f"SELECT payload FROM events WHERE point = '{point}' ORDER BY seq")
        assert topics[f"hi-edge/box/{point}/event"] == [json.loads(each) for (each,) in stored]
    events = [payload for payload in first.values() if "episode" in payload]
    [(taken,)] = trial.query("SELECT sum(level_db_count) FROM rollups")
    assert len(first) - len(events) == taken, "a reading is missing"
    raised = Counter(event["episode"] for event in events if event["phase"] == "raised")
    assert max(raised.values()) == 1
    wear = [
        event["phase"]
        for event in topics["hi-edge/box/ch1/event"]
        if event["kind"] == "initial_fault" and event["phase"] != "updated"
    ]
    assert wear, "the fault was never raised"
    assert wear == (["raised", "cleared"] * len(wear))[: len(wear)], "an episode was raised twice"
    return {
        "readings": len(first) - len(events),
        "events": len(events),
        "wear_episodes": wear.count("raised"),
        "sent_again": len(sent) - len(first),
    }


def be_daemon(work: Path) -> None:
    """The real command, but with a wall clock and a bearing that files in `work` steer."""
    from hi_daq.simulator import Bearing, Simulator
    from hi_edge import cli
    from hi_edge.daemon import launch

    class Steered(Simulator):
        def blocks(self):
            for number, block in enumerate(super().blocks()):
                if (work / "worn").exists():
                    samples = block.samples.copy()
                    worn = Bearing("outer_race", 3)
                    samples[0] = worn.signal(RATE_HZ, block.duration_s, start_s=number / 20)
                    block = replace(block, samples=samples)
                if (work / "flat").exists():
                    block = replace(block, samples=block.samples * np.float32([[1], [0]]))
                yield block

    true_time = time.time
    time.time = lambda: true_time() + float((work / "clock").read_text())
    launch.open_card = lambda *_: Steered(rate_hz=RATE_HZ, channels=(1, 2))
    del sys.argv[1:3]
    cli.main()


def main() -> None:
    if sys.argv[1:2] == ["daemon"]:
        return be_daemon(Path(sys.argv[2]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--own-disk", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        disk = Path(folder, "disk")
        disk.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", disk]
        if args.own_disk:
            subprocess.run(mount, check=True)
        elif subprocess.run([*UNSHARE, *mount], capture_output=True).returncode == 0:
            again = [sys.executable, "-m", "benchmarks.faults", *sys.argv[1:], "--own-disk"]
            sys.exit(subprocess.run([*UNSHARE, *again]).returncode)
        try:
            print(json.dumps(run(Path(folder), args.kills, args.seed, args.own_disk)))
        finally:
            if args.own_disk:
                subprocess.run(["umount", "--lazy", disk], check=True)
    return None


if __name__ == "__main__":
    main()
