"""Threads. Work is cut into fixed pieces, so no result depends on how many there are."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  Numba calls SciPy's BLAS, which must be loaded to be limited.
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_controller = cache(ThreadpoolController)
_cores = cache(cpu_count)


def thread_count(n_jobs: int | None) -> int:
    return _cores() if n_jobs is None or n_jobs < 0 else n_jobs


def single_products() -> AbstractContextManager:
    """Within this, a matrix product stays on the thread that asks for it."""
    return _controller().limit(limits=1, user_api="blas")


@contextmanager
def workers(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool in which each thread runs its own single-threaded matrix products."""
    with single_products(), ThreadPoolExecutor(threads) as pool:
        yield pool


def in_order(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], threads: int
) -> Iterable[Result]:
    """`map` on several threads, with only a few results waiting in memory."""
    if threads == 1 or len(pieces) == 1:
        with single_products():
            yield from map(work, pieces)
        return
    with workers(threads) as pool:
        waiting: deque[Future[Result]] = deque()
        for piece in pieces:
            waiting.append(pool.submit(work, piece))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
