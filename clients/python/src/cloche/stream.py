"""What arrives bit by bit: events, a process's output, or a list that comes in pages."""

from collections.abc import AsyncGenerator
from typing import Generic, TypeVar

from typing_extensions import Self

T = TypeVar("T")


class AsyncStream(Generic[T]):
    """Nothing is sent until it is read. Closing it cancels a run or task that has not ended."""

    def __init__(self, items: AsyncGenerator[T, None]) -> None:
        self._items = items

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        return await anext(self._items)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._items.aclose()
