"""Worker threads that survive Ctrl-C.

`ThreadPoolExecutor` takes its locks in Python code, where an interrupt can leave one held for good
and the exit waiting on it. Here the interruptible thread only makes single calls into C.
"""

import _thread
import atexit
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from queue import SimpleQueue
from threading import RLock
from typing import Any, Self

RETRY_SECONDS = 0.1
# The one thread that reads or writes a file cannot keep more than this many others busy.
MOST_THREADS = 8


class Task[Outcome]:
    def __init__(self, call: Callable[[], Outcome]) -> None:
        self._call, self._turn, self._closed = call, RLock(), False
        self._finished: SimpleQueue[Outcome | None] = SimpleQueue()
        self.error: BaseException | None = None

    def run(self) -> None:
        if not self._turn.acquire(blocking=False):
            return
        try:
            self._finished.put(self._call())
        except BaseException as error:
            self.error = error
            self._finished.put(None)
        finally:
            self._turn.release()

    def result(self) -> Any:
        """Wait for a worker to run it."""
        outcome = self._finished.get()
        if self.error is not None:
            raise self.error
        return outcome

    def close(self) -> None:
        """Wait for it if it has begun, and else see that it never does. This may be repeated."""
        # Another thread may be closing it too, and then keeps the turn.
        while not self._closed:
            if self._turn.acquire(timeout=RETRY_SECONDS):
                self._closed = True


class Workers:
    def __init__(self) -> None:
        self._queue: SimpleQueue[Task[Any] | None] = SimpleQueue()
        self._unfinished: set[Task[Any]] = set()
        self._threads = 0
        # These threads are not joined, and must not be at work while Python shuts down.
        atexit.register(self.dismiss)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dismiss()

    def offer[Outcome](self, task: Task[Outcome], threads: int = 1) -> Task[Outcome]:
        """Queue a task, with at least this many threads to take it."""
        while self._threads < threads:
            _thread.start_new_thread(self._serve, ())
            self._threads += 1
        self._unfinished.add(task)
        self._queue.put(task)
        return task

    def dismiss(self) -> None:
        """Wait for the tasks that have begun, drop the others, and end the threads."""
        for task in self._unfinished.copy():
            task.close()
        for _ in range(self._threads):
            self._queue.put(None)
        self._threads = 0
        atexit.unregister(self.dismiss)

    def _serve(self) -> None:
        for task in iter(self._queue.get, None):
            task.run()
            self._unfinished.discard(task)
            del task  # or an idle thread would keep its arrays alive


def in_order[Outcome](calls: Iterable[Callable[[], Outcome]], threads: int) -> Iterator[Outcome]:
    """What each call returns. They run on several threads, a few ahead of the one that is taken."""
    calls, threads = iter(calls), min(threads, MOST_THREADS)
    first = list(islice(calls, 2))
    if len(first) < 2:  # starting a thread would be the larger part of a small job
        yield from (call() for call in first)
        return
    running: deque[Task[Outcome]] = deque()
    with Workers() as workers:
        for call in chain(first, calls):
            running.append(workers.offer(Task(call), threads))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
