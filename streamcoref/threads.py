"""Runs tasks ahead of their consumer, each on one core.

A window fits in one core's cache, so a window to each thread beats splitting every product between threads. It also
makes a result independent of the number of threads.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch
from threadpoolctl import LibController, ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")
TASKS_AHEAD = 3  # for each thread


@cache
def _openmp_libraries() -> list[LibController]:
    return list(ThreadpoolController().select(user_api="openmp").lib_controllers)


@cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(workers, "streamcoref")


@contextmanager
def one_core() -> Iterator[None]:
    """Inference on the calling thread alone. OpenMP's limit is per thread, so the caller's other work is not slowed."""
    torch.get_num_threads()  # torch sets a thread's limit at first use, which must not come after ours
    limits = [(library, library.get_num_threads()) for library in _openmp_libraries()]
    try:
        for library, _ in limits:
            library.set_num_threads(1)
        with torch.inference_mode(), torch._C._DisableAutocast():
            yield
    finally:
        for library, limit in limits:
            library.set_num_threads(limit)


def map_ahead(work: Callable[[Task], Result], tasks: Iterable[Task], threads: int) -> Iterator[tuple[Task, Result]]:
    """Each task with its result, in order. The caller is one of the `threads`: it works instead of waiting."""
    if threads == 1:
        yield from ((task, work(task)) for task in tasks)
        return
    pool = _pool(threads - 1, os.getpid())
    queue: deque[tuple[Task, Future[Result]]] = deque()

    def take() -> tuple[Task, Result]:
        for at in range(len(queue)):
            task, future = queue[at]
            if queue[0][1].done():
                break
            if future.cancel():
                queue[at] = task, Future()
                queue[at][1].set_result(work(task))
        task, future = queue.popleft()
        return task, future.result()

    try:
        for task in tasks:
            try:
                queue.append((task, pool.submit(work, task)))
            except RuntimeError:  # pools stop with the main thread, and then the caller does all the work
                queue.append((task, Future()))
            if len(queue) > TASKS_AHEAD * threads:
                yield take()
        while queue:
            yield take()
    finally:
        for _, future in queue:
            future.cancel()
