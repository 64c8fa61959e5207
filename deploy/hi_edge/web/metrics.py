"""A node's state as Prometheus metrics. What is not known has no sample."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from hi_edge.messages import EPISODE_KINDS, Alarm, Level, Reading, State, Zone
from hi_edge.status.point import TONES
from hi_edge.web.health_check import NodeHealth

_Samples = Iterable[tuple[dict[str, str], float | None]]

_OF_A_READING: dict[str, tuple[str, Callable[[Reading], float | None]]] = {
    "health_index": ("1 is healthy, 0 faulty.", lambda r: r.hi),
    "health_index_deviation": ("The RSD of this life's health index.", lambda r: r.rsd),
    "level_decibels": ("The RMS level of the signal.", lambda r: r.level_db),
    "severity_decibels": ("The rise over the baseline.", lambda r: r.severity),
    "novel": ("1 if the latest measurement matches nothing known.", lambda r: r.novel),
    "learned_ratio": ("The share of learning that is done.", lambda r: r.learned),
    "speed_rpm": ("The speed of the shaft.", lambda r: r.rpm),
    "velocity_meters_per_second": (
        "The RMS velocity in the band of ISO 20816-3.",
        lambda r: r.velocity_mm_s and round(r.velocity_mm_s / 1000, 9),
    ),
    "peak_g": ("The greatest acceleration, from the mean.", lambda r: r.peak_g),
    "crest_factor": ("The peak over the RMS.", lambda r: r.crest),
    "kurtosis": ("3 for Gaussian noise, and more for impacts.", lambda r: r.kurtosis),
    "unjudged": ("1 if the rate is too low to judge the bearing.", lambda r: bool(r.unjudged)),
    "life": ("The bearing's number, which goes up at each repair.", lambda r: r.life),
    "remaining_life_least_seconds": (
        "The least running time left.",
        lambda r: r.remaining_life_s[0] if r.remaining_life_s else None,
    ),
    "remaining_life_most_seconds": (
        "The most running time left.",
        lambda r: r.remaining_life_s[1] if r.remaining_life_s else None,
    ),
    "measurements_total": ("Measurements so far.", lambda r: r.measurement + 1),
}
_OF_AN_ALARM: dict[str, tuple[str, Callable[[Alarm], float]]] = {
    "alarm_level": ("0 is none, 1 warning, 2 danger.", lambda a: get_args(Level).index(a.level)),
    "alarm_acknowledged": ("1 if all that stands is acknowledged.", lambda a: a.acknowledged),
    "alarm_muted": ("1 while the point is muted.", lambda a: a.muted_until is not None),
}


@dataclass(frozen=True)
class NodeMetrics(Collector):
    """The metrics of a node at one moment."""

    node: str
    state: NodeHealth

    def collect(self) -> Iterator[Metric]:
        yield from self._of_the_node()
        yield from self._of_the_points()

    def _of_the_node(self) -> Iterator[Metric]:
        status, down = self.state.status, self.state.health == "down"
        yield self._family("info", "The version.", [({"version": status.version or ""}, 1)])
        models = (({"kind": kind, "id": own}, 1) for kind, own in status.models.items())
        yield self._family("model_info", "The bundles that run.", models)
        for name, text, value in (
            ("analysing", "0 whenever /health answers 503.", not down),
            ("capturing", "0 while the card is lost.", status.capturing),
            ("problems", "How many problems /health lists.", len(self.state.problems)),
            ("period_seconds", "The time between readings.", status.period_s),
            ("backlog_messages", "Messages that wait for the broker.", status.backlog),
            ("lost_samples_total", "Samples a channel never analysed.", status.lost_samples),
            ("lost_messages_total", "Messages given up.", status.lost_messages),
            ("pruned_readings_total", "Readings removed by the disk cap.", status.pruned_readings),
            ("pruned_events_total", "Events removed by the disk cap.", status.pruned_events),
        ):
            yield self._family(name, text, [({}, value)])

    def _of_the_points(self) -> Iterator[Metric]:
        readings, alarms = self.state.readings, self.state.alarms.values()
        ages = (({"point": point}, age_s) for point, age_s in self.state.ages_s.items())
        yield self._family("reading_age_seconds", "The time since the latest reading.", ages)
        statuses = (
            ({"point": each.point, "status": tone}, each.tone == tone)
            for each in self.state.points
            for tone in TONES
        )
        yield self._family("status", "1 for the point's status, 0 for the others.", statuses)
        for name, (text, read) in _OF_A_READING.items():
            yield self._family(name, text, (({"point": r.point}, read(r)) for r in readings))
        states = (
            ({"point": r.point, "state": state}, r.state == state)
            for r in readings
            for state in get_args(State)
        )
        yield self._family("state", "1 for the point's state, 0 for the others.", states)
        zones = (
            ({"point": r.point, "zone": zone}, r.zone == zone)
            for r in readings
            if r.zone
            for zone in get_args(Zone)
        )
        yield self._family("zone", "1 for the velocity's zone, 0 for the others.", zones)
        levels = (
            ({"point": r.point, "unit": r.ultrasound_unit or ""}, r.ultrasound_db) for r in readings
        )
        yield self._family("ultrasound_decibels", "The level of the ultrasound band.", levels)
        named = (
            ({"point": r.point, "fault": r.fault or "", "defect": r.defect or ""}, 1)
            for r in readings
        )
        yield self._family("verdict_info", "The latest measurement's class and part.", named)
        speeds = (
            ({"point": r.point, "source": r.rpm_source or "", "tach_fault": r.tach_fault or ""}, 1)
            for r in readings
            if r.rpm_source or r.tach_fault
        )
        yield self._family("speed_info", "The speed's source, and its tachometer's fault.", speeds)
        for name, (text, tell) in _OF_AN_ALARM.items():
            yield self._family(name, text, (({"point": a.point}, tell(a)) for a in alarms))
        standing = (
            ({"point": a.point, "kind": kind}, sum(each.kind == kind for each in a.standing))
            for a in alarms
            for kind in EPISODE_KINDS
        )
        yield self._family("standing_episodes", "Episodes raised and not cleared.", standing)

    def _family(self, name: str, text: str, samples: _Samples) -> Metric:
        name = f"hi_edge_{name}"
        kind = "counter" if name.endswith("_total") else "gauge"
        family = Metric(name.removesuffix("_total"), text, kind)
        for labels, value in samples:
            if value is not None:
                family.add_sample(name, {"node": self.node} | labels, float(value))
        return family
