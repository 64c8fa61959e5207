"""`/health` and `/metrics`, served beside the page."""

from typing import Any

from flask import Blueprint, Response
from prometheus_client import generate_latest

from hi_edge.daemon.loop import Daemon
from hi_edge.messages import Alarm, Reading
from hi_edge.store.records import read_payloads
from hi_edge.web.health_check import HealthCheck
from hi_edge.web.metrics import NodeMetrics

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"  # which every Prometheus reads


def endpoints(daemon: Daemon) -> Blueprint:
    """The routes for a daemon that is about to run."""
    with daemon.store.reading() as db:
        stored = [*read_payloads(db, Reading).values(), *read_payloads(db, Alarm).values()]
    health_check = HealthCheck(
        daemon.status, (each for each in stored if each.point in daemon.store.points)
    )
    daemon.listeners.append(health_check.hear)
    routes = Blueprint("endpoints", __name__)

    @routes.get("/health")
    def health() -> tuple[dict[str, Any], int]:
        node = health_check.check()
        answer = {"node": daemon.node, "health": node.health, "problems": node.problems}
        points = [{"point": each.point} | each.fields() for each in node.points]
        return answer | {"points": points}, 503 if node.health == "down" else 200

    @routes.get("/metrics")
    def metrics() -> Response:
        text = generate_latest(NodeMetrics(daemon.node, health_check.check()))
        return Response(text, content_type=_TEXT_FORMAT)

    return routes
