"""Run tasks on a Dask cluster. Dask schedules them, and repeats those of a machine that is lost.

Each Dask thread hands its tasks to an ncdfuzz worker instead of running them itself. A Dask process
lives long, so it would keep old versions of edited modules, and a crash of the target would end
other people's tasks too.
"""

import pickle
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any
from uuid import uuid4

import distributed
from distributed.comm.addressing import resolve_address

from ncdfuzz.model.errors import BadInput, NcdfuzzError, describe
from ncdfuzz.workers.job import Context, Done, Task
from ncdfuzz.workers.pool import TASKS_PER_WORKER, LocalPool, Messages, Pool
from ncdfuzz.workers.portable import Mismatch, PackedJob

CONNECT_TIMEOUT_S = 10
FIRST_WORKER_TIMEOUT_S = 60
_RECOUNT_S = 2.0
_Client: Any = distributed.Client  # only partly typed
_Security: Any = distributed.Security


class ClusterPool(Pool):
    def __init__(self, packed: PackedJob, address: str) -> None:
        super().__init__(packed)
        self._client, self._name = _connect(address), f"ncdfuzz-{uuid4().hex}"
        self._threads, self._counted = 1, -_RECOUNT_S
        try:
            with _reporting_failure():
                _install(self._client, self._name, packed)
                # An empty task for each machine finds those with other code before any real work.
                places = (
                    {"workers": [each], "allow_other_workers": True}
                    for each in self._client.nthreads()
                )
                for future in [self._submit(_nothing, None, **place) for place in places]:
                    self._result(future)
        except BaseException:
            self.close()
            raise

    @property
    def workers(self) -> int:
        if time.monotonic() - self._counted > _RECOUNT_S:  # workers come and go
            with _reporting_failure():
                self._threads = max(1, sum(self._client.nthreads().values()))
            self._counted = time.monotonic()
        return self._threads

    def close(self) -> None:
        with self._client, suppress(Exception):  # whatever a worker that never took it raises
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)

    def stream[Item](self, task: Task[Item, Any], items: Iterable[Item]) -> Messages:
        started: deque[tuple[int, Any]] = deque()
        with _reporting_failure():
            for number, item in enumerate(items):
                started.append((number, self._submit(task, item)))
                if len(started) >= TASKS_PER_WORKER * self.workers:
                    oldest, future = started.popleft()
                    yield Done(oldest, self._result(future))
            for number, future in started:
                yield Done(number, self._result(future))

    def _submit[Item](self, task: Task[Item, Any], item: Item, **place: Any) -> Any:
        # As bytes, since Dask would look inside the item for its own keys and collections.
        call = pickle.dumps((task, item))
        return self._client.submit(_relay, self._name, call, pure=False, **place)

    def _result(self, future: Any) -> Any:
        build, value = future.result()
        self.note_build(build)
        return value


def _install(client: Any, name: str, packed: PackedJob) -> None:
    try:
        client.register_plugin(_Janitor(name, client.id), name=name)
        client.register_plugin(_Pools(packed), name=name)
    except OSError:
        raise
    except Exception as error:  # a worker's failure to import arrives as a bare Exception
        raise BadInput(
            f"The cluster cannot load ncdfuzz: {error}. Install this version of ncdfuzz, with the "
            "dask extra, for the scheduler and for every worker."
        ) from None


def _connect(address: str) -> Any:
    try:
        if not address:  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        resolve_address(address)  # a client that fails on this prints a traceback as it goes
        if address.startswith(("tls:", "wss:")) and not _Security().tls_ca_file:  # and on this
            raise ValueError("Dask's configuration names no TLS certificates")
        client = _Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. "
            "Give the address that `dask scheduler` printed, such as tcp://HOST:8786."
        ) from None
    try:
        client.wait_for_workers(1, timeout=FIRST_WORKER_TIMEOUT_S)
    except TimeoutError:
        client.close()
        raise BadInput(f"The cluster has no workers. Start one: dask worker {address}") from None
    return client


@contextmanager
def _reporting_failure() -> Iterator[None]:
    try:
        yield
    except (CancelledError, OSError, distributed.KilledWorker) as error:
        raise NcdfuzzError(
            f"The Dask cluster failed with {describe(error)}. See its logs, then run this again."
        ) from error


class _Pools(distributed.WorkerPlugin):
    """Dask hands a plugin to every worker once, also to those that join later."""

    def __init__(self, packed: PackedJob) -> None:
        self.packed = packed

    def setup(self, worker: Any) -> None:
        self.idle: SimpleQueue[LocalPool] = SimpleQueue()
        self.count, self.ended = worker.state.nthreads, threading.Event()
        for _ in range(self.count):
            self.idle.put(LocalPool(self.packed))

    def teardown(self, worker: Any) -> None:
        self.ended.set()
        for pool in [self.idle.get() for _ in range(self.count)]:
            pool.close()
            self.idle.put(pool)

    def run[Item](self, task: Task[Item, Any], item: Item) -> tuple[str, Any]:
        pool, items = self.idle.get(), [] if self.ended.is_set() else [item]
        try:
            done = [m for m in pool.until(self.ended.is_set, task, items) if isinstance(m, Done)]
            if self.ended.is_set():
                raise CancelledError
            return pool.build, done[0].value
        finally:
            self.idle.put(pool)


class _Janitor(distributed.SchedulerPlugin):
    """Clears the cluster of a client's processes and data, even if that client was killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def _relay(name: str, call: bytes) -> Any:
    worker: Any = distributed.get_worker()
    try:
        return worker.plugins[name].run(*pickle.loads(call))
    except Mismatch as error:
        raise BadInput(
            f"The worker at {worker.address} is refused. {str(error).rstrip('.')}. "
            "Give it the same packages and files as this machine, or stop it."
        ) from None


def _nothing(context: Context, item: None) -> None:
    pass
