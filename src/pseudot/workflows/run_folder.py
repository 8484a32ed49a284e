"""Who may write to a run folder."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pseudot.errors import PseudotError, listing
from pseudot.run_files import RECORD, read_record

_LOCK = ".lock"


@contextmanager
def staging(run: Path) -> Iterator[Path]:
    """A hidden folder whose files move into the run once all are written, so that a failure leaves none."""
    with tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=run) as folder:
        yield Path(folder)
        for file in sorted(Path(folder).iterdir()):
            file.replace(run / file.name)


def _remove_leftovers(run: Path) -> None:
    """Of a run that was killed while it wrote."""
    for path in run.glob(".????????.partial*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def require_free(run: Path, *, resume: bool = False) -> None:
    """Refuse a folder whose files a new run would overwrite or mix with."""
    if run.exists() and not run.is_dir():
        raise PseudotError(f"--out {run} is a file. Give a new or empty folder.")
    if (run / RECORD).exists():
        unfinished = not read_record(run).get("finished", True)
        # A run that failed before its first checkpoint has left nothing worth keeping.
        if resume or (unfinished and [path.name for path in run.glob("[!.]*")] == [RECORD]):
            return
        hint = ", or pass --resume to finish it" if unfinished else ""
        raise PseudotError(f"{run} already holds a run. Choose another --out{hint}.")
    if contents := sorted(path.name for path in run.glob("[!.]*")):
        raise PseudotError(f"--out {run} is not empty ({listing(contents, 3)}). Give a new or empty folder.")


@contextmanager
def claim(run: Path, *, resume: bool = False) -> Iterator[None]:
    """Hold the folder against other runs. The system frees the lock when the process dies."""
    is_new = not run.exists()
    if not run.is_dir():
        require_free(run)
    lock = FileLock(run / _LOCK, blocking=False)
    try:
        run.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise PseudotError(f"Another pseudot run is writing to {run}. Choose another --out.") from None
    except OSError as error:
        raise PseudotError(
            f"Cannot write to {run.absolute()}: {error.strerror}. Choose another --out."
        ) from error
    try:
        require_free(run, resume=resume)
        _remove_leftovers(run)
        yield
    finally:
        with suppress(OSError):  # Windows cannot delete an open file; the leftover is harmless.
            (run / _LOCK).unlink()
        lock.release()
        if is_new and not any(run.iterdir()):
            run.rmdir()
