"""How slow work reports its progress, to a terminal or to a page that may also pause or cancel it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_listener: ContextVar[Callable[[float], object] | None] = ContextVar("listener", default=None)
_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))


@contextmanager
def listening(listener: Callable[[float], object]) -> Iterator[None]:
    """Call `listener` with the share done so far, before each piece of tracked work."""
    token = _listener.set(listener)
    _span.set((0.0, 1.0))
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Sequence[T]) -> Iterator[T]:
    """Yield `items`, each as an equal share of the enclosing tracked item."""
    listener, (start, width) = _listener.get(), _span.get()
    for done, item in enumerate(items):
        if listener:
            share = width / len(items)
            _span.set((start + done * share, share))
            listener(start + done * share)
        yield item
    _span.set((start, width))
