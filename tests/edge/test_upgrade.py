"""Further stores of format 1, each made by editing the rows of the one in `tests/fixtures/v1`.

Its point learned a healthy bearing at 1800 rpm as regime 0, and wear was raised at measurement 34.
"""

import base64
import json
import shutil
import sqlite3
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hi_daq.source import Block
from hi_edge.commands import Command
from hi_edge.config.alarms import Alarms
from hi_edge.config.overrides import configure
from hi_edge.judging.monitor import Monitor
from hi_edge.messages import FAULT_KINDS, Event
from hi_edge.store import records, writer
from hi_edge.store.folder import StoreError, connect
from hi_edge.store.schema import STORE_FILE
from hi_edge.store.writer import Store
from hi_inference.contrast import FEATURE_SET
from hi_inference.groups import fingerprint
from hi_inference.models import load_models
from hi_inference.signal import Signal
from tests.edge.test_stored_formats import holds
from tests.fixtures.make import SPALL
from tests.rig import GOOD, RATE_HZ, shipped
from tests.running import query

V1 = Path(__file__).parents[1] / "fixtures" / "v1"
POINT = "drive-end"
WRECK = replace(SPALL, strength=10)


def stored(array):
    data = np.asarray(array, "<f4")
    return {"shape": data.shape, "float32": base64.b64encode(data.tobytes()).decode()}


