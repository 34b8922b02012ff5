from itertools import combinations, product
from random import Random

import pytest

import regress
from regress.errors import RegressError
from regress.tasks.edits import Edit, apply_edits, edits_between, find_sites
from regress.tasks.maxmatch import Counts, choose_annotators, counts_by_annotator
from regress.tasks.suite import load_suite
from tests.helpers import LENIENT, counts, write


def m2(source, *edits):
    """Each edit is (offsets, correction) or (offsets, correction, annotator)."""
    lines = [f"A {span}|||T|||{words}|||REQUIRED|||-NONE-|||{(*who, 0)[0]}\n" for span, words, *who in edits]
    return f"S {source}\n{''.join(lines)}\n"


def judge(block, output):
    """The output's edit metric, against an old model that changes nothing."""
    source = block.split("\n")[0][2:]
    gold = write("gold.m2", block + m2("Fine here ."))
    old, new = (write(name, f"{text}\nFine here .\n") for name, text in (("old.txt", source), ("new.txt", output)))
    return regress.compare(old, new, suite=gold, checks=write("checks.yaml", LENIENT))


@pytest.mark.parametrize(
    ("block", "output", "fixed", "spurious"),
    [
        (m2("a b c", ("1 2", "x||y")), "a y c", 1, 0),
        (m2("a b c", ("1 2", "x")), "a z c", 0, 1),
        (m2("a b c", ("1 2", "")), "a z c", 0, 1),
        (m2("a b c", ("1 1", "x")), "a x c", 0, 1),
        (m2("a b c", ("1 2", "b")), "a b c", 0, 0),
        (m2("a b c", ("1 2", "x")), "a x z c", 1, 1),
        (m2("a b c", ("1 2", "")), "", 0, 0),
        (m2("a b b c", ("2 3", "")), "a b c z", 1, 1),
        (m2("a b c d", ("0 3", "a x c")), "a x c z", 1, 1),
        (m2("a b c d", ("0 1", ""), ("3 3", "a")), "b c a z", 2, 1),
        (m2("a b c d", ("1 2", "x"), ("2 3", "y"), ("1 3", "z", 1)), "a x c d", 0, 0),
        (m2("a b c d", ("1 2", "x"), ("3 4", "y", 1)), "a x c y", 2, 0),
        (m2("a b", ("1 1", "x"), ("1 1", "y")), "a x y b", 1, 0),
        (m2("a b", ("1 1", "x")), "a x x b", 1, 1),
    ],
)
def test_sites_fixed_and_spurious_edits(block, output, fixed, spurious):
    metric = judge(block, output).metrics["edit"]
    assert (metric.new_correct, metric.spurious) == (fixed, spurious)


def test_a_looping_output_is_invalid_but_keeps_its_edits_at_both_ends():
    result = judge(m2("a b c d e", ("0 1", "x"), ("4 5", "y")), "x b " + "on and " * 100_000 + "c d y")
    assert counts(result.metrics["edit"]) == (2, 0, 2, 0, 2)
    assert result.metrics["sentence"].new_invalid == 1
    assert result.scores["precision"].new == pytest.approx(2 / 3)


def overlap(first, second):
    share_a_word = max(first.start, second.start) < min(first.end, second.end)
    same_point = first.start == first.end == second.start == second.end
    inside = any(
        one.start == one.end and other.start < one.start < other.end
        for one, other in ((first, second), (second, first))
    )
    return share_a_word or same_point or inside


@pytest.mark.parametrize("seed", range(100))
def test_sites_are_the_connected_groups_of_overlapping_edits(seed):
    random = Random(seed)
    starts = [random.randint(0, 6) for _ in range(5)]
    edits = [Edit(start, start + random.randint(0, 2), (("x",),), "T") for start in starts]
    group_of = list(range(len(edits)))
    for first, second in combinations(range(len(edits)), 2):
        if overlap(edits[first], edits[second]):
            group_of = [group_of[first] if group == group_of[second] else group for group in group_of]
    expected = {frozenset(n for n, other in enumerate(group_of) if other == group) for group in group_of}
    assert {
        frozenset(site.fixes) for site in find_sites(tuple("abcdefgh"), tuple((edit,) for edit in edits))
    } == expected


def cheapest_alignments(source, output, substitution):
    """By enumeration, each as its steps: (from, to, whether it changes a word)."""

    def paths(read, written):
        if (read, written) == (len(source), len(output)):
            yield 0, ()
        for down, right in ((1, 1), (1, 0), (0, 1)):
            if read + down <= len(source) and written + right <= len(output):
                price = 1 if down != right else substitution * (source[read] != output[written])
                step = ((read, written), (read + down, written + right), price > 0)
                yield from ((price + cost, (step, *rest)) for cost, rest in paths(*step[1]))

    found = list(paths(0, 0))
    return [steps for cost, steps in found if cost == min(found)[0]]


