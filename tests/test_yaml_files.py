"""Hand-written YAML means what it looks like, or is refused with its line."""

from pathlib import Path

import pytest

from regress.config import load_config
from regress.errors import RegressError
from tests.helpers import write

BOMB = "generation:\n  a0: &a0 [x, x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def options(text):
    write("regress.yaml", text)
    return load_config().side("new")


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        *(("010", 10), ("1_000", 1000), ("1e-3", 0.001), ("-.5", -0.5), ("No", False), ("~", None), ("'1'", "1")),
        *(("1:30", "1:30"), ("0x10", "0x10"), (".nan", ".nan"), ("2027-02-30", "2027-02-30"), ("[1, a]", [1, "a"])),
    ],
)
def test_a_value_of_any_type(typed, value):
    assert options(f"generation:\n  key: {typed}\n").generation == {"key": value}


def test_an_alias_repeats_its_value():
    assert options("old: {label_map: &same {010: no}}\nnew: {label_map: *same}\n").label_map == {"010": "no"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("batch_tokens: 1:30", "line 1: expected `int"),
        ("keep_confidence: nan", "line 1: expected `float` >= -1"),
        ("cache: !!int ''", "line 1: the tag"),
        ("stop: !end", "line 1: the tag"),
        ("label_map: {[a]: b}", "line 1: this key is not a name"),
        ("generation:\n  <<: {num_beams: 2}", "line 2: `<<` does not merge"),
        ('suite: "a\\0"', "line 1: an escape here stands for no character"),
        ('label_map: {"\\ud800": a}', "line 1: an escape here stands for no character"),
        ('stop: "\\Uffffffff"', "not valid YAML"),
        ("out: ''", "report folder is empty"),
        pytest.param(BOMB, "aliases make it over 100 times as long", id="aliases"),
    ],
)
def test_what_is_refused(text, message):
    with pytest.raises(RegressError, match=message):
        options(text)


def test_settings_that_cannot_be_read_are_not_passed_over():
    write("regress.yml", "checks: strict\n")
    with pytest.raises(RegressError, match="Rename it to regress.yaml"):
        load_config()
    Path("regress.yaml").symlink_to("moved.yaml")
    with pytest.raises(RegressError, match="regress.yaml: there is no such file"):
        load_config()
