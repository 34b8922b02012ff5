"""The report folder. It holds the files of one run, or none."""

from collections.abc import Callable
from pathlib import Path

from regress.errors import InputError
from regress.files import write_text
from regress.gate.judge import Run
from regress.reports.html import html_report
from regress.reports.junit import junit_xml
from regress.reports.markdown import markdown_summary
from regress.reports.saved import RESULT_FILE, RUN_FILE, result_json, write_examples

# The result comes last, so that where it is, the others are too.
REPORTS: dict[str, Callable[[Run], str]] = {
    "report.html": html_report,
    "summary.md": markdown_summary,
    "junit.xml": junit_xml,
    RESULT_FILE: result_json,
}


def report_files(out: Path) -> list[Path]:
    return [out / name for name in [*reversed(REPORTS), RUN_FILE]]


def clear_reports(out: Path) -> None:
    """Remove an earlier run's files, so that a stale pass cannot be uploaded."""
    for path in report_files(out):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(path, f"cannot be replaced ({error.strerror}).", "Choose another --out folder.") from None


def write_reports(run: Run, out: Path) -> None:
    run.result.run_hash = write_examples(run.flips, out / RUN_FILE)
    for name, text in [(name, render(run)) for name, render in REPORTS.items()]:
        write_text(out / name, text)


def write_or_clear(run: Run, out: Path) -> None:
    """All of the reports or, if one cannot be written, none."""
    try:
        write_reports(run, out)
    except BaseException:
        clear_reports(out)
        raise
