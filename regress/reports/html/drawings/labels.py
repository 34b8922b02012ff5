"""One label for a text."""

from msgspec import Struct

from regress.reports.html.drawings.base import Drawer


class Labels(Struct, gc=False):
    texts: tuple[str, ...]
    state: str
    gold: str
    old: str
    new: str


class LabelDrawer(Drawer):
    name = "labels"

    def drawing(self, index: int) -> Labels:
        example = self.flips.suite.examples[index]
        texts = (example.input,) if isinstance(example.input, str) else example.input
        return Labels(texts, self.states(index), example.gold, *self.outputs(index))
