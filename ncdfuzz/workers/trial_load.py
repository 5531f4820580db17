"""The user's code is loaded in a worker first, since an import can hang or end its process."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

from ncdfuzz.model.policy import RAW
from ncdfuzz.model.settings import Limits
from ncdfuzz.registry.importing import LOAD_GUARD, guarded

if TYPE_CHECKING:
    from ncdfuzz.workers.job import Context


@contextmanager
def trial_loads(limits: Limits) -> Iterator[None]:
    token = LOAD_GUARD.set(partial(_load_twice, limits))
    try:
        yield
    finally:
        LOAD_GUARD.reset(token)


def loads_in_worker_first[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """For a function of the API that has the keywords `call_timeout` and `memory_limit`."""

    @wraps(function)
    def with_trial_loads(*args: P.args, **kwargs: P.kwargs) -> T:
        __tracebackhide__ = True
        with trial_loads(limits_in(kwargs)):
            return function(*args, **kwargs)

    return with_trial_loads


def limits_in(keywords: Mapping[str, Any]) -> Limits:
    memory = keywords.get("memory_limit", Limits.memory)
    return Limits(call_timeout=keywords.get("call_timeout"), memory=memory)


def _load_twice[T](limits: Limits, name: str, load: Callable[[], T]) -> T:
    from ncdfuzz.workers.job import Job
    from ncdfuzz.workers.pool import LocalPool
    from ncdfuzz.workers.portable import Unsendable

    job = Job(None, RAW, limits, shared=load, name=name)
    with suppress(Unsendable), LocalPool(job) as pool:
        pool.call(_load_quietly, name)
    return load()


def _load_quietly(context: Context, name: str) -> None:
    """Output and exceptions are dropped here, since the caller's own import repeats them."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    with suppress(Exception, SystemExit):
        guarded(name, context.shared)
