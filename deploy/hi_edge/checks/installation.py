"""Every check in turn, with those of the state folder, the models and the ports."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from hi_daq.errors import CardLostError, DaqError
from hi_edge.checks.brokers import check_broker, check_sparkplug
from hi_edge.checks.card import check_signal, listen_to_card
from hi_edge.checks.result import CheckResult
from hi_edge.config.settings import Config
from hi_edge.control.bundles import read_installed, running_models, try_models
from hi_edge.dispatch.classes import load
from hi_edge.errors import EdgeError
from hi_edge.store.folder import connect, daemon_folder, is_running, node_name
from hi_edge.store.schema import STORE_FILE
from hi_edge.web.access import read_secret
from hi_edge.web.server import listen
from hi_inference.errors import InferenceError

_OURS = (DaqError, InferenceError, EdgeError)


def check_all(
    config: Config, channels: Sequence[str] | None, send_test: bool = False
) -> Iterator[CheckResult]:
    """Try each part, whatever became of the one before. Nothing is changed."""
    yield CheckResult("ok", "config", f"The node is {node_name(config)}.")
    heard = None
    try:
        heard, numbers, unsettled = listen_to_card(config, channels)
        yield from check_signal(config, heard, numbers, unsettled)
    except _OURS as error:
        busy = isinstance(error, CardLostError) and is_running(daemon_folder(config))
        hint = " The daemon is running and may hold the card: stop it first." if busy else ""
        yield CheckResult("FAIL", "card", f"{error}{hint}")
    for subject, results in (
        ("state", _check_state(config)),
        ("models", _check_models(config, heard.rate_hz if heard else config.capture.rate_hz)),
        ("page", _check_page(config)),
        ("broker", check_broker(config)),
        ("sparkplug", check_sparkplug(config)),
        ("opcua", _check_opcua(config)),
        ("notify", _check_notify(config, send_test)),
    ):
        try:
            yield from results
        except _OURS as error:
            yield CheckResult("FAIL", subject, str(error))


def _check_state(config: Config) -> Iterator[CheckResult]:
    folder = daemon_folder(config)
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise EdgeError(
            f"This user cannot write to {folder}. Check as the daemon's user, or set state_dir."
        )
    yield CheckResult("ok", "state", f"Baselines and history go to {folder}.")


def _check_models(config: Config, rate_hz: float | None) -> Iterator[CheckResult]:
    folder, installed = daemon_folder(config), []
    if os.path.lexists(folder / STORE_FILE):
        with closing(connect(folder)) as db:
            installed = read_installed(db)
    models = running_models(config, folder, installed)
    if rate_hz:
        try_models(models, rate_hz, config.capture.measure_s)
    for bundle in models.bundles:
        fits = f"runs at {rate_hz:g} Hz" if rate_hz else "loads"
        yield CheckResult("ok", "models", f"The {bundle.manifest.kind} bundle {bundle.id} {fits}.")


def _check_notify(config: Config, send_test: bool) -> Iterator[CheckResult]:
    if config.notify.enabled:
        load("notify")
        from hi_edge.notify.check import try_recipients

        for grade, text in try_recipients(config.notify, node_name(config), send_test):
            yield CheckResult(grade, "notify", text)
    elif send_test:
        raise EdgeError("There is nobody to send a test to. Set urls_file under [notify].")


def _check_page(config: Config) -> Iterator[CheckResult]:
    web = config.web
    if not web.enabled:
        return
    if web.secret_file:
        read_secret(web.secret_file)
    yield _check_port(config, "page", web.host, lambda: listen(web).close())


def _check_opcua(config: Config) -> Iterator[CheckResult]:
    opcua = config.opcua
    if opcua.port:
        load("opcua")
        from hi_edge.opcua.check import check_login
        from hi_edge.opcua.endpoint import try_port

        yield CheckResult("ok", "opcua", check_login(opcua))
        yield _check_port(config, "opcua", opcua.url, lambda: try_port(opcua))


def _check_port(
    config: Config, subject: str, where: str, attempt: Callable[[], None]
) -> CheckResult:
    try:
        attempt()
    except EdgeError as error:
        if not is_running(daemon_folder(config)):
            raise
        return CheckResult("note", subject, f"The daemon is running and may hold the port. {error}")
    return CheckResult("ok", subject, f"It can listen on {where}.")
