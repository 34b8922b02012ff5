"""Task-oriented semantic parsing: trees of intents and slots, in the TOP notation."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from regress.errors import InputError
from regress.tasks.base import PREDICTION_NAMES
from regress.tasks.data import Example, Examples, Suite, Words
from regress.tasks.json_lines import JSON_SUFFIXES, is_json_lines
from regress.tasks.limits import MAX_NESTING
from regress.tasks.lines import check_length, read_lines
from regress.tasks.metadata import field_name
from regress.tasks.options import ReadOptions
from regress.tasks.pairing import Record, Records, check_order, check_same_words
from regress.tasks.scoring import Scorer
from regress.tasks.spans import Span, SpanScorer
from regress.tasks.tables import find_header, read_table, split_at_tabs
from regress.tasks.textual import TextualTask

OPENERS = ("[IN:", "[SL:")
CHAIN = ";"
_LABEL = re.compile(r"(?<!\S)\[((?:IN|SL):\S*)")


class MalformedTreeError(ValueError):
    pass


def parse_tree(text: str) -> tuple[Words, list[Span]]:
    """The leaves, and each node in the order it opens."""
    words: list[str] = []
    nodes: list[Span] = []
    unclosed: list[int] = []
    for token in text.split():
        if unclosed and token[0] not in "[]":  # most are, so this comes first
            words.append(token)
        elif not unclosed and (nodes or not token.startswith("[IN:")):
            raise MalformedTreeError("it goes on after its last bracket" if nodes else "it does not open with [IN:")
        elif token == "]":
            place = unclosed.pop()
            nodes[place] = (nodes[place][0], len(words), nodes[place][2])
        elif not token.startswith(OPENERS):
            words.append(token)
        elif unclosed and nodes[unclosed[-1]][2][:2] == token[1:3]:
            raise MalformedTreeError(f"{token} is directly under one of its own kind")
        elif len(unclosed) == MAX_NESTING:
            raise MalformedTreeError(f"it is nested deeper than the limit of {MAX_NESTING}")
        else:
            unclosed.append(len(nodes))
            nodes.append((len(words), len(words), token[1:]))
    if unclosed or not nodes:
        raise MalformedTreeError("a bracket is not closed" if nodes else "it is empty")
    return tuple(words), nodes


def leaves(text: str) -> list[str]:
    """The words, also of a tree that is not well formed."""
    return [token for token in text.split() if token[0] not in "[]" or not (token == "]" or token.startswith(OPENERS))]


class Semantic(TextualTask):
    name = "semantic"
    example_type = Example[Words, str]
    outputs_show_input = True
    input_names = ("utterance", "text", "input", "sentence", "query", "source")
    gold_names = ("semantic_parse", "tree", "parse", "seqlogical", "logical_form", "target", "label", "gold")
    prediction_names = (*PREDICTION_NAMES, "output", "predicted_parse")

    def read_gold(self, path: Path, options: ReadOptions) -> Iterator[Example[Any, Any]]:
        for example in self._gold_rows(path, options):
            try:
                words, _ = parse_tree(example.gold)
            except MalformedTreeError as error:
                remedy = "A tree reads `[IN:INTENT words [SL:SLOT words ] ]`, with spaces between all parts."
                raise InputError(path, f"the gold tree is malformed: {error}.", remedy, example.line) from None
            check_length(path, example.line, len(words))
            example.input, example.gold = words, " ".join(example.gold.split())
            yield example

    def _gold_rows(self, path: Path, options: ReadOptions) -> Iterator[Example[Any, str]]:
        names = [*self.gold_names, *self.input_names]
        if self.is_table(path, names, options):
            table = read_table(path, names, options.columns)
            column = table.required_column("reference", self.gold_names)
            for line, row, example_id, meta in table.gold_rows([column]):
                yield Example(example_id, (), table.text(line, row, column), meta, line)
            return
        for line, text in enumerate(read_lines(path), 1):
            if OPENERS[0] in text or (text.strip() and field_name(text) not in self.gold_names):
                before, tree = _split_row(text.strip())
                yield Example("", (), tree, {"utterance": before[0].strip()} if before else {}, line)

    def is_table(self, path: Path, names: Sequence[str], options: ReadOptions) -> bool:
        known = {*names, *map(field_name, options.columns.values())}
        by_name = path.suffix.lower() in (".csv", *JSON_SUFFIXES)
        if by_name or is_json_lines(path):
            return True
        header = find_header(path, known)
        return header is not None and len(header.names) > 1 and not any("[in:" in name for name in header.names)

    def read_records(self, path: Path, examples: Examples, options: ReadOptions) -> Records:
        # A file may repeat the raw utterance, which is not the tree's leaves, so the texts are checked here.
        records = super().read_records(path, examples, options.by_position())
        if options.match == "text":
            inputs = examples.column("input")
            for place, (words, wanted) in enumerate(zip(records.column("words"), inputs, strict=True)):
                if words is not None and "".join(words) != "".join(wanted):
                    example = examples[place]
                    raw = (str(example.meta.get(name, "")).split() for name in self.input_names)
                    if "".join(words) not in map("".join, raw):
                        check_same_words(path, records[place].line, words, wanted, example.id)
            texts = (" ".join(leaves(output)) for output in records.column("output"))
            check_order(path, records, texts, ((" ".join(words),) for words in inputs))
        return records

    def read_plain(self, path: Path, examples: Examples) -> Iterator[Record[str]]:
        lines, copies, other_trees = 0, 0, False
        for lines, record in enumerate(super().read_plain(path, examples), 1):
            before, tree = _split_row(record.output)
            texts = [cell for cell in before if not cell.startswith(OPENERS)]
            if len(texts) < len(before) and lines <= len(examples):
                gold = examples.column("gold")[lines - 1].split()
                copies += tree.split() == gold
                other_trees |= all(cell.split() != gold for cell in before)
            yield Record(record.line, tree, words=tuple(texts[-1].split()) if texts else None)
        if other_trees and 2 * copies > lines:
            problem = "the last column repeats gold, and an earlier one also holds trees."
            raise InputError(path, problem, "Add a header that names the outputs `prediction`.")

    def scorer(self, suite: Suite, options: ReadOptions) -> Scorer:
        return SemanticScorer(suite)

    def labels_of(self, output: str) -> Iterable[str]:
        return _LABEL.findall(output)

    def rename_labels(self, output: str, mapping: Mapping[str, str]) -> str:
        return _LABEL.sub(lambda match: f"[{mapping.get(match[1], match[1])}", output)


def _split_row(line: str) -> tuple[list[str], str]:
    """TOP's own files have no header: the raw utterance, its tokens and the tree."""
    if line.startswith(OPENERS) and "]\t[IN:" not in line:
        return [], line
    *before, tree = split_at_tabs(line)
    return before, tree


