import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress.tasks.data import Example, Words
from regress.tasks.packed import Columns, Packed

WORDS = st.lists(st.text(max_size=2), max_size=2).map(tuple)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(WORDS, max_size=8), st.data())
def test_packed_items_read_as_a_list_of_them_does(items, data):
    examples = [Example(str(n), words, n, {"tag": words}) for n, words in enumerate(items)]
    for plain, packed in ((items, Packed(Words, items)), (examples, Columns(Example[Words, int], examples))):
        assert list(packed) == plain == packed != [*plain, None]
        assert [packed[index] for index in range(-len(plain), len(plain))] == plain + plain
        part, order = data.draw(st.slices(len(plain))), data.draw(st.permutations(range(len(plain))))
        assert packed[part] == plain[part]
        assert packed.take(order) == [plain[place] for place in order]
        joined = type(packed).loaded(packed.kind, packed.dumped())
        joined.extend(pickle.loads(pickle.dumps(packed)))
        assert joined == plain + plain
        for index in (len(plain), -len(plain) - 1):
            with pytest.raises(IndexError):
                packed[index]
    once, places = Packed(Words, items).distinct()
    assert once == list(dict.fromkeys(items))
    assert once.take(places) == items
    differing = [place for place, item in enumerate(items) if item != items[-1 - place]]
    for others in (items[::-1], Packed(Words, items[::-1])):
        assert Packed(Words, items).differences(others) == differing


def test_items_keep_their_order_across_batches():
    packed = Packed(int, range(2_500))
    packed.append(2_500)
    packed.extend(range(2_501, 3_000))
    assert list(packed) == list(range(3_000))


def test_sizes_are_read_from_each_form_of_array():
    sizes = [0, 1, 15, 16, 255, 256, 65_535, 65_536, 3]
    assert Packed(list[int], ([0xDC] * size for size in sizes)).sizes().tolist() == sizes
