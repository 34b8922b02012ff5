"""Sequence tagging: entities in BIO, BIOES or BILOU, or a plain tag on each token."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain, repeat
from pathlib import Path
from sys import intern
from typing import Any

from regress.errors import InputError, quote
from regress.tasks.base import PREDICTION_NAMES, Examples, Task
from regress.tasks.columns import Sentences, read_columns
from regress.tasks.data import Example, Predictions, Suite, Words
from regress.tasks.lines import Comments, check_length
from regress.tasks.metadata import as_words
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record, check_lengths, pair
from regress.tasks.scoring import Scorer
from regress.tasks.spans import Span, SpanScorer
from regress.tasks.tables import Row, Table, is_json_lines, read_table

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
    return set().union(*(example.gold for example in examples))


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

    def read_gold(self, path: Path, options: ReadOptions) -> list[Example[Any, Any]]:
        examples = list((self._json_gold if is_json_lines(path) else _column_gold)(path, options))
        tags = _tags_in(examples)
        if _marks_entities(tags):
            for example in () if all(map(split_tag, tags)) else examples:
                if not all(map(split_tag, example.gold)):
                    place = [split_tag(tag) for tag in example.gold].index(None)
                    problem = f"the tag {quote(example.gold[place])} does not fit the file's BIO scheme."
                    line = example.line + (0 if is_json_lines(path) else place)
                    raise InputError(path, problem, "Write `O`, or a prefix and a type, such as `B-PER`.", line)
        elif "" in tags:
            line = next(example.line + example.gold.index("") for example in examples if "" in example.gold)
            raise InputError(path, "a tag is empty.", "Give each token its tag.", line)
        elif tags and all(tag.lstrip("-").isdecimal() for tag in tags):
            problem = "the tags are numbers, so it is not known where entities begin and end."
            raise InputError(path, problem, "Write their names, such as `B-PER`.", examples[0].line)
        return examples

    def _json_gold(self, path: Path, options: ReadOptions) -> Iterator[Example[Words, Words]]:
        table = read_table(path, (), options.columns)
        columns = table.required_column("text", self.input_names), table.required_column("label", self.gold_names)
        for line, row, example_id, meta in table.gold_rows(columns):
            words, tags = (tuple(map(intern, as_words(table.filled(line, row, column)))) for column in columns)
            check_length(path, line, len(words))
            if len(words) != len(tags):
                problem = f"there are {len(words)} tokens and {len(tags)} tags."
                raise InputError(path, problem, "Give each token one tag.", line)
            yield Example(example_id, words, tags, meta, line)

    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> list[Record]:
        if is_json_lines(path):
            records = self.records_from_table(read_table(path, (), options.columns), examples, options)
        else:
            records = _column_records(path, examples, options)
            records = pair(path, records, examples, self.words, options.match == "text")
        check_lengths(path, records, [len(record.output) for record in records], examples, self.words)
        return records

    def output_from(self, table: Table, row: Row, column: str) -> Words:
        return tuple(map(intern, as_words(row[column])))

    def as_json(self, output: Words) -> Row:
        return {"predicted_tags": output}

    def write_predictions(self, suite: Suite, predictions: Predictions) -> str:
        lines = []
        for example, tags in zip(suite.examples, predictions.outputs, strict=True):
            fitted = tags if len(tags) == len(example.input) else ("?",) * len(example.input)
            lines += [f"{word}\t{tag}\n" for word, tag in zip(example.input, fitted, strict=True)] + ["\n"]
        return "".join(lines)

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


def _column_gold(path: Path, options: ReadOptions) -> Iterator[Example[Words, Words]]:
    comments = Comments()
    for batch in read_columns(path, options.columns, "label"):
        if batch.word_column is None:
            raise InputError(path, "there is only one column.", "Gold needs each token and its tag.", batch.lines[0])
        ids, metadata = zip(*map(comments.read, batch.comments), strict=True)
        words, tags = (batch.column(index, shared=True) for index in (batch.word_column, batch.tag_column))
        yield from map(Example, ids, words, tags, metadata, batch.lines)


def _column_records(path: Path, examples: Examples, options: ReadOptions) -> list[Record]:
    records: list[Record] = []
    comments, ids, rivals = Comments(), [], _RivalColumns(examples)
    for batch in read_columns(path, options.columns, "prediction"):
        expected = examples[len(records) : len(records) + len(batch.lines)]
        words: Iterable[Words | None] = repeat(None)  # kept only to tell where they differ
        if batch.word_column is not None and not batch.has_words([example.input for example in expected]):
            words = batch.column(batch.word_column)
        records += map(Record, batch.lines, batch.column(batch.tag_column), repeat(""), words)
        ids += [comments.read(lines)[0] for lines in batch.comments if lines]
        if batch.width > 2 and "prediction" not in options.columns:
            rivals.add(batch, expected)
    rivals.check(path)
    if len(ids) == len(records) and set(ids) == {example.id for example in examples}:
        for record, example, sentence_id in zip(records, examples, ids, strict=False):
            record.id, record.words = sentence_id, record.words or (example.input if batch.width > 1 else None)
    return records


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

    def add(self, batch: Sentences, expected: Examples) -> None:
        gold = list(chain.from_iterable(example.gold for example in expected))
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

    def spans(self, example: Example[Words, Words], output: Words) -> list[Span] | None:
        return entities(output) if len(output) == len(example.input) else None


class TokenScorer(SpanScorer):
    def __init__(self, suite: Suite) -> None:
        super().__init__(suite.examples, "token", "tokens", "sentence", "sentences")
        self.conventions = {"tags": "plain, one unit a token; precision and recall leave out O"}

    def spans(self, example: Example[Words, Words], output: Words) -> list[Span] | None:
        fits = len(output) == len(example.input)
        return [(index, index + 1, tag) for index, tag in enumerate(output)] if fits else None

    def items(self, spans: list[Span]) -> Sequence[Span]:
        return [span for span in spans if span[2] != OUTSIDE]