def _chained(nodes: list[Span]) -> list[Span]:
    """Nodes over the same words become one span, with the chain of their labels."""
    chains: dict[tuple[int, int], str] = {}
    for start, end, label in nodes:
        chains[start, end] = f"{chains[start, end]}{CHAIN}{label}" if (start, end) in chains else label
    return [(start, end, chain) for (start, end), chain in chains.items()]


class SemanticScorer(SpanScorer):
    def __init__(self, suite: Suite) -> None:
        super().__init__(suite.examples, "span_em", "spans", "em", "trees")
        self.conventions = {"spans": "labels over the same words form one unit; precision and recall count each node"}

    def gold_spans(self, gold: str) -> list[Span]:
        return _chained(parse_tree(gold)[1])

    def spans(self, index: int, output: str) -> list[Span] | None:
        try:
            written, nodes = parse_tree(output)
        except MalformedTreeError:
            return None
        return _chained(nodes) if written == self.inputs[index] else None

    def items(self, spans: list[Span]) -> Sequence[Any]:
        if CHAIN not in "".join([label for _, _, label in spans]):
            return spans
        nodes = Counter((start, end, label) for start, end, chain in spans for label in chain.split(CHAIN))
        return [(*node, copy) if copy else node for node, copies in nodes.items() for copy in range(copies)]

    def label_parts(self, label: str) -> Sequence[str]:
        return label.split(CHAIN)
