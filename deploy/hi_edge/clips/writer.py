"""The thread that writes and prunes clips, so that a slow or full disk never holds up the loop."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from hi_daq.errors import DaqError
from hi_edge.clips.folder import ClipFolder
from hi_edge.clips.pruning import prune, spare_bytes
from hi_edge.config.page import Clips
from hi_edge.judging.point import PointState

_PRUNE_EVERY_S = 86400
_SLACK = 0.05  # of the cap: what may be written between two prunings
log = logging.getLogger(__name__)


class Writer:
    """Runs writes in order. If it is `patient`, each is waited for and none is given up.

    Attributes:
        states: Each point's latest, which says what is worth keeping.
        waiting_frames: What is queued and not yet written.
    """

    def __init__(self, clip_folder: ClipFolder, rules: Clips, patient: bool) -> None:
        self.states: dict[str, PointState] = {}
        self._clip_folder, self._rules, self._patient = clip_folder, rules, patient
        self._thread = ThreadPoolExecutor(1, "clips")
        self._lock = threading.Lock()
        self.waiting_frames = 0
        self._unpruned_bytes = 0
        self._pruned_at: float | None = None
        self._failing = False

    def submit(self, write: Callable[[], None], frames: int, most_frames: int) -> bool:
        """Queue a write of that many frames, unless `most_frames` are waiting already."""
        with self._lock:
            if self.waiting_frames > most_frames:
                self._fail("The disk is too slow.")
                return False
            self.waiting_frames += frames
        self._start(lambda: self._write(write, frames))
        return True

    def tick(self, time: float) -> None:
        """Prune by age, at the start and then daily."""
        if self._pruned_at is None or abs(time - self._pruned_at) > _PRUNE_EVERY_S:
            self._pruned_at = time
            self._start(self._prune)

    def close(self) -> None:
        self._thread.shutdown()

    def _start(self, job: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                self._clip_folder.folder.mkdir(exist_ok=True)
                job()
            except (OSError, DaqError) as error:
                self._fail(str(error))
            except Exception:
                log.exception("A clip was lost.")

        started = self._thread.submit(guarded)
        if self._patient:
            started.result()

    def _write(self, write: Callable[[], None], frames: int) -> None:
        size = 3 * frames
        try:
            if spare_bytes(self._clip_folder.folder) < size:
                self._prune()
            if spare_bytes(self._clip_folder.folder) < 0:
                raise OSError("The disk is nearly full. Free some space.")
            write()
        finally:
            with self._lock:
                self.waiting_frames -= frames
        if not self.waiting_frames:  # it has caught up
            self._failing = False
        self._unpruned_bytes += size
        if self._unpruned_bytes > _SLACK * self._rules.max_mb * 1e6:
            self._prune()

    def _prune(self) -> None:
        self._unpruned_bytes = 0
        oldest = (self._pruned_at or 0) - self._rules.max_age
        prune(self._clip_folder, dict(self.states), (1 - _SLACK) * self._rules.max_mb * 1e6, oldest)

    def _fail(self, reason: str) -> None:
        if not self._failing:
            log.warning("Clips are not being kept; monitoring goes on. %s", reason)
        self._failing = True
