"""A client for Cloche. Replies are dicts, whose types are in `cloche.types`."""

from .blocking import Cloche, Process, Session, Stream
from .client import AsyncCloche
from .errors import ApiError, ClocheError, TransportError, UnsafeNameError
from .process import AsyncProcess
from .session import AsyncSession
from .stream import AsyncStream
from .tools import Tool

__all__ = [
    "ApiError",
    "AsyncCloche",
    "AsyncProcess",
    "AsyncSession",
    "AsyncStream",
    "Cloche",
    "ClocheError",
    "Process",
    "Session",
    "Stream",
    "Tool",
    "TransportError",
    "UnsafeNameError",
]
