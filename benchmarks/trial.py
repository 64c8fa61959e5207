"""The daemon of the fault run, and the things that can go wrong around it."""

import json
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from benchmarks.receivers import Receivers
from hi_edge.store import journal
from hi_edge.store.folder import StoreError, connect
from tests.broker import Mosquitto, Subscriber, wait_until

RATE_HZ = 25_600
YEAR_S = 365 * 86400


class Trial:
    """A daemon, its broker, and the things that can go wrong with them."""

    def __init__(
        self, work: Path, broker: Mosquitto, heard: Subscriber, others: Receivers, seed: int
    ) -> None:
        self.others = others
        self.work, self.broker, self.heard = work, broker, heard
        self.state = work / "disk" / "state"
        self.random = random.Random(seed)
        self.kills = 0
        self.set_clock(0)
        settings = "mqtt.keepalive = 1\nalarms.clear_after = 3\nweb.enabled = false\n"
        (work / "config.toml").write_text(settings + others.config(keepalive_s=1))

    def start(self, *more: str) -> None:
        options = f"--device sim --rate {RATE_HZ} --measure 0.1s --run-in 0 --learn 2s --node box"
        command = [sys.executable, "-m", "benchmarks.faults", "daemon", self.work, "run"]
        command += [*options.split(), "--channel", "1", "--channel", "2", *more]
        command += ["--config", self.work / "config.toml", "--state-dir", self.state]
        with (self.work / "log").open("a") as log:
            self.daemon = subprocess.Popen([*command, "--mqtt", self.broker.url], stderr=log)

    def kill(self) -> None:
        """One kill in five comes while the daemon starts; the others while it works."""
        if self.random.random() < 0.8:
            self.progress(1)
        time.sleep(self.random.uniform(0, 1))
        self.daemon.kill()
        assert self.daemon.wait() == -signal.SIGKILL, self.log()
        self.kills += 1
        self.start()

    def log(self) -> str:
        return (self.work / "log").read_text()

    def query(self, sql: str) -> list[tuple]:
        assert self.daemon.poll() in (None, 0), self.log()
        with suppress(StoreError), closing(connect(self.state)) as db:
            return db.execute(sql).fetchall()
        return []

    def progress(self, count: int = 5) -> None:
        """Wait until that many more measurements are stored."""
        for _ in range(count):
            last = self.last_measurement()
            wait_until(lambda last=last: self.last_measurement() > last, "measurements")

    def last_measurement(self) -> int:
        recent = [each.measurement for line in journal.read(self.state) for each in line.readings]
        stored = self.query("SELECT measurement FROM readings ORDER BY seq DESC LIMIT 1")
        return max([-1, *recent, *(number for (number,) in stored)])

    def problem(self, words: str) -> None:
        """Wait until the stored status tells of a problem."""
        sql = "SELECT payload FROM latest WHERE leaf = 'status'"
        wait_until(lambda: words in str(self.query(sql)), words)

    def others_go_on(self, away: str) -> None:
        """Break the second sensor and mend it. Every receiver but the one `away` must show both."""
        sql = "SELECT payload FROM latest WHERE point = 'ch2' AND leaf = 'alarm'"
        self.progress(1)
        for change, level in ((Path.touch, "warning"), (Path.unlink, "none")):
            change(self.work / "flat")
            wait_until(lambda level=level: f'"level":"{level}"' in str(self.query(sql)), level)
            alarm = json.loads(self.query(sql)[0][0])
            if away != "mqtt":
                self.heard.wait_for("alarm", id=alarm["id"])
            self.others.wait_for(alarm, but=away)

    def set_clock(self, offset_s: float) -> None:
        (self.work / "next").write_text(str(offset_s))
        (self.work / "next").replace(self.work / "clock")

    @contextmanager
    def broker_down(self):
        self.broker.stop()
        self.problem(f"{self.broker.port}")
        self.others_go_on("mqtt")
        yield
        self.broker.start()

    @contextmanager
    def broker_frozen(self):
        self.broker.freeze()
        self.problem("does not answer")
        self.others_go_on("mqtt")
        yield
        self.broker.thaw()

    def scada_down(self):
        return self._away("sparkplug", self.others.scada.stop, self.others.scada.start)

    def scada_frozen(self):
        return self._away("sparkplug", self.others.scada.freeze, self.others.scada.thaw)

    def mail_down(self):
        return self._away("mail", self.others.mail.stop, self.others.mail.start)

    def hook_hanging(self):
        return self._away("hook", self.others.hook.answering.clear, self.others.hook.answering.set)

    @contextmanager
    def _away(self, name: str, leave, come_back):
        leave()
        self.others_go_on(name)
        yield
        come_back()

    @contextmanager
    def broker_refusing(self):
        self.broker.deny(self.random.choice(["hi-edge/#", "hi-edge/box/ch1/#"]))
        self.problem("refuses hi-edge")
        yield
        self.broker.deny()

    @contextmanager
    def clock_forward(self):
        self.set_clock(YEAR_S)
        yield

    @contextmanager
    def clock_back(self):
        self.set_clock(-YEAR_S)
        yield

    @contextmanager
    def writes_failing(self):
        self.progress(1)
        limit = resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, (0, limit[1]))
        start = len(self.heard.messages)
        wait_until(lambda: "Cannot use the store" in str(self.heard.messages[start:]), "a status")
        resource.prlimit(self.daemon.pid, resource.RLIMIT_FSIZE, limit)
        yield

    @contextmanager
    def disk_full(self):
        filler = self.work / "disk" / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(65536))
        self.problem("disk is nearly full")
        yield
        filler.unlink()
