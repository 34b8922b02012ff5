"""What each tag does. A sentence has one tag for its start, which can only append, and one for each word."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import lru_cache, partial

from regress.tasks.data import Words

KEEP, DELETE = "$KEEP", "$DELETE"
UNKNOWN = "$UNKNOWN"  # an edit that is too rare to have a tag of its own, and so is not made
APPEND, REPLACE = "$APPEND_", "$REPLACE_"
MERGES = {"$MERGE_SPACE": "", "$MERGE_HYPHEN": "-"}  # what comes between the word and the next
VERB = "$TRANSFORM_VERB_"  # in the published models, followed by two forms, such as VB_VBZ


@lru_cache(maxsize=1 << 18)
def _inflect(form: str, word: str) -> str:
    """The word in a form of the Penn Treebank. Words that are not in the dictionary stay as they are."""
    from lemminflect import getAllInflections, getAllLemmas

    part = "NOUN" if form.startswith("NN") else "VERB"
    for lemma in getAllLemmas(word, part).get(part, ()):
        forms = getAllInflections(lemma, part)
        # The dictionary leaves out a participle that is the same as the past tense.
        if spellings := forms.get(form) or (form == "VBN" and forms.get("VBD")):
            return str(spellings[0])
    return word


# Where two of them give the same word, training uses the first.
TRANSFORMS: dict[str, Callable[[str], str]] = {
    "$TRANSFORM_CASE_LOWER": str.lower,
    "$TRANSFORM_CASE_CAPITAL": str.capitalize,
    "$TRANSFORM_CASE_UPPER": str.upper,
    "$TRANSFORM_CASE_CAPITAL_1": lambda word: word[:1] + word[1:].capitalize(),
    "$TRANSFORM_CASE_UPPER_-1": lambda word: word[:-1].upper() + word[-1:],
    "$TRANSFORM_SPLIT_HYPHEN": lambda word: word.replace("-", " "),
    **{f"$INFLECT_{form}": partial(_inflect, form) for form in ("NNS", "NN", "VB", "VBZ", "VBN", "VBD", "VBG")},
}
# The published models were trained with these, which know no irregular noun.
_BY_SUFFIX: dict[str, Callable[[str], str]] = {
    "$TRANSFORM_AGREEMENT_PLURAL": lambda word: word + "s",
    "$TRANSFORM_AGREEMENT_SINGULAR": lambda word: word[:-1],
}


def has_meaning(tag: str) -> bool:
    return tag.startswith((APPEND, REPLACE, VERB)) or tag in (KEEP, DELETE, UNKNOWN, *MERGES, *TRANSFORMS, *_BY_SUFFIX)


class TagSet:
    """A model's tags. With no `names`, every tag that training can derive."""

    def __init__(self, names: Iterable[str] | None = None, verbs: Mapping[str, str] | None = None) -> None:
        """`verbs` is a published model's table, such as {"go_VB_VBZ": "goes"}."""
        self.ids = None if names is None else {name: number for number, name in enumerate(names)}
        self.verbs = verbs or {}
        published = [name for name in self.ids or () if name in _BY_SUFFIX or name.startswith(VERB)]
        self.transforms = [name for name in TRANSFORMS if name in self] + published

    def __contains__(self, tag: str) -> bool:
        return self.ids is None or tag in self.ids

    def with_any_word(self) -> "TagSet":
        """The same transformations, and every other tag."""
        opened = copy(self)
        opened.ids = None
        return opened

    def transformations(self, word: str) -> dict[Words, str]:
        """What the word can become without a tag that spells the result, and by which tag."""
        return {self.rewrite(word, tag): tag for tag in reversed(self.transforms)}

    def rewrite(self, word: str, tag: str) -> Words:
        if tag == DELETE:
            return ()
        if tag.startswith(APPEND):
            word = f"{word} {tag.removeprefix(APPEND)}"
        elif tag.startswith(REPLACE):
            word = tag.removeprefix(REPLACE)
        elif tag.startswith(VERB):
            word = self.verbs.get(f"{word}_{tag.removeprefix(VERB)}", word)
        elif transform := TRANSFORMS.get(tag) or _BY_SUFFIX.get(tag):
            word = transform(word)
        return tuple(word.split())

    def apply(self, words: Words, tags: Sequence[str]) -> Words:
        written = list(self.rewrite("", tags[0])) if tags[0].startswith(APPEND) else []
        joint = None
        for word, tag in zip(words, tags[1:], strict=True):
            for new in (word,) if tag == KEEP else self.rewrite(word, tag):
                written.append(new if joint is None else written.pop() + joint + new)
                joint = None
            joint = MERGES.get(tag, joint)
        return tuple(written)
