"""A factory of parsers that cost nothing, so that scoring_memory.py measures only the gate."""

from regress import Sentence, Tree


class Chain:
    """Attaches each word to the one before it, with the relation that is the model's name."""

    fingerprint = "1"  # so that the predictions are cached

    def __init__(self, relation: str) -> None:
        self._relation = relation

    def predict(self, inputs: list[Sentence]) -> list[Tree]:
        sizes = (len(sentence.words) for sentence in inputs)
        return [Tree(tuple(range(size)), ("root",) + (self._relation,) * (size - 1)) for size in sizes]
