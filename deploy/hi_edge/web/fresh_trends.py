"""Keeping the page's trends up to date with few writes to the disk."""

from typing import TYPE_CHECKING

from hi_edge.store.writer import Store

if TYPE_CHECKING:
    from flask import Blueprint


def fresh_trends(store: Store) -> "Blueprint":
    """The page draws its trends from the store, where the latest readings may be yet to come."""
    from flask import Blueprint, request

    routes = Blueprint("fresh_trends", __name__)

    @routes.before_app_request
    def catch_up() -> None:
        if request.path.startswith("/api/history/"):
            store.catch_up()

    return routes