def maxmatch_by_enumeration(source, output, gold):
    lattice = {step for price in (1, 2) for steps in cheapest_alignments(source, output, price) for step in steps}
    wanted = {(edit.start, edit.end, edit.corrections[0]) for edit in gold}

    def walks(node):
        onward = [step for step in lattice if step[0] == node]
        return [(step, *rest) for step in onward for rest in walks(step[1])] if onward else [()]

    readings = []
    for walk in walks((0, 0)):
        for cuts in product([False, True], repeat=len(walk) - 1):
            ends = [place for place, cut in enumerate([*cuts, True], 1) if cut]
            pieces = [walk[start:end] for start, end in zip([0, *ends], ends, strict=False)]
            edits = [piece for piece in pieces if any(step[2] for step in piece)]
            if all(sum(not step[2] for step in piece) <= 2 for piece in edits):
                made = {
                    (piece[0][0][0], piece[-1][1][0], output[piece[0][0][1] : piece[-1][1][1]]): piece
                    for piece in edits
                }
                matched = wanted & made.keys()
                readings.append((-len(matched), len(walk) - sum(len(made[edit]) for edit in matched), len(edits)))
    best = min(readings)
    return Counts(-best[0], best[2], len(gold))


@pytest.mark.parametrize("seed", range(120))
def test_maxmatch_equals_enumeration(seed):
    random = Random(seed)
    source, output, target = (tuple(random.choices("abc", k=random.randint(1, 4))) for _ in range(3))
    gold = edits_between(source, random.choice([output, target]))
    assert counts_by_annotator(source, output, (gold,)) == [maxmatch_by_enumeration(source, output, gold)]


def test_the_annotator_is_chosen_by_the_running_corpus_score():
    options = [Counts(1, 1, 9), Counts(0, 1, 0)]
    assert list(choose_annotators([options])) == [options[0]]
    assert list(choose_annotators([[Counts(50, 50, 50)], options]))[1] == options[1]


@pytest.mark.parametrize("seed", range(50))
def test_derived_edits_give_back_the_reference(seed):
    random = Random(seed)
    source, target = (tuple(random.choices("abcd", k=random.randint(0, 8))) for _ in range(2))
    assert list(apply_edits(source, edits_between(source, target))) == [target]


def test_parallel_files_and_m2_outputs():
    write("dev.src", "He go home .\nIt are fine .\n")
    write("dev.ref0", "He goes home .\nIt is fine .\n")
    write("dev.ref1", "He went home .\nIt is fine .")
    new = write("new.m2", m2("He go home .", ("1 2", "went")) + m2("It are fine ."))
    options = {"suite": "dev.src", "references": ["dev.ref0", "dev.ref1"]}
    assert counts(
        regress.compare(write("old.txt", "He goes home .\nIt is fine .\n"), new, **options).metrics["edit"]
    ) == (2, 2, 1, 1, 0)
    write("dev.ref1", "He went home .\n")
    with pytest.raises(RegressError, match="dev.ref1: there are 1 references for the 2 sentences"):
        regress.compare("old.txt", new, **options)


def test_shifted_outputs_are_refused_even_when_the_count_fits():
    gold = write("gold.m2", "".join(m2(f"The {fruit} taste .", ("2 3", "tastes")) for fruit in "abcd"))
    shifted = write("old.txt", "The a tastes .\nThe c tastes .\nThe d taste .\n\n")
    with pytest.raises(RegressError, match="old.txt, line 2: this is the output for example number 3"):
        regress.compare(shifted, shifted, suite=gold)


def test_an_untokenised_old_model_is_no_baseline():
    gold = write("gold.m2", "".join(m2(f"It taste {word} .", ("1 2", "tastes")) for word in "abc"))
    old = write("old.txt", "It tastes a.\nIt tastes b.\nIt tastes c.\n")
    with pytest.raises(RegressError, match="join the last punctuation mark"):
        regress.compare(old, old, suite=gold)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (m2("a b", ("2 3", "x")), "line 2: the edit's offsets 2 3 are outside"),
        ("S a b\nA 1|||T|||x\n", "line 2: this edit is malformed"),
        ("S a b\nb c\n", "line 2: expected a sentence"),
        (m2("a " * 1_001), "limit of 1,000 words"),
    ],
    ids=range(4),
)
def test_broken_m2_is_refused(text, message):
    with pytest.raises(RegressError, match=message):
        load_suite(write("gold.m2", text))
