"""Choose where a job runs: in workers on this machine, or on a cluster."""

from ncdfuzz.model.extras import needs_extra
from ncdfuzz.model.settings import check_jobs
from ncdfuzz.workers.job import Job
from ncdfuzz.workers.pool import LocalPool, Pool
from ncdfuzz.workers.portable import PackedJob


def open_pool(job: Job, jobs: int | None = 1, scheduler: str | None = None) -> Pool:
    """With `jobs` of None, a worker for each core. A cluster takes no notice of `jobs`."""
    if scheduler is not None:
        with needs_extra("dask", "--scheduler"):
            from ncdfuzz.workers.cluster import ClusterPool
        return ClusterPool(PackedJob.of(job), scheduler)
    jobs = default_jobs() if jobs is None else jobs
    check_jobs(jobs)
    return LocalPool(job, jobs)


def default_jobs() -> int:
    """The cores that this process may use, within its container's quota."""
    from loky import cpu_count

    return int(cpu_count())
