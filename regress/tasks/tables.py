"""CSV, TSV and JSON Lines, as rows of named cells."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from regress.errors import InputError, suggest
from regress.tasks.data import Metadata
from regress.tasks.json_lines import Row, is_json_lines, json_names, json_rows
from regress.tasks.limits import MAX_LINE_LENGTH
from regress.tasks.lines import first_lines, read_lines
from regress.tasks.metadata import add_field, as_text, as_written, field_name

TABLE_SUFFIXES = (".csv", ".tsv")
ID_NAMES = ("id", "idx", "index", "uid", "guid", "example_id", "sent_id", "sentence_id")
_TITLE_LINES = 20
_QUOTED_FOR_ITS_QUOTES = re.compile(r'"[^"]*(?:""[^"]*)+"')


@dataclass(frozen=True)
class Table:
    path: Path
    names: list[str]
    rows: Callable[[], Iterator[tuple[int, Row]]]  # reads them from the file, each with its line
    chosen: Mapping[str, str]  # role -> the column that the user named for it

    def chosen_name(self, role: str) -> str:
        """The column that the user gave for the role, by its name or its number. Empty if there is none."""
        name = field_name(self.chosen.get(role, ""))
        by_number = (
            dict(zip(map(str, range(1, len(self.names) + 1)), self.names, strict=True)) if name.isdecimal() else {}
        )
        return name if name in self.names else by_number.get(name, name)

    def column(self, role: str, usual: Sequence[str]) -> str | None:
        """The user's choice for the role, else its first usual name, else the one other that is here."""
        if (name := self.chosen_name(role)) in self.names:
            return name
        taken = {field_name(name) for other, name in self.chosen.items() if other != role}
        found = [name for name in usual if name in self.names and name not in taken]
        if len(found) > 1 and found[0] != usual[0]:
            problem = f"both `{found[0]}` and `{found[1]}` could be the {role} column."
            raise InputError(self.path, problem, f"Choose one with --column {role}=NAME.")
        return found[0] if found else None

    def required_column(self, role: str, usual: Sequence[str]) -> str:
        name = self.column(role, usual)
        if name is None:
            problem = f"there is no {role} column among {', '.join(self.names[:20]) or 'its empty records'}."
            raise InputError(self.path, problem, f"Call it `{usual[0]}`, or name it with --column {role}=NAME.")
        return name

    def check_chosen(self, roles: Collection[str]) -> None:
        """A mistyped name must not send us on to one of the usual columns."""
        for role, name in self.chosen.items():
            if role in roles and self.chosen_name(role) not in self.names:
                raise InputError(self.path, f"there is no column `{name}`.", suggest(name, self.names))

    def gold_rows(self, used: Collection[str | None]) -> Iterator[tuple[int, Row, str, Metadata]]:
        """Each row with its id and, as metadata, the cells of the columns not in use."""
        self.check_chosen(self.chosen.keys() - {"prediction", "confidence"})
        id_column = self.column("id", ID_NAMES)
        for line, row in self.rows():
            meta: Metadata = {}
            for name, value in row.items():
                if name != id_column and name not in used:
                    add_field(meta, name, value)
            yield line, row, as_text(row.get(id_column)) if id_column else "", meta

    def filled(self, line: int, row: Row, name: str) -> Any:
        value = row.get(name)
        if value is None or value == [] or (isinstance(value, str) and not value.strip()):
            raise InputError(self.path, f"`{name}` is empty.", "Fill it in, or remove the row.", line)
        return value

    def text(self, line: int, row: Row, name: str) -> str:
        """A model's input, which may be empty but not absent."""
        if row.get(name) is None or isinstance(row[name], list | dict):
            raise InputError(self.path, f"the record has no text in `{name}`.", "Fill it in, or remove the row.", line)
        return as_written(row[name])


def read_table(path: Path, known: Collection[str], chosen: Mapping[str, str]) -> Table:
    """Read a file whose header holds one of the `known` or `chosen` names, or whose columns are chosen by number."""
    if is_json_lines(path):
        return Table(path, json_names(path), partial(json_rows, path), chosen)
    header = find_header(path, {*known, *map(field_name, chosen.values())})
    by_number = bool(chosen) and all(name.isdecimal() for name in chosen.values())
    usual = [name for name in header.names if name in known] if header else []
    # With numbers, one usual name may be data, such as the text "label". Among outputs, "prediction" is not.
    if header and (not by_number or len(usual) > 1 or "prediction" in usual):
        return _read_delimited(path, header, chosen)
    if by_number:
        delimiter = _delimiters(path)[0]
        _, cells = next(_cells(path, delimiter, delimiter != "\t", 0), (0, []))
        numbers = [str(number + 1) for number in range(len(cells))]
        return _read_delimited(path, Header(0, delimiter, numbers, delimiter != "\t"), chosen)
    if not first_lines(path, 1):
        raise InputError(path, "the file is empty.", "Check the step that wrote it.")
    remedy = "Name the columns with --column ROLE=NAME or, if there is no header, with --column ROLE=NUMBER."
    raise InputError(path, f"found no header with a column such as `{'`, `'.join(list(known)[:3])}`.", remedy)


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]
    quoted: bool  # whether quote marks enclose cells, or are text


