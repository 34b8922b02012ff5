"""What every target uses: ways to damage a good input, and limits on what reading it may do.

`FUZZ_EXAMPLES=20000 pytest fuzz` tries so many random inputs on each target. Without it, the same few are tried.
"""

import copy
import os
import resource
import signal
from contextlib import contextmanager, suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from regress.errors import RegressError

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))
MAX_CPU_SECONDS = 10
MAX_MEMORY_GROWTH_KB = 500_000
_EDITS = st.sampled_from([1, 1, 1, 2, 3])  # after more, nearly every input is refused at its first fault

ODD_TEXTS = [
    *("", " ", "\n", "\r", "\t", "\x00", "\x1b", "\x85", "\xa0", "\u2028", "\ufeff", "é", "日本", "İ", "٣", "²", "😀"),
    *("0", "-0", "-1", "1.", "1e3", "1e999", "010", "0x10", "1_0", "9" * 30, "9" * 5_000, "nan", "inf", "-inf"),
    *("null", "true", "no", "_", "-", "#", ":", ",", ".", "%", "'", '"', "\\", "\\ud800", "/", "..", "~x", "|", "="),
    *("[", "]", "{", "}", "[]", "{}", "[" * 2_000, '{"a":' * 2_000, "x" * 20_000),
]
ODD_VALUES = [None, True, 0, -1, 2, 2**63, 10**400, 0.5, -0.5, 1e308, 5e-324, [], {}, [[]], [None], {"a": 1}]


def target(*strategies):
    """Makes a test of a function whose last arguments are drawn from `strategies`."""
    configure = settings(
        max_examples=EXAMPLES or 25,
        derandomize=not EXAMPLES,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    return lambda function: configure(given(*strategies)(function))


@contextmanager
def read_or_refused():
    """The block ends, or raises `RegressError`, soon and in little memory."""

    def give_up(*_):
        raise AssertionError(f"It took over {MAX_CPU_SECONDS} s.")

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
    try:
        with suppress(RegressError):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak < MAX_MEMORY_GROWTH_KB


@st.composite
def edited_text(draw, samples, words=()):
    """One of the texts `samples`, as bytes, after a few edits. `words` mean something in that format."""
    content = draw(st.sampled_from(samples)).encode()
    random = draw(st.randoms(use_true_random=False))
    for _ in range(draw(_EDITS)):
        insertion = random.choice(random.choice([ODD_TEXTS, words or ODD_TEXTS])).encode()
        content = random.choice([_edit_bytes, _edit_word, _edit_word, _edit_lines])(content, insertion, random)
    return content


def _edit_bytes(content, insertion, random):
    start = random.randint(0, len(content))
    end = start + random.choice([0, 0, 1, 3, len(content)])
    return content[:start] + random.choice([insertion, insertion, b"", random.randbytes(1)]) + content[end:]


def _edit_word(content, insertion, random):
    word = random.choice(content.split() or [b""])
    start = content.find(word, random.randint(0, content.rfind(word)))
    return content[:start] + random.choice([insertion, insertion + b" " + word]) + content[start + len(word) :]


def _edit_lines(content, insertion, random):
    lines = content.split(b"\n")
    start = random.randrange(len(lines))
    lines[start : start + random.randint(0, 1)] = random.choice([[], [insertion], [random.choice(lines)]])
    return b"\n".join(lines)


@st.composite
def edited_data(draw, samples, words=()):
    """One of `samples`, which are nested dicts and lists, with a few values removed or replaced."""
    root = [copy.deepcopy(draw(st.sampled_from(samples)))]
    random = draw(st.randoms(use_true_random=False))
    for _ in range(draw(_EDITS)):
        holder, key = _any_place(root, random)
        other_holder, other_key = _any_place(root, random)
        if holder is not root and random.random() < 0.2:
            del holder[key]
        else:
            choices = random.choice([ODD_VALUES, ODD_TEXTS, words or ODD_VALUES, [other_holder[other_key]]])
            holder[key] = copy.deepcopy(random.choice(choices))
    return root[0]


def _any_place(root, random):
    """Going down level by level, so that a long list does not take most of the edits."""
    holder, key = root, 0
    while isinstance(holder[key], dict | list) and holder[key] and (holder is root or random.random() < 0.85):
        holder = holder[key]
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    return holder, key
