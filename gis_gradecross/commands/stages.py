"""What the commands that read scans share."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike

from gis_gradecross.core.types import File, Progress


def as_list(files: File | Iterable[File]) -> list[str]:
    """One file or several."""
    return list(map(str, [files] if isinstance(files, str | PathLike) else files))


def batch_options(jobs: int | None, scheduler: str | None, keep_cache: bool) -> dict[str, object]:
    """As the results record them: by their names on the command line."""
    return {"jobs": jobs, "scheduler": scheduler, "no_keep_cache": not keep_cache}


def begin_stage(
    stages: Mapping[str, tuple[float, float]], progress: Progress | None, name: str
) -> Callable[[float], None]:
    """Announce a stage, and return the function that reports the share of it that is done.

    `stages` has the share of the whole run at which each begins and ends.
    """
    start, end = stages[name]

    def advance(done: float) -> None:
        if progress:
            progress(name, start + done * (end - start))

    advance(0.0)
    return advance