def find_header(path: Path, known: Collection[str]) -> Header | None:
    """The row near the top with the most known names. Rows above it may be titles, but not data."""
    top = list(islice(read_lines(path), _TITLE_LINES))
    best, most = None, 0
    for delimiter in _delimiters(path):
        rows = [[field_name(cell.strip().strip('"')) for cell in line.split(delimiter)] for line in top]
        widest_title = 0
        for number, names in enumerate(rows, 1):
            count = sum(name in known and not name.isdecimal() for name in names)
            width = sum(map(bool, names))
            if count > most and (widest_title < width or count > 1 or count == width == widest_title):
                best, most = (number, delimiter), count
            widest_title = max(widest_title, width)
    if best is None:
        return None
    number, delimiter = best
    # In a tab-separated file a quote mark is text, unless even the header is in quotes, as R writes it.
    quoted = delimiter != "\t" or top[number - 1].startswith('"')
    _, cells = next(_cells(path, delimiter, quoted, number - 1))
    while not cells[-1].strip():  # or a row with a separator too many would fit
        cells.pop()
    return Header(number, delimiter, [field_name(cell) for cell in cells], quoted)


def _delimiters(path: Path) -> str:
    return ",;\t" if path.suffix.lower() == ".csv" else "\t,;"


def _cells(path: Path, delimiter: str, quoted: bool, skip: int) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty. `""` alone is one empty cell, as in a CSV file of one column."""
    lines = islice(read_lines(path), skip, None)
    rows = map(split_at_tabs, lines)
    numbered = _csv_cells(path, lines, delimiter, skip) if quoted else enumerate(rows, skip + 1)
    return ((number, cells) for number, cells in numbered if any(map(str.strip, cells)) or (quoted and cells == [""]))


def split_at_tabs(line: str) -> list[str]:
    return list(map(_unquoted, line.split("\t"))) if '""' in line else line.split("\t")


def _unquoted(cell: str) -> str:
    """pandas and spreadsheets quote a tab-separated cell that holds a quote mark. No one types that form."""
    return cell[1:-1].replace('""', '"') if _QUOTED_FOR_ITS_QUOTES.fullmatch(cell) else cell


def _csv_cells(path: Path, lines: Iterator[str], delimiter: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    ended = (f"{line}\n" if line.strip() else "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, strict=True, skipinitialspace=True)
    number = skip + 1
    try:
        for cells in reader:
            yield number, cells
            number = skip + reader.line_num + 1
    except csv.Error as error:
        remedy = 'A cell that holds a quote mark must be put in quotes, with that mark doubled ("").'
        raise InputError(path, f"the quoting is broken ({error}).", remedy, number) from None


def _read_delimited(path: Path, header: Header, chosen: Mapping[str, str]) -> Table:
    names = [name or f"column_{number}" for number, name in enumerate(header.names, 1)]
    if repeated := next((name for name, count in Counter(names).items() if count > 1), None):
        raise InputError(path, f"two columns are called `{repeated}`.", "Rename one of them.", header.line)
    return Table(path, names, partial(_delimited_rows, path, header, names), chosen)


def _delimited_rows(path: Path, header: Header, names: list[str]) -> Iterator[tuple[int, Row]]:
    for number, cells in _cells(path, header.delimiter, header.quoted, header.line):
        if len(cells) > len(names) and any(map(str.strip, cells[len(names) :])):
            problem = f"the row has {len(cells)} cells, but there are {len(names)} columns."
            raise InputError(path, problem, f"A cell probably holds the separator {header.delimiter!r}.", number)
        if header.line and len(cells) == len(names) and _is_header(cells, header.names):
            raise InputError(path, "the header is repeated.", "Files were probably joined. Remove this row.", number)
        yield number, dict(zip(names, cells, strict=False))


def _is_header(cells: list[str], names: list[str]) -> bool:
    shortest = min(cells, key=len)  # as it is the quickest to respell
    return field_name(shortest) in names and list(map(field_name, cells)) == names
