"""The report folder. It holds the files of one run, or none."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from regress.errors import InputError, writing
from regress.files import scratch, write_text
from regress.gate.judge import Run
from regress.gate.ranking import RankedRuns
from regress.locks import locked
from regress.outputs import try_writing
from regress.reports.html import html_report
from regress.reports.junit import junit_xml
from regress.reports.markdown import markdown_summary
from regress.reports.saved import (
    CANDIDATES_FOLDER,
    PATCHED_FOLDER,
    RESULT_FILE,
    RUN_FILE,
    candidate_folder,
    result_json,
    write_examples,
)

REPORTS: dict[str, Callable[[Run | RankedRuns], str]] = {
    "report.html": html_report,
    "summary.md": markdown_summary,
    "junit.xml": junit_xml,
    RESULT_FILE: result_json,
}


def report_files(out: Path) -> list[Path]:
    return [folder / name for folder in [out, *_inner_folders(out)] for name in [*reversed(REPORTS), RUN_FILE]]


def _inner_folders(out: Path) -> list[Path]:
    candidates = [folder for folder in out.glob(f"{CANDIDATES_FOLDER}/*/") if folder.name.isdecimal()]
    return [*candidates, *out.glob(f"{PATCHED_FOLDER}/")]


def clear_reports(out: Path, but: Collection[Path] = ()) -> None:
    """Remove an earlier run's files, so that a stale pass cannot be uploaded."""
    for path in report_files(out):
        if path not in but:
            with writing(path):
                path.unlink(missing_ok=True)
    for folder in _inner_folders(out):
        with suppress(OSError):  # whatever else the user keeps there stays
            folder.rmdir()
            (out / CANDIDATES_FOLDER).rmdir()


def clear_stale_reports(out: Path) -> None:
    """For a caller that does not hold the folder yet."""
    if any(map(os.path.lexists, report_files(out))):
        with ExitStack() as held:  # or another run might lose files as it moves its reports in
            with suppress(InputError):  # a disk with no room for the lock must still lose its stale pass
                held.enter_context(locked(out, inside=True))
            clear_reports(out)


@contextmanager
def holding(out: Path) -> Iterator[Path]:
    """Runs that share a folder take turns, so that none ends on another's verdict. Gives a place for drafts."""
    with locked(out, inside=True), scratch(out / ".regress.partial") as draft:
        yield draft


@contextmanager
def fresh_folder(out: Path) -> Iterator[None]:
    """Hold the folder, cleared, for a run that is about to start."""
    with holding(out):
        clear_reports(out)
        with writing(out):
            try_writing(out)
        yield


def write_reports(run: Run | RankedRuns, out: Path) -> None:
    """Nothing in the folder changes until every new file is written."""
    with holding(out) as draft, writing(out):
        names = [path.relative_to(draft) for path in _write(run, draft)]
        # The result comes last, so that where it is, the others are too. But a saved run that is judged again must
        # outlive a kill at any point, so it is replaced before the reports that show it.
        saved = [name for name in names if name.name in (RUN_FILE, RESULT_FILE) and (out / name).exists()]
        clear_reports(out, but=[out / name for name in saved])
        for name in dict.fromkeys(saved + names):
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).replace(out / name)


def _write(run: Run | RankedRuns, folder: Path) -> Iterator[Path]:
    if isinstance(run, RankedRuns):
        for number, one in enumerate(run.runs, 1):
            yield from _write(one, folder / candidate_folder(number))
    else:
        if run.patched:
            yield from _write(run.patched, folder / PATCHED_FOLDER)
        run.result.run_hash = write_examples(run.flips, folder / RUN_FILE)
        yield folder / RUN_FILE
    for name, render in REPORTS.items():
        write_text(folder / name, render(run))
        yield folder / name
