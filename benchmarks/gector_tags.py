"""How often the derived tags give back real corrections, when no vocabulary limits them.

python benchmarks/gector_tags.py GOLD.m2...
"""

from functools import reduce
from pathlib import Path

import click

from regress.models.gector.alignment import derive_rounds
from regress.models.gector.config import Conventions
from regress.models.gector.tags import TagSet
from regress.tasks.edits import apply_edits
from regress.tasks.m2 import read_m2


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=Path)
def main(files: tuple[Path, ...]) -> None:
    every_tag, limit = TagSet(), Conventions().rounds
    print(f"| File | Pairs that differ | Given back | In one round | Within {limit} |\n|:--|--:|--:|--:|--:|")
    for path in files:
        pairs = [(one.input, next(apply_edits(one.input, edits))) for one in read_m2(path) for edits in one.gold]
        pairs = [(source, target) for source, target in pairs if source != target]
        needed = []
        for source, target in pairs:
            rounds = derive_rounds(source, target, every_tag) or []
            if reduce(every_tag.apply, (tags for _, tags in rounds), source) == target:
                needed.append(len(rounds))
        counts = [len(needed), needed.count(1), sum(rounds <= limit for rounds in needed)]
        print(f"| {path.name} | {len(pairs):,} |", " | ".join(f"{count / len(pairs):.2%}" for count in counts), "|")


if __name__ == "__main__":
    main()
