"""The end of a recording that was given as healthy, from which a replay's healthy clips are cut."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from hi_edge.clips.pieces import ClipPiece, Margin
from hi_edge.judging.monitor import Outcome
from hi_inference.baseline import Baseline
from hi_inference.operating_state import OperatingState


class HealthyRecording:
    """Holds the last `margin_s` of each point in each of its operating states."""

    def __init__(self, margin_s: float) -> None:
        self._margin_s = margin_s
        self._points: dict[str, dict[int, Margin]] = defaultdict(dict)

    def __contains__(self, point: str) -> bool:
        return point in self._points

    def add(self, outcomes: Iterable[Outcome]) -> None:
        """Take a measurement, as a monitor that is learning from it has judged it."""
        for outcome in outcomes:
            states, held = outcome.state.baseline.states, self._points[outcome.point]
            kept = set() if outcome.state.wear else {state.number for state in states}
            for number in held.keys() - kept:
                del held[number]
            piece, analysis = ClipPiece.of(outcome), outcome.analysis
            if kept and piece and analysis and states[-1].fits(analysis.evidence):
                frames = round(self._margin_s * piece.block.rate_hz)
                held.setdefault(states[-1].number, Margin()).take(piece.own(), frames)

    def hand_over(self, point: str, baseline: Baseline) -> Iterator[tuple[OperatingState, Margin]]:
        """Each state of the baseline that was heard, with its signal, which is held no longer."""
        held = self._points.get(point, {})
        for state in baseline.known:
            if state.number in held:
                yield state, held.pop(state.number)
