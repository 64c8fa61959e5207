"""The points' events, from the store: as they come, and as history for a client that was away."""

import asyncio
import math
import struct
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from asyncua import ua
from asyncua.server.history import HistoryManager
from asyncua.server.internal_server import InternalServer

from hi_edge.messages import utc
from hi_edge.opcua.address_space import data_value, node_id, point_path
from hi_edge.opcua.values import Value
from hi_edge.opcua.variables import EVENT
from hi_edge.store.events import EventRow, events_after, events_between
from hi_edge.store.folder import Connection, opened

_MOST_A_PAGE = 200
_PLACE = struct.Struct("<dq")  # a time and a row, since events can share their time


class Events(HistoryManager):
    """Answers HistoryRead on each point's `Event`. A replay has no `folder`, and so no events."""

    def __init__(self, server: InternalServer, folder: Path | None, points: Iterable[str]) -> None:
        super().__init__(server)
        self._folder = folder
        self._points = {node_id(point_path(point), EVENT.name): point for point in points}
        self._seen: int | None = None

    async def news(self) -> list[tuple[str, Value]]:
        """The points' events since the last call, in order. At first, the latest of each point."""
        seen, self._seen = self._seen, None  # so that a failure begins afresh
        rows = await self._read(lambda db: events_after(db, seen))
        self._seen = rows[-1].seq if rows else seen or 0
        known = self._points.values()
        return [(point, _value(time, text)) for _, point, time, text in rows if point in known]

    async def read_history(self, params: ua.HistoryReadParameters) -> list[ua.HistoryReadResult]:
        if params.ReleaseContinuationPoints:
            return [ua.HistoryReadResult() for _ in params.NodesToRead]
        return [await self._page(params.HistoryReadDetails, each) for each in params.NodesToRead]

    async def _page(self, asked: object, node: ua.HistoryReadValueId) -> ua.HistoryReadResult:
        point = self._points.get(node.NodeId)
        if not (point and isinstance(asked, ua.ReadRawModifiedDetails)) or asked.IsReadModified:
            return _failure(ua.StatusCodes.BadHistoryOperationUnsupported)
        start, end = _time(asked.StartTime), _time(asked.EndTime)
        if start is None and end is None:
            return _failure(ua.StatusCodes.BadInvalidTimestampArgument)
        if start is None:
            start, end = end or 0, -math.inf
        end = math.inf if end is None else end
        after = None
        if node.ContinuationPoint:
            if len(node.ContinuationPoint) != _PLACE.size:
                return _failure(ua.StatusCodes.BadContinuationPointInvalid)
            after = _PLACE.unpack(node.ContinuationPoint)
        most = min(asked.NumValuesPerNode or _MOST_A_PAGE, _MOST_A_PAGE)
        rows = await self._read(lambda db: events_between(db, point, start, end, after, most + 1))
        page = rows[:most]
        return ua.HistoryReadResult(
            ua.StatusCode(ua.StatusCodes.Good if page else ua.StatusCodes.GoodNoData),
            _PLACE.pack(page[-1].time, page[-1].seq) if rows[most:] else None,
            ua.HistoryData([data_value(EVENT, _value(time, text)) for _, _, time, text in page]),
        )

    async def _read(self, query: Callable[[Connection], list[EventRow]]) -> list[EventRow]:
        def read(folder: Path) -> list[EventRow]:
            with opened(folder) as db:
                return query(db)

        return await asyncio.to_thread(read, self._folder) if self._folder else []


def _value(time: float, payload: str) -> Value:
    return Value(payload, time=utc(time))


def _time(given: Any) -> float | None:
    """A client gives the earliest date that there is for an end that it leaves open."""
    return float(given.timestamp()) if given and given > ua.get_win_epoch() else None


def _failure(code: int) -> ua.HistoryReadResult:
    return ua.HistoryReadResult(ua.StatusCode(code))
