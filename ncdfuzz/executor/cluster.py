"""A pool on a Dask cluster, which does the scheduling and repeats the tasks of a lost worker.

Tasks run in fresh children of each Dask worker, one for each of its threads. A worker lives long,
so in its own process an edited module would stay stale, threads would share a plugin's contexts,
and a crash of the target would take other people's tasks with it.
"""

import multiprocessing
import pickle
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle
import distributed
from distributed.comm.addressing import resolve_address

from ncdfuzz.executor.pool import Context, Item, Pool, Result, Task
from ncdfuzz.executor.portable import PortableContext
from ncdfuzz.executor.processes import fresh_pool
from ncdfuzz.model.errors import BadInput, NcdfuzzError, describe

CONNECT_TIMEOUT_S = 10
FIRST_WORKER_TIMEOUT_S = 60
_RECOUNT_S = 2.0
_Client: Any = distributed.Client  # only partly typed
_Security: Any = distributed.Security


@contextmanager
def cluster_pool(context: Context, address: str, root: Path) -> Iterator[Pool]:
    for spec in (target.spec for target in context.targets):
        if spec.kind in ("compressor", "distance") and re.search("^__main__:|<.+>", spec.name):
            raise BadInput(f"A cluster cannot import {spec.label}. Define it at a module's top.")
    portable = PortableContext.of(context, root)
    name = f"ncdfuzz-{uuid4().hex}"
    with _connect(address) as client:
        try:
            with _reporting_failure():
                _install(client, name, portable)
            pool = _ClusterPool(client, name)
            pool.admit_workers()
            yield pool
        finally:
            if client.status == "running":
                with suppress(Exception):  # whatever a worker that never took it raises
                    client.unregister_worker_plugin(name)


def _install(client: Any, name: str, portable: PortableContext) -> None:
    try:
        client.register_plugin(_Janitor(name, client.id), name=name)
        client.register_plugin(_Children(portable), name=name)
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


class _ClusterPool(Pool):
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        self._threads, self._counted = 1, -_RECOUNT_S

    @property
    def workers(self) -> int:
        if time.monotonic() - self._counted > _RECOUNT_S:  # workers come and go
            with _reporting_failure():
                self._threads = max(1, sum(self._client.nthreads().values()))
            self._counted = time.monotonic()
        return self._threads

    def admit_workers(self) -> None:
        """Refuse a differing worker before any work. One that joins later fails its first task."""
        checks = [
            self._start(_nothing, None, workers=[address], allow_other_workers=True)
            for address in self._client.nthreads()
        ]
        for wait in checks:
            wait()

    def _start(self, task: Task[Item, Result], item: Item, **place: Any) -> Callable[[], Result]:
        # As bytes, since Dask would look inside the item for its own keys and collections.
        call = cloudpickle.dumps((task, item))
        with _reporting_failure():
            future = self._client.submit(_relay, self._name, call, pure=False, **place)
        wait: Callable[[], Result] = _reporting_failure()(future.result)
        return wait


@contextmanager
def _reporting_failure() -> Iterator[None]:
    try:
        yield
    except (CancelledError, OSError, distributed.KilledWorker) as error:
        raise NcdfuzzError(
            f"The Dask cluster failed with {describe(error)}. See its logs, then run this again."
        ) from error


class _Children(distributed.WorkerPlugin):
    """Dask hands a plugin to every worker once, also to those that join later."""

    def __init__(self, portable: PortableContext) -> None:
        self.portable = portable

    def setup(self, worker: Any) -> None:
        # A daemon may have no children, lest they be orphaned. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        opener = partial(_open_or_refuse, self.portable, worker.address)
        self.pool = fresh_pool(opener, worker.state.nthreads)

    def teardown(self, worker: Any) -> None:
        self.pool.close()


class _Janitor(distributed.SchedulerPlugin):
    """Clears the cluster of a client's processes and data, even if that client was killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def _open_or_refuse(portable: PortableContext, worker: str) -> Context:
    try:
        return portable.open()
    except (NcdfuzzError, ImportError) as error:
        raise BadInput(
            f"The worker at {worker} is refused. {str(error).rstrip('.')}. "
            "Give it the same packages and files as this machine, or stop it."
        ) from None


def _relay(name: str, call: bytes) -> Any:
    children: Any = distributed.get_worker().plugins[name]
    return next(children.pool.map(_unpickle_and_run, [call]))


def _unpickle_and_run(context: Context, call: bytes) -> Any:
    task, item = pickle.loads(call)
    return task(context, item)


def _nothing(context: Context, item: None) -> None:
    pass
