"""Sequence tagging: entities in BIO, BIOES or BILOU, or a plain tag on each token."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, filterfalse, repeat
from pathlib import Path
from typing import Any

from regress.errors import InputError, quote
from regress.tasks.base import PREDICTION_NAMES, Task
from regress.tasks.columns import Sentences, read_columns
from regress.tasks.data import Example, Examples, Predictions, Suite, Words
from regress.tasks.json_lines import Row, is_json_lines
from regress.tasks.lines import check_length
from regress.tasks.metadata import Comments, as_words
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record, Records, check_lengths, pair
from regress.tasks.scoring import Scorer
from regress.tasks.spans import Span, SpanScorer
from regress.tasks.tables import Table, read_table

OUTSIDE = "O"
_ENTITY_TAG = re.compile(r"([BIESLU])(?:[-_](.+))?")
_AS_BIOES = {"L": "E", "U": "S"}
_NEARLY_ALL = 0.9
_UNTYPED = "entity"


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str] | None:
    """The BIOES prefix and the entity type, or None if the tag is of no such scheme."""
    if tag == OUTSIDE:
        return OUTSIDE, ""
    match = _ENTITY_TAG.fullmatch(tag)
    return (_AS_BIOES.get(match[1], match[1]), match[2] or _UNTYPED) if match else None


def entities(tags: Words) -> list[Span] | None:
    """As conlleval reads them: `I` after `O` or after another type opens an entity. None if a tag is malformed."""
    found: list[Span] = []
    open_until = -1
    if tags.count(OUTSIDE) == len(tags):
        return found
    for index, tag in enumerate(tags):
        if tag == OUTSIDE:
            continue
        if (parts := split_tag(tag)) is None:
            return None
        prefix, kind = parts
        continues = prefix in "IE" and open_until == index and found[-1][2] == kind
        found.append((found.pop()[0] if continues else index, index + 1, kind))
        open_until = index + 1 if prefix in "BI" else -1
    return found


def _tags_in(examples: Examples) -> set[str]:
    return set(chain.from_iterable(examples.column("gold")))


def _marks_entities(tags: set[str]) -> bool:
    """Whether gold is in a span scheme. A few part-of-speech tags look like one (`L`, `S`, `U_X`); most do not."""
    return all(map(split_tag, tags)) or (OUTSIDE in tags and any(tag.startswith(("B-", "I-")) for tag in tags))


class Tagging(Task):
    name = "tagging"
    example_type = Example[Words, Words]
    output_type = Words
    input_names = ("tokens", "words", "text", "sentence")
    gold_names = ("ner_tags", "tags", "labels", "ner", "pos_tags", "upos")
    prediction_names = (*PREDICTION_NAMES, "predicted_tags", "pred_tags", "predicted_labels", "pred_labels")
    gold_role = "label"

    def read_gold(self, path: Path, options: ReadOptions) -> Iterator[Example[Any, Any]]:
        in_json = is_json_lines(path)
        tags: set[str] = set()
        line_of: dict[str, int] = {}  # where each tag is first seen
        for example in (self._json_gold if in_json else _column_gold)(path, options):
            if not tags.issuperset(example.gold):
                tags.update(example.gold)
                for place, tag in enumerate(example.gold):
                    line_of.setdefault(tag, example.line + (0 if in_json else place))
            yield example
        _check_gold_tags(path, line_of)

    def _json_gold(self, path: Path, options: ReadOptions) -> Iterator[Example[Words, Words]]:
        table = read_table(path, (), options.columns)
        columns = table.required_column("text", self.input_names), table.required_column("label", self.gold_names)
        for line, row, example_id, meta in table.gold_rows(columns):
            words, tags = (as_words(table.filled(line, row, column)) for column in columns)
            check_length(path, line, len(words))
            if len(words) != len(tags):
                problem = f"there are {len(words)} tokens and {len(tags)} tags."
                raise InputError(path, problem, "Give each token one tag.", line)
            yield Example(example_id, words, tags, meta, line)

    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> Records:
        if is_json_lines(path):
            records = self.records_from_table(read_table(path, (), options.columns), examples, options)
        else:
            records = self.records(_column_records(path, examples, options))
            ids = records.column("id")
            if any(ids) and set(ids) != set(examples.column("id")):  # taggers also number their own sentences
                records = records.with_column("id", repeat("", len(records)))
            records = pair(path, records, examples, self.words, options.match == "text")
        check_lengths(path, records, examples, records.column("output").sizes(), self.lengths(examples))
        return records

    def output_reader(self, table: Table, column: str) -> Callable[[Row], Words]:
        return lambda row: as_words(row[column])

    def as_json(self, output: Words) -> Row:
        return {"predicted_tags": output}

    def write_predictions(self, suite: Suite, predictions: Predictions) -> Iterator[str]:
        for words, tags in zip(suite.examples.column("input"), predictions.outputs, strict=True):
            fitted = tags if len(tags) == len(words) else ("?",) * len(words)
            yield "".join(f"{word}\t{tag}\n" for word, tag in zip(words, fitted, strict=True)) + "\n"

    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer:
        return EntityScorer(suite) if _marks_entities(_tags_in(suite.examples)) else TokenScorer(suite)

    def labels_of(self, output: Words) -> Iterable[str]:
        return ((split_tag(tag) or ("", tag))[1] or tag for tag in output)

    def rename_labels(self, output: Words, mapping: Mapping[str, str]) -> Words:
        """A key of the map is a whole tag or an entity type."""

        def rename(tag: str) -> str:
            if tag in mapping or tag[2:] not in mapping or not split_tag(tag):
                return mapping.get(tag, tag)
            return OUTSIDE if mapping[tag[2:]] == OUTSIDE else tag[:2] + mapping[tag[2:]]

        return tuple(map(rename, output))


def _check_gold_tags(path: Path, line_of: dict[str, int]) -> None:
    if _marks_entities(set(line_of)):
        for tag in filterfalse(split_tag, line_of):
            problem = f"the tag {quote(tag)} does not fit the file's BIO scheme."
            raise InputError(path, problem, "Write `O`, or a prefix and a type, such as `B-PER`.", line_of[tag])
    elif "" in line_of:
        raise InputError(path, "a tag is empty.", "Give each token its tag.", line_of[""])
    elif all(tag.lstrip("-").isdecimal() for tag in line_of):
        problem = "the tags are numbers, so it is not known where entities begin and end."
        raise InputError(path, problem, "Write their names, such as `B-PER`.", min(line_of.values()))


def _column_gold(path: Path, options: ReadOptions) -> Iterator[Example[Words, Words]]:
    comments = Comments()
    for batch in read_columns(path, options.columns, "label"):
        if batch.word_column is None:
            raise InputError(path, "there is only one column.", "Gold needs each token and its tag.", batch.lines[0])
        ids, metadata = zip(*map(comments.read, batch.comments), strict=True)
        words, tags = batch.column(batch.word_column), batch.column(batch.tag_column)
        yield from map(Example, ids, words, tags, metadata, batch.lines)


def _column_records(path: Path, examples: Examples, options: ReadOptions) -> Iterator[Record[Words]]:
    comments, rivals, done = Comments(), _RivalColumns(examples), 0
    for batch in read_columns(path, options.columns, "prediction"):
        expected = slice(done, done := done + len(batch.lines))
        ids = [comments.read(lines)[0] if lines else "" for lines in batch.comments]
        words: Iterable[Words | None] = repeat(None)  # kept only where they may differ
        if batch.word_column is not None:
            may_move = any(ids) and ids != examples.column("id")[expected]
            if may_move or not batch.has_words(examples.column("input")[expected]):
                words = batch.column(batch.word_column)
        yield from map(Record, batch.lines, batch.column(batch.tag_column), ids, words)
        if batch.width > 2 and "prediction" not in options.columns:
            rivals.add(batch, examples.column("gold")[expected])
    rivals.check(path)


class _RivalColumns:
    """Files often carry gold beside the outputs. Of two columns with gold's tags, the outputs agree with gold less."""

    def __init__(self, examples: Examples) -> None:
        self._examples = examples
        self._tokens, self._chosen = 0, 0
        self._known: Counter[int] = Counter()
        self._right: Counter[int] = Counter()

    @cached_property
    def _tags(self) -> set[str]:
        return _tags_in(self._examples)

    def add(self, batch: Sentences, expected: list[Words]) -> None:
        gold = list(chain.from_iterable(expected))
        self._tokens, self._chosen = self._tokens + len(gold), batch.tag_column
        for index in set(range(batch.width)) - {batch.word_column}:
            cells = list(chain.from_iterable(batch.column(index)))
            self._known[index] += sum(map(self._tags.__contains__, cells))
            self._right[index] += sum(map(str.__eq__, cells, gold))

    def check(self, path: Path) -> None:
        for index, known in self._known.items():
            if known > _NEARLY_ALL * self._tokens and self._right[index] < self._right[self._chosen]:
                problem = (
                    f"column {self._chosen + 1} may be a copy of gold, and the outputs may be in column {index + 1}."
                )
                raise InputError(path, problem, "Say which holds them with --column prediction=NUMBER.")


class EntityScorer(SpanScorer):
    def __init__(self, suite: Suite) -> None:
        super().__init__(suite.examples, "span", "entities", "sentence", "sentences")
        self.conventions = {"entities": "as in conlleval: I after O, or after another type, opens one"}

    def gold_spans(self, gold: Words) -> list[Span]:
        return entities(gold) or []

    def spans(self, index: int, output: Words) -> list[Span] | None:
        return entities(output) if len(output) == self.lengths[index] else None


class TokenScorer(SpanScorer):
    def __init__(self, suite: Suite) -> None:
        super().__init__(suite.examples, "token", "tokens", "sentence", "sentences")
        self.conventions = {"tags": "plain, one unit a token; precision and recall leave out O"}

    def gold_spans(self, gold: Words) -> list[Span]:
        return [(index, index + 1, tag) for index, tag in enumerate(gold)]

    def spans(self, index: int, output: Words) -> list[Span] | None:
        return self.gold_spans(output) if len(output) == self.lengths[index] else None

    def items(self, spans: list[Span]) -> Sequence[Span]:
        return [span for span in spans if span[2] != OUTSIDE]
