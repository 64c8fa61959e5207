"""The page's addresses."""

import gzip
import io
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import monotonic

from flask import Flask, abort, request, send_file
from pydantic_core import to_json
from werkzeug.wrappers import Response

from hi_edge.clips.clip import Clip
from hi_edge.clips.file_names import download_name
from hi_edge.clips.listening import tunings_hz
from hi_edge.commands import parse_command
from hi_edge.config.settings import Config
from hi_edge.control.client import send
from hi_edge.web.access import Access
from hi_edge.web.frame import add_frame, zipped
from hi_edge.web.sounds import AUDIBLE, sound
from hi_edge.web.views import LATEST, Detail, View, Views

_SHARED_S = 0.5
_LATEST_TIME_S = 1e11


class _Answers:
    """Works out one view at a time, and shares it for a moment.

    So any number of viewers take at most one core, and little of it if they look at the same.
    It is one thread and not a lock, because each thread keeps the memory that it has once used.
    """

    def __init__(self) -> None:
        self.worker = ThreadPoolExecutor(1, "views")
        self._recent: dict[str, tuple[float, bytes]] = {}

    def answer(self, view: Callable[[], View]) -> Response:
        body = self.worker.submit(self._body, request.full_path, view).result()
        return zipped(body, "application/json")

    def forget(self) -> None:
        self.worker.submit(lambda: self._recent.clear())

    def _body(self, path: str, view: Callable[[], View]) -> bytes:
        self._recent = {k: v for k, v in self._recent.items() if v[0] > monotonic()}
        if path not in self._recent:
            body = gzip.compress(to_json(view(), inf_nan_mode="null"), 1)
            self._recent[path] = (monotonic() + _SHARED_S, body)
        return self._recent[path][1]


def make_app(config: Config, state_dir: Path, views: Views, secret: str | None, port: int) -> Flask:
    app = Flask(__name__, static_folder=None)
    access, answers = Access(app, secret, port), _Answers()
    add_frame(app, access, config)

    def known(point: str) -> str:
        if point not in views.points:
            abort(404, f"There is no point {point!r}.")
        return point

    def kept(point: str, name: str) -> Clip:
        clips = (clip for clip in views.clip_folder.clips(known(point)) if clip.name == name)
        return next(clips, None) or abort(404, "There is no such clip. It may have been pruned.")

    @app.get("/api/overview")
    def overview() -> Response:
        return answers.answer(views.overview)

    @app.get("/api/point/<point>")
    def point_page(point: str) -> Response:
        return answers.answer(lambda: views.point(known(point), views.clip_folder.clips(point)))

    @app.get("/api/history/<point>")
    def history(point: str) -> Response:
        start, end = (request.args.get(key, math.nan, float) for key in ("from", "to"))
        if not -_LATEST_TIME_S < start < end - 1e-3 < _LATEST_TIME_S:
            abort(400, "Give `from` and a later `to`, in seconds since 1970.")
        return answers.answer(lambda: views.history(known(point), start, end, Detail()))

    @app.get("/api/signal/<point>/<moment>")
    def signal(point: str, moment: str) -> Response:
        clip = None if moment == LATEST else kept(point, moment)
        return answers.answer(lambda: views.signal(known(point), clip))

    @app.post("/api/action/<point>")
    def action(point: str) -> dict[str, str]:
        if not request.is_json:
            abort(415, "Send the command as application/json.")
        command = parse_command(request.get_data())
        try:
            return {"summary": send(state_dir, known(point), command, "page")}
        finally:
            answers.forget()  # after a refusal too, which says that the shared views are old

    @app.get("/clip/<point>/<name>.wav")
    def raw_clip(point: str, name: str) -> Response:
        path = views.clip_folder.path(kept(point, name)).absolute()
        saved_as = download_name(point, name)
        return send_file(path, "audio/wav", as_attachment=True, download_name=saved_as)

    @app.get("/sound/<point>/<name>")
    def listen(point: str, name: str) -> Response:
        clip, tune_hz = kept(point, name), request.args.get("tune_hz", AUDIBLE, int)
        if tune_hz not in (AUDIBLE, *tunings_hz(clip.rate_hz)):
            abort(400, f"This clip cannot be tuned to {tune_hz} Hz.")
        wav = answers.worker.submit(sound, views.clip_folder, clip, tune_hz).result()
        return send_file(io.BytesIO(wav), "audio/wav")

    return app
