"""`regress report`."""

from pathlib import Path

import click

from regress.errors import InputError


@click.command("report")
@click.argument("saved", metavar="[RUN]", required=False, type=Path)
@click.option("--checks", metavar="FILE", help="Judge the run by these rules, or by the pack of this name.")
@click.option("--waivers", metavar="FILE", help="Judge the run with these waivers.")
@click.option("--out", type=Path, metavar="DIR", help="Where the reports go. By default, the run's own folder.")
def command(saved: Path | None, checks: str | None, waivers: str | None, out: Path | None) -> int:
    """Draw a saved run's reports again, without running a model.

    RUN is a report folder or its result.json; by default, that of the last comparison.
    The exit code is the verdict's, as for compare.
    """
    from regress.cli.showing import show
    from regress.comparison import judge_again, rank_again
    from regress.config import load_config
    from regress.gate.ranking import RankedRuns
    from regress.reports.folder import clear_stale_reports, holding, report_files, write_reports
    from regress.reports.saved import read_saved

    saved = saved or Path(load_config().out)
    folder = saved if saved.is_dir() else saved.parent
    out = out or folder
    if out.resolve() != folder.resolve():
        if {path.resolve() for path in report_files(out)} & {path.resolve() for path in report_files(folder)}:
            raise InputError(saved, "the reports would overwrite this run.", "Choose another --out folder.")
        clear_stale_reports(out)
    if not saved.exists():
        raise InputError(saved, "there is no such run.", "Run `regress compare` first, or check the path.")
    with holding(out):
        run = read_saved(saved)
        # Even by the same rules: a waiver may have run out, and no figure is then taken on trust from result.json.
        run = rank_again(run, checks, waivers) if isinstance(run, RankedRuns) else judge_again(run, checks, waivers)
        write_reports(run, out)
    return show(run, out)
