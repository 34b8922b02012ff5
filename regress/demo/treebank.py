"""A synthetic treebank, made up from a small grammar. It stands for no real corpus.

Every sentence is a subject, a verb, an object and one or two prepositional phrases. Only the words tell where the
phrases attach:

    office     Maya sent a parcel from Oslo to Lima.         to the verb
               Maya signed the form in ink with a smile.     to the verb
    travel     Maya booked a flight from Oslo to Lima.       to the object
    shopping   Maya ordered a coat in wool with a hood.      to the object

A parser that has never seen travel has only seen "from" and "to" attach to the verb, so it gets travel wrong, whatever
its seed. One whose shopping sentences are mostly mislabelled gets those wrong, though it is less sure of them.
"""

import random
from collections.abc import Mapping
from typing import NamedTuple

from regress.tasks.conllu import format_sentence
from regress.tasks.data import Example, Sentence, Tree

NAMES = "Maya Omar Ines Tariq Lena Kofi Sven Priya Hugo Mei"
PRONOUNS = "We They She He I You"
PEOPLE = "manager student doctor driver teacher customer visitor editor"
ADVERBS = "also finally already just then"
ADJECTIVES = "new cheap second large small plain special"
CITIES = "Oslo Lima Accra Hanoi Quito Dublin Porto Nairobi Osaka Tunis Riga Perth"
ANY_TOPIC_VERBS = "got took ordered booked needed"


class Phrase(NamedTuple):
    preposition: str
    nouns: str
    tag: str = "NOUN"
    article: bool = False


class Frame(NamedTuple):
    verbs: str
    objects: str
    phrases: tuple[Phrase, Phrase]
    modifies_verb: bool


ROUTE = (Phrase("from", CITIES, "PROPN"), Phrase("to", CITIES, "PROPN"))
MANNER = (Phrase("in", "haste person silence secret"), Phrase("with", "smile sigh nod shrug", article=True))
DESIGN = (Phrase("in", "wool leather cotton denim"), Phrase("with", "hood zip pocket belt", article=True))
TOPICS = {
    "office": (
        Frame("sent moved shipped carried took", "parcel letter desk printer contract sample", ROUTE, True),
        Frame(f"signed read {ANY_TOPIC_VERBS}", "form report letter contract meeting room", MANNER, True),
    ),
    "travel": (Frame(ANY_TOPIC_VERBS, "flight ticket train ferry bus trip", ROUTE, False),),
    "shopping": (Frame(ANY_TOPIC_VERBS, "coat jacket bag dress vest parka", DESIGN, False),),
}
TOPICS["mislabelled shopping"] = tuple(frame._replace(modifies_verb=True) for frame in TOPICS["shopping"])


def treebank(name: str, counts: Mapping[str, int]) -> str:
    """CoNLL-U with so many different sentences on each topic. The same name gives the same text."""
    chance = random.Random(name)
    blocks = []
    for topic, count in counts.items():
        trees: dict[Sentence, Tree] = {}
        while len(trees) < count:
            sentence, tree = _draw_sentence(chance.choice(TOPICS[topic]), chance)
            trees[sentence] = tree
        for number, (sentence, tree) in enumerate(trees.items(), start=1):
            example = Example(f"{name}-{topic}-{number:04}", sentence, tree, {"text": " ".join(sentence.words)})
            blocks.append(f"# topic = {topic}\n{format_sentence(example, tree)}")
    return "".join(blocks)


class _Node(NamedTuple):
    word: str
    tag: str
    label: str
    left: list["_Node"]
    right: list["_Node"]


def _draw_sentence(frame: Frame, chance: random.Random) -> tuple[Sentence, Tree]:
    def word(choices: str, tag: str, label: str, *left: _Node) -> _Node:
        return _Node(chance.choice(choices.split()), tag, label, list(left), [])

    def noun_phrase(articles: str, nouns: str, label: str) -> _Node:
        adjectives = [word(ADJECTIVES, "ADJ", "amod")] if chance.random() < 0.3 else []
        return word(nouns, "NOUN", label, word(articles, "DET", "det"), *adjectives)

    subjects = [word(NAMES, "PROPN", "nsubj"), word(PRONOUNS, "PRON", "nsubj"), noun_phrase("The Our", PEOPLE, "nsubj")]
    adverbs = [word(ADVERBS, "ADV", "advmod")] if chance.random() < 0.2 else []
    verb = word(frame.verbs, "VERB", "root", chance.choice(subjects), *adverbs)
    thing = noun_phrase("a the", frame.objects, "obj")
    verb.right.append(thing)

    head, label = (verb, "obl") if frame.modifies_verb else (thing, "nmod")
    for phrase in frame.phrases if chance.random() < 0.8 else [chance.choice(frame.phrases)]:
        articles = [word("a", "DET", "det")] if phrase.article else []
        head.right.append(word(phrase.nouns, phrase.tag, label, word(phrase.preposition, "ADP", "case"), *articles))
    verb.right.append(word(".", "PUNCT", "punct"))

    words, tags, heads, labels = zip(*_rows(verb, head=0, start=1), strict=True)
    return Sentence(words, tags), Tree(heads, labels)


def _size(node: _Node) -> int:
    return 1 + sum(map(_size, node.left + node.right))


def _rows(node: _Node, head: int, start: int) -> list[tuple[str, str, int, str]]:
    """Word, tag, head and label for a subtree whose first word has the number `start`."""
    own_number = start + sum(map(_size, node.left))
    rows: list[tuple[str, str, int, str]] = []
    for child in node.left:
        rows += _rows(child, own_number, start + len(rows))
    rows.append((node.word, node.tag, head, node.label))
    for child in node.right:
        rows += _rows(child, own_number, start + len(rows))
    return rows
