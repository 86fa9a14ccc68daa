"""Sharing work out among threads, for kernels that release the GIL.

Numba's own `parallel=True` aborts the process when two threads enter it at once, so it is not used.
"""

import collections
import contextlib
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import cast

from vj.errors import whole_number
from vj.runtime.cpu_quota import cpu_quota
from vj.runtime.helper_threads import HelperCall

MAX_THREADS = 256

_TASKS_AHEAD = 3  # for each worker
_LARGEST_TASK = 16


def thread_count(threads: int | None) -> int:
    """The number of threads to use: one for each core that this process may use, unless `threads` says."""
    if threads is not None:
        return whole_number("threads", threads, 1, MAX_THREADS)
    return math.ceil(min(os.process_cpu_count() or 1, cpu_quota(), MAX_THREADS))


def per_thread[Result](make: Callable[[], Result]) -> Callable[[], Result]:
    """A function that gives each thread its own result of `make`, and always the same one."""
    local = threading.local()

    def own() -> Result:
        if not hasattr(local, "result"):
            local.result = make()
        return cast(Result, local.result)

    return own


def _result_of[Result](outcome: Result | BaseException) -> Result:
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def run_together[Result](work: Callable[[], Result], threads: int) -> list[Result]:
    """Call `work` on up to `threads` threads at once, this one included.

    The calls must draw their tasks from a shared source, so that any one of them could do all:
    a helper that has not started when this thread is done is called off.
    """
    if threads <= 1:
        return [work()]
    helpers = [HelperCall(work) for _ in range(threads - 1)]
    try:
        result = work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
    outcomes = [helper.wait() for helper in started]  # all have ended before any one's exception is raised
    return [result, *(_result_of(outcome) for outcome in outcomes)]


def parallel_map[Item, Result](function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """`[function(item) for item in items]`, on several threads. An exception stops them all."""
    results: dict[int, Result] = {}
    tasks = iter(range(len(items)))

    def work() -> None:
        try:
            for index in tasks:
                results[index] = function(items[index])
        finally:
            for _ in tasks:  # after an exception, leave no task for the other threads
                pass

    run_together(work, min(threads, len(items)))
    return [results[index] for index in range(len(items))]


def _mapped[Item, Result](function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return [function(item) for item in items]


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], workers: int, executor: Executor | None = None
) -> Iterator[Result]:
    """`map(function, items)` on several threads or on an executor, never more than a few tasks ahead of the caller."""
    if workers == 1 and executor is None:
        yield from map(function, items)
        return
    pool = executor or ThreadPoolExecutor(workers, thread_name_prefix="vj")
    source = iter(items)
    waiting: collections.deque[Future[list[Result]]] = collections.deque()
    failure = None
    try:
        # A task for another process costs milliseconds, so those grow to several items.
        for size in itertools.count(1) if executor else itertools.repeat(1):
            task: list[Item] = []
            try:
                task += itertools.islice(source, min(size, _LARGEST_TASK))
            except Exception as error:  # it is raised in its place, after the items before it
                failure = error
                source = iter(())
            if not task:
                break
            waiting.append(pool.submit(_mapped, function, task))
            while waiting and (len(waiting) > _TASKS_AHEAD * workers or waiting[0].done()):
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
        if failure:
            raise failure
    finally:
        for future in waiting:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=False)


def run_interruptibly[Result](work: Callable[[], Result]) -> Result:
    """Call `work` on another thread, so that this one hears Ctrl-C even while that is in compiled code."""
    return _result_of(HelperCall(work).wait())


@contextlib.contextmanager
def read_ahead[Item](items: Iterator[Item], count: int) -> Iterator[Iterator[Item]]:
    """The same items, made up to `count` ahead on another thread. Once the block is left, that thread has ended."""
    pool = ThreadPoolExecutor(1, thread_name_prefix="vj-ahead")

    def next_if_any() -> list[Item]:
        return list(itertools.islice(items, 1))

    def made() -> Iterator[Item]:
        waiting = collections.deque(pool.submit(next_if_any) for _ in range(count))
        while item := waiting.popleft().result():
            waiting.append(pool.submit(next_if_any))
            yield item.pop()

    try:
        yield made()
    finally:
        pool.shutdown(cancel_futures=True)


def chunks(count: int, size: int) -> list[slice]:
    """`range(count)` cut into slices of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
