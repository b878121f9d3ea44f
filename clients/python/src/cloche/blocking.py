"""The blocking client. Each method is the asynchronous one, run over a transport that blocks."""

import functools
import ssl
from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from typing_extensions import Self

from .blocking_transport import BlockingTransport
from .client import Calls
from .process import AsyncProcess
from .session import AsyncSession
from .stream import AsyncStream

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")
Method = Callable[Concatenate[Any, P], T]


def finish(awaitable: Awaitable[T]) -> T:
    """It never suspends, so it needs no event loop, and disturbs none that is running."""
    try:
        awaitable.__await__().send(None)
    except StopIteration as end:
        return cast(T, end.value)
    raise AssertionError("a blocking call has suspended")


def adapt(method: Method[P, T], convert: Callable[[T], U]) -> Method[P, U]:
    """Calls a method on the wrapped object. Type checkers and help() see its signature."""

    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **options: P.kwargs) -> U:
        return convert(method(self._inner, *args, **options))

    return call


def blocking(method: Method[P, Awaitable[T]]) -> Method[P, T]:
    return adapt(method, finish)


def streaming(method: Method[P, AsyncStream[T]]) -> "Method[P, Stream[T]]":
    return adapt(method, Stream)


def as_process(pending: Awaitable[AsyncProcess]) -> "Process":
    return Process(finish(pending))


def as_session(pending: Awaitable[AsyncSession]) -> "Session":
    return Session(finish(pending))


class Closing:
    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Stream(Closing, Generic[T]):
    """Nothing is sent until it is read. Closing it cancels a run or task that has not ended."""

    def __init__(self, inner: AsyncStream[T]) -> None:
        self._inner = inner

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        try:
            return finish(anext(self._inner))
        except StopAsyncIteration:
            raise StopIteration from None

    def close(self) -> None:
        finish(self._inner.aclose())


class Process:
    """A process in a session."""

    def __init__(self, inner: AsyncProcess) -> None:
        self._inner = inner
        self.id = inner.id

    read = blocking(AsyncProcess.read)
    follow = streaming(AsyncProcess.follow)
    wait = blocking(AsyncProcess.wait)
    send = blocking(AsyncProcess.send)
    kill = blocking(AsyncProcess.kill)


class Session(Closing):
    """Leaving a `with` block ends it. To keep one, keep its `id`."""

    def __init__(self, inner: AsyncSession) -> None:
        self._inner = inner
        self.id = inner.id

    close = blocking(AsyncSession.close)
    run = blocking(AsyncSession.run)
    stream = streaming(AsyncSession.stream)
    info = blocking(AsyncSession.info)
    pause = blocking(AsyncSession.pause)
    fork = adapt(AsyncSession.fork, as_session)
    files = blocking(AsyncSession.files)
    read_file = blocking(AsyncSession.read_file)
    save_file = blocking(AsyncSession.save_file)
    write_file = blocking(AsyncSession.write_file)
    delete_file = blocking(AsyncSession.delete_file)
    start = adapt(AsyncSession.start, as_process)
    process = adapt(AsyncSession.process, Process)
    processes = blocking(AsyncSession.processes)


class Cloche(Closing):
    """Threads may share it. `url` and `key` default to $CLOCHE_URL and $CLOCHE_KEY."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        self._inner = Calls(url, key, BlockingTransport(ssl_context))

    close = blocking(Calls.close)
    run = blocking(Calls.run)
    stream = streaming(Calls.stream)
    cancel = blocking(Calls.cancel)
    record = blocking(Calls.record)
    records = streaming(Calls.records)
    session = adapt(Calls.session, as_session)
    attach = adapt(Calls.attach, as_session)
    sessions = blocking(Calls.sessions)
    ask = blocking(Calls.ask)
    ask_stream = streaming(Calls.ask_stream)
    cancel_task = blocking(Calls.cancel_task)
    task = blocking(Calls.task)
    tasks = streaming(Calls.tasks)
    upload = blocking(Calls.upload)
    download = blocking(Calls.download)
    save = blocking(Calls.save)
    table = blocking(Calls.table)
    delete_file = blocking(Calls.delete_file)
    host = blocking(Calls.host)
    environments = blocking(Calls.environments)