class OldStore:
    """Edit `fields`, then `start` the present version on them."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copy(V1 / STORE_FILE, folder)
        rows = query(folder, "SELECT value FROM states")
        self.fields = {key: field for (value,) in rows for key, field in json.loads(value).items()}
        self.config = configure(V1 / "config.toml")
        self.events, self.rate_hz, self._second = [], RATE_HZ, 1000
        self._first = deepcopy((self.fields["regimes"]["0"], self.fields["progress"]["0"]))

    def without_alarm(self):
        self.fields |= {"episodes": [], "pattern_db": None, "source": None, "groups": {}}
        self.fields["life"]["hi"] = 0.99
        self.fields["progress"]["0"]["trend"] = {"arrays": {}}

    def regime(self, number, bearing=GOOD, gain_db=0, *, rows=None, **fields):
        """Add one that was learned from a bearing or, with `rows`, is still being learned."""
        regime, progress = deepcopy(self._first)
        signals = [Signal(self._samples(bearing, gain_db), self.rate_hz) for _ in range(rows or 20)]
        bands_db = [fingerprint(signal) for signal in signals]
        levels_db = [signal.level_db for signal in signals]
        progress |= {"recent_db": levels_db[-11:], "trend": {"arrays": {}}}
        regime["normal"] |= {
            "level_db": float(np.median(levels_db)),
            "bands_db": stored(np.median(bands_db, axis=0)),
        }
        if rows:
            ceilings = base64.b64decode(regime["normal"]["baseline"]["centre"]["float32"])
            lesson = {
                "features": stored([np.frombuffer(ceilings, "<f4")] * rows),
                "bands_db": stored(bands_db),
                "levels_db": stored(levels_db),
                "stride": 1,
            }
            regime |= {"normal": None, "lesson": lesson}
            progress |= {"learned": rows, "learned_s": rows - 1}
        self.fields["regimes"][str(number)] = regime = regime | {"rpm": bearing.rpm} | fields
        self.fields["progress"][str(number)] = progress
        return regime

    def execute(self, sql, *values):
        with closing(connect(self.folder, "rw")) as db:
            db.execute(sql, values)

    def start(self, models=None):
        for key, value in self.fields.items():
            row = json.dumps({key: value})
            self.execute("UPDATE states SET value = ? WHERE field = ?", row, key)
        with Store(self.folder, self.config) as store:
            self.monitor = Monitor(self.config, models or shipped(), store.states)
        return self.state

    @property
    def state(self):
        return self.monitor.states[POINT]

    def feed(self, count, bearing=GOOD, gain_db=0):
        readings = []
        self.monitor.operate("pump", rpm=None if bearing.rpm == 1800 else bearing.rpm)
        for _ in range(count):
            block = Block(self._samples(bearing, gain_db)[None], self.rate_hz, 1.7e9 + self._second)
            (outcome,) = self.monitor.process(block)
            readings.append(outcome.reading)
            self.events += [each for each in outcome.messages if isinstance(each, Event)]
        return readings

    def ask(self, action, **fields):
        self.monitor.command(POINT, Command(action=action, **fields), 1.7e9 + self._second, "cli")

    def told(self, phase):
        return [e.kind for e in self.events if e.phase == phase and e.kind in FAULT_KINDS]

    def _samples(self, bearing, gain_db):
        self._second += 1
        samples = bearing.signal(self.rate_hz, 1, start_s=self._second)
        return samples * np.float32(10 ** (gain_db / 20))


@pytest.fixture
def old(tmp_path):
    return OldStore(tmp_path)


def test_a_healthy_point_is_watched_from_its_first_measurement(old):
    old.without_alarm()
    old.start()
    assert min(reading.hi for reading in old.feed(70)) > 0.8
    assert old.told("raised") == []
    assert old.state.baseline.known[0].features is not None
    old.feed(10, SPALL)
    assert "initial_fault" in old.told("raised")


def test_a_fault_that_came_while_the_daemon_was_off_is_not_learned(old):
    old.without_alarm()
    (before,) = old.start().baseline.states
    assert old.feed(60, SPALL)[-1].hi < 0.2
    assert "initial_fault" in old.told("raised")
    (after,) = old.state.baseline.states
    assert (after.features, after.recent_db.tolist()) == (None, before.recent_db.tolist())


def test_an_alarm_stands_while_the_fault_does_and_clears_with_health(old):
    standing = {episode.id for episode in old.start().standing}
    assert max(reading.hi for reading in old.feed(70, SPALL)) < 0.2
    assert {episode.id for episode in old.state.standing} == standing
    assert old.told("raised") == old.told("updated") == []
    assert old.feed(100)[-1].hi > 0.8
    assert not old.state.standing


def test_a_danger_by_the_default_limit_still_stands(old):
    """Format 1 told this very signal as 16.05 dB."""
    old.config = old.config.model_copy(update={"alarms": Alarms()})
    old.start()
    old.feed(70, SPALL)
    assert old.told("cleared") == []


def test_the_hi_does_not_jump_to_healthy_under_a_lighter_load(old):
    old.start()
    assert old.feed(1, gain_db=-8)[0].hi < 0.2


def test_a_repair_at_a_standstill_waits_for_the_machine(old):
    old.start()
    old.ask("resolve", cause="repaired")
    assert {reading.state for reading in old.feed(30, gain_db=-30)} == {"stopped"}


@pytest.mark.parametrize("rows", [2, 12, 19, 20])
def test_learning_goes_on_where_it_was(old, rows):
    old.without_alarm()
    old.fields["life"]["hi"] = None
    old.regime(0, rows=rows)
    assert not old.start().baseline.known
    readings = old.feed(60)
    assert [reading.state for reading in readings].count("learning") == 20 - rows
    assert [state.number for state in old.state.baseline.known] == [0]
    assert min(reading.hi for reading in readings[20:]) > 0.8
    assert old.told("raised") == []
    old.feed(10, SPALL)
    assert "initial_fault" in old.told("raised")


@pytest.mark.parametrize("lesson", [True, False])
def test_a_point_without_a_baseline_still_knows_a_standstill(old, lesson):
    old.without_alarm()
    regime = old.regime(0, rows=12)
    if not lesson:
        regime["lesson"] = None
        old.fields["progress"]["0"] |= {"learned": 0, "learned_s": 0}
    old.start()
    assert {reading.state for reading in old.feed(5, gain_db=-30)} == {"stopped"}
    assert old.feed(1)[0].state == "learning"


def test_each_learned_speed_becomes_a_state_and_a_half_learned_one_is_watched(old):
    old.without_alarm()
    slow, fast, between = (replace(GOOD, rpm=rpm) for rpm in (900, 3000, 1300))
    old.regime(10, slow, -9, operating_state="idle")
    old.regime(20, fast, 7)
    old.regime(30, between, -4, rows=5)
    assert [(each.number, each.rpm, each.label) for each in old.start().baseline.known] == [
        (0, 1800, None),
        (10, 900, "idle"),
        (20, 3000, None),
    ]
    for bearing, gain_db in ((GOOD, 0), (slow, -9), (fast, 7), (between, -4)):
        assert min(reading.hi for reading in old.feed(10, bearing, gain_db)) > 0.8
    assert old.told("raised") == []
    old.feed(10, replace(SPALL, rpm=900), -9)
    assert "initial_fault" in old.told("raised")


def test_the_baseline_of_another_setup_holds_on_a_return_to_it(old):
    old.without_alarm()
    old.fields["setup"] = other = old.fields["setup"] | {"sensor": "another"}
    old.regime(20, gain_db=20, setup=other)
    state = old.start()
    assert [[each.number for each in baseline.known] for baseline in state.baselines] == [[20], [0]]
    assert state.shelved_baselines[0][0].feature_set == FEATURE_SET
    assert min(reading.hi for reading in old.feed(10)) > 0.8
    assert [event.evidence["relearning"] for event in old.events] == [False]


def test_a_paper_bundle_keeps_its_baseline(old):
    models = load_models([V1 / "health-paper.bundle"])
    old.without_alarm()
    old.rate_hz = 12_000
    old.fields["setup"] |= {"rate_hz": 12_000, "feature_set": models.health.feature_set}
    old.fields["bundles"] = [models.health.bundle.id]
    centre = models.health.features(Signal(GOOD.signal(12_000, 1), 12_000))
    features = {"centre": stored(centre), "spread": stored([0, 0.125])}
    old.regime(0, setup=old.fields["setup"])["normal"]["baseline"] = features
    (state,) = old.start(models).baseline.known
    assert (state.features.tolist(), state.deviations.tolist()) == (centre.tolist(), [0, 0.125])
    assert all(reading.hi > 0.8 and reading.severity < 1 for reading in old.feed(10))
    assert old.events == []
    assert old.feed(10, replace(SPALL, strength=4))[-1].severity > 10


@pytest.mark.parametrize("pruned", [False, True])
def test_a_wreck_that_was_learned_at_a_new_speed_is_not_healthy(old, pruned):
    slow = replace(WRECK, rpm=900)
    old.regime(40, slow, -9)
    old.fields["life"]["hi"] = 0.99
    if pruned:
        old.execute("DELETE FROM events")
    assert [state.number for state in old.start().baseline.known] == [0]
    assert max(reading.hi for reading in old.feed(40, slow, -9)) < 0.2
    assert old.told("cleared") == []
    old.ask("resolve", cause="lubricated")
    old.feed(10, slow, -9)
    assert old.state.wear


def test_a_wreck_that_was_learned_with_a_new_sensor_is_not_healthy(old):
    old.regime(40, WRECK)
    old.fields["regimes"]["0"]["setup"]["sensor"] = "the former"
    old.fields["life"]["hi"] = 0.99
    assert old.start().baseline.usual.worn_db == old.state.wear.told_db
    assert max(reading.hi for reading in old.feed(70, WRECK)) < 0.5
    assert old.told("cleared") == old.told("updated") == []
    old.ask("resolve", cause="lubricated")
    old.feed(10, WRECK)
    assert old.state.wear


@pytest.mark.parametrize("report", [{"rpm": 65_535}, {"operating_state": "unavailable"}])
def test_a_wreck_that_was_learned_under_a_nonsensical_report_raises_its_alarm(old, report):
    old.without_alarm()
    old.regime(20, WRECK, **report)
    old.start()
    old.feed(10, WRECK)
    assert "severe_fault" in old.told("raised")


def test_nonsensical_reports_do_not_hold(old):
    plausible = {"rpm a": 1480.0, "rpm b": 0.0, "state c": "loaded"}
    reports = plausible | {"rpm d": 65_535.0, "rpm e": -9999.0, "state f": "unavailable"}
    old.execute("REPLACE INTO meta VALUES ('reports', ?)", json.dumps(reports))
    old.start()
    with closing(connect(old.folder)) as db:
        assert records.read_meta(db, "reports") == plausible


def test_mutes_false_alarms_and_shelved_groups_stay(old):
    dismissed = {"rate_hz": RATE_HZ, "bands_db": old.fields["pattern_db"]}
    dismissed["findings"] = [[each["kind"], each["subject"]] for each in old.fields["episodes"]]
    kept = {"muted_until": 2e9, "false_alarms": [dismissed]}
    kept["shelved_groups"] = {"51200": old.fields["groups"]}
    old.without_alarm()
    old.fields |= kept
    assert holds(json.loads(old.start().model_dump_json()), kept)
    old.feed(10, SPALL)
    assert old.told("raised") == []


def test_a_class_belongs_to_the_fault_bundle_and_wear_to_the_health_bundle(old):
    old.fields["bundles"] = ["health", "faults"]
    bundles = [episode.bundle for episode in old.start().standing]
    assert bundles == [None, "health", "health", "faults"]


def test_a_point_that_was_just_repaired_opens(old):
    old.without_alarm()
    old.fields |= {"regimes": {}, "progress": {}, "life": {"number": 2}}
    old.start()
    (reading,) = old.feed(1)
    assert (reading.life, reading.state) == (2, "run_in")


def test_an_upgrade_that_fails_halfway_changes_nothing(old, monkeypatch):
    def fail(*args):
        raise sqlite3.OperationalError("database or disk is full")

    before = query(old.folder, "SELECT * FROM states")
    monkeypatch.setattr(writer, "keep_queues", fail)
    with pytest.raises(StoreError, match="full"):
        Store(old.folder, old.config)
    assert query(old.folder, "SELECT * FROM states") == before
    assert query(old.folder, "PRAGMA user_version") == [(1,)]


def test_a_damaged_regime_is_refused_and_left_as_it_is(old):
    del old.fields["regimes"]["0"]["normal"]["level_db"]
    with pytest.raises(StoreError, match="damaged"):
        old.start()
    assert query(old.folder, "PRAGMA user_version") == [(1,)]
