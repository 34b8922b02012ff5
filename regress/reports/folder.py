"""The report folder. It holds the files of one run, or none."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from regress.errors import InputError
from regress.files import write_text
from regress.gate.judge import Run
from regress.gate.ranking import RankedRuns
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

# The result comes last, so that where it is, the others are too.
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


def clear_reports(out: Path) -> None:
    """Remove an earlier run's files, so that a stale pass cannot be uploaded."""
    for path in report_files(out):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(path, f"cannot be replaced ({error.strerror}).", "Choose another --out folder.") from None
    for folder in _inner_folders(out):
        with suppress(OSError):  # whatever else the user keeps there stays
            folder.rmdir()
            (out / CANDIDATES_FOLDER).rmdir()


def write_reports(run: Run | RankedRuns, out: Path) -> None:
    if isinstance(run, RankedRuns):
        for number, one in enumerate(run.runs, 1):
            write_reports(one, out / candidate_folder(number))
    else:
        if run.patched:
            write_reports(run.patched, out / PATCHED_FOLDER)
        run.result.run_hash = write_examples(run.flips, out / RUN_FILE)
    for name, text in [(name, render(run)) for name, render in REPORTS.items()]:
        write_text(out / name, text)


def write_or_clear(run: Run | RankedRuns, out: Path) -> None:
    """All of the reports or, if one cannot be written, none."""
    try:
        write_reports(run, out)
    except BaseException:
        clear_reports(out)
        raise
