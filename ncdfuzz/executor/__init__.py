"""Run tasks on a target: in this process, in local processes, or on a Dask cluster."""

import multiprocessing
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import Literal, TypeAlias

from ncdfuzz.executor.pool import Context, InlinePool, Pool, default_jobs
from ncdfuzz.model.extras import needs_extra
from ncdfuzz.model.policy import Policy
from ncdfuzz.model.settings import check_jobs
from ncdfuzz.model.target import Target

__all__ = ["Context", "Pool", "Start", "default_jobs", "open_pool", "safe_start"]

Start: TypeAlias = Literal["inline", "fork", "fresh"]
"""No local workers, ones that inherit the context, or ones that open it anew by name."""


def safe_start(*, by_name: bool) -> Start:
    """The quickest way in which this process can start workers."""
    if multiprocessing.current_process().daemon:  # it may have no children
        return "inline"
    # In a fork, a lock that another thread held stays locked, be it only that of standard input.
    if len(sys._current_frames()) > 1:
        return "fresh" if by_name else "inline"
    return "fork"


def open_pool(
    targets: Sequence[Target],
    policy: Policy,
    *,
    start: Start = "fork",
    jobs: int | None = None,
    scheduler: str | None = None,
    root: Path = Path(),
    shared: object = None,
) -> AbstractContextManager[Pool]:
    """Workers that each hold `targets`, `policy` and `shared`, until the `with` block ends.

    A cluster takes no notice of `start` and `jobs`. Its workers, like fresh ones, open each target
    from its spec, looking for files from `root`.
    """
    context = Context(tuple(targets), policy, shared)
    if scheduler is not None:
        with needs_extra("dask", "--scheduler"):
            from ncdfuzz.executor.cluster import cluster_pool
        return cluster_pool(context, scheduler, root)
    jobs = default_jobs() if jobs is None else jobs
    check_jobs(jobs)
    if start == "inline":
        return nullcontext(InlinePool(context))
    from ncdfuzz.executor.processes import forked_pool, fresh_pool

    if start == "fork":
        return forked_pool(context, jobs)
    from ncdfuzz.executor.portable import PortableContext

    return closing(fresh_pool(PortableContext.of(context, root).open, jobs))
