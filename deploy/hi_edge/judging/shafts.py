"""All that a monitor follows from one measurement to the next about its machines' shafts.

None of it is stored: after a restart, a speed is found and turns are gathered afresh.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hi_daq.source import Block
from hi_edge.config.settings import Config
from hi_edge.judging.analysis import Analysis
from hi_edge.judging.operation import Operation
from hi_edge.judging.point import PointState
from hi_edge.judging.speed_sources import PointSignal, SpeedSources
from hi_edge.judging.validity import loudness
from hi_inference.naming import Namer
from hi_inference.verdicts import HealthModel

_STRUCK = 0.5


@dataclass(frozen=True)
class Measurement:
    """A block of the points' samples, with what is known of their machines before any analysis.

    Attributes:
        follows: Whether its first sample comes straight after the last one's last.
        operations: Each machine's.
        tops_hz: For each point, the fastest beat that its envelopes must hold, if it needs any.
    """

    block: Block
    follows: bool
    operations: tuple[Operation, ...]
    tops_hz: tuple[float | None, ...]


class Shafts:
    """Each machine's speed, and each point's turns.

    Attributes:
        rows: The points of each machine that has any.
    """

    def __init__(self, config: Config) -> None:
        on = [config.machine_of(point) for point in config.point]
        machines = {machine.name: machine for machine in on}
        self.rows = [[row for row, own in enumerate(on) if own.name == name] for name in machines]
        self._speeds = {name: SpeedSources(machine) for name, machine in machines.items()}
        self._tach_rows = [
            machine.tach and len(on) + config.tach_channels.index(machine.tach)
            for machine in machines.values()
        ]
        self._orders = [point.defect_orders() for point in config.point]
        self._namers = [Namer(orders) for orders in self._orders]
        self._end_s: float | None = None

    def report(self, machine: str, rpm: float | None, state: str | None) -> None:
        if machine in self._speeds:
            self._speeds[machine].report(rpm, state)

    def prepare(self, block: Block) -> Measurement:
        """Read the tachometers, whose rows come after the points'. Blocks must come in order."""
        apart_s = abs(block.time - self._end_s) if self._end_s is not None else block.duration_s
        follows = apart_s < block.duration_s / 2 and not block.lost
        self._end_s = None if block.last else block.time + block.duration_s
        operations = tuple(
            sources.before(block.samples[row] if row else None, block.rate_hz, follows=follows)
            for sources, row in zip(self._speeds.values(), self._tach_rows, strict=True)
        )
        tops_hz: list[float | None] = [None] * len(self._orders)
        for rows, operation in zip(self.rows, operations, strict=True):
            if rotation := operation.rotation:
                for row in rows:
                    tops_hz[row] = rotation.top_hz(self._orders[row])
        if len(block.samples) > len(tops_hz):
            block = replace(block, samples=block.samples[: len(tops_hz)])
        return Measurement(block, follows, operations, tuple(tops_hz))

    def complete(
        self,
        measurement: Measurement,
        analyses: Sequence[Analysis],
        states: Sequence[PointState],
        model: HealthModel,
    ) -> list[Analysis]:
        """The analyses with their machine's operation, and the parts that their turns name."""
        follows, completed = measurement.follows, list(analyses)
        machines = zip(self._speeds.values(), self.rows, measurement.operations, strict=True)
        for sources, rows, before in machines:
            signals = [_point_signal(analyses[row], states[row], model) for row in rows]
            operation = sources.after(before, signals, follows=follows)
            rotation = operation.rotation
            for row in rows:
                naming = None
                if rotation and (envelopes := analyses[row].envelopes):
                    naming = self._namers[row].hear(envelopes, rotation, follows=follows)
                else:
                    self.forget(row)
                completed[row] = replace(
                    analyses[row], operation=operation, naming=naming, follows=follows
                )
        return completed

    def forget(self, row: int) -> None:
        """Drop a point's turns, which say nothing of its bearing."""
        self._namers[row].forget()


def _point_signal(analysis: Analysis, state: PointState, model: HealthModel) -> PointSignal:
    evidence, known, loud = analysis.evidence, state.baseline.known, loudness(state)

    def turning() -> bool:
        learned = any(each.fits(evidence) for each in known)
        return learned or model.judge(evidence, None).impacts > _STRUCK

    quietest_db = min((each.level_db for each in known), default=loud.usual_db if loud else None)
    return PointSignal(analysis.envelopes, analysis.traits.level_db, quietest_db, turning)
