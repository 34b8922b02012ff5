"""`regress cache`"""

from contextlib import suppress

import click


@click.command("cache")
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
def command(action: str) -> int:
    """Show or clear the cache of predictions. REGRESS_CACHE_DIR moves it."""
    from regress.errors import InputError
    from regress.running.cache import cache_files, cache_folder

    found = cache_files()
    finished = {file.stem for file in found if file.suffix == ".profile"}
    unfinished = {file.stem for file in found if file.suffix.startswith(".batch-")} - finished
    size = 0
    for file in found:
        try:
            with suppress(FileNotFoundError):  # a run that shares the cache has just removed it
                size += file.stat().st_size
                if action == "clear":
                    file.unlink()
        except OSError as error:
            raise InputError(file, f"cannot be removed ({error.strerror}).", "Check its permissions.") from None
    summary = f"{len(finished)} finished and {len(unfinished)} unfinished runs, {size / 1e6:.2f} MB"
    click.echo(f"{'Removed from ' if action == 'clear' else ''}{cache_folder()}: {summary}")
    return 0
