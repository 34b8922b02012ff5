"""Sequences that keep their items as MessagePack, and make Python objects of them only while they are read.

That takes a fraction of the memory, as no word is an object of its own. Changing an item that was read changes
nothing here. Reading in order is faster than by index.
"""

import operator
import struct
from array import array
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from itertools import accumulate, chain, compress, count, islice, pairwise, starmap
from typing import Any, Self, TypeVar, get_origin, overload

import msgspec
import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Dump = tuple[bytes, bytes]  # the items, and where each starts

_BATCH = 256  # few enough to stay in the processor's cache
# MessagePack starts an array with its length added to the first of these, or with another and the length after it.
_SHORT_ARRAY, _ARRAY_16, _ARRAY_32 = 0x90, 0xDC, 0xDD
_encode = msgspec.msgpack.Encoder().encode
_fields = cache(msgspec.structs.fields)


def batched(items: Iterable[Item], size: int = _BATCH) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind)


@cache
def _field_decoder(kind: Any, name: str) -> msgspec.msgpack.Decoder[Any]:
    [field] = (one for one in _fields(kind) if one.name == name)
    part: Any = msgspec.defstruct("Part", [(name, field.type, field.default)], gc=False)
    return _decoder(list[part])


class _ListLike(Sequence[Item]):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | _ListLike) and len(self) == len(other) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self):,} items, from {self[:3]})"


class Packed(_ListLike[Item]):
    def __init__(self, kind: Any, items: Iterable[Item] = ()) -> None:
        """`kind` is the items' type, as msgspec understands it."""
        self.kind = kind
        self._decode, self._list_decoder = _decoder(kind).decode, _decoder(list[kind])
        self._bytes = bytearray()
        self._bounds = array("q", [0])
        self.extend(items)

    def append(self, item: Item) -> None:
        self._bytes += _encode(item)
        self._bounds.append(len(self._bytes))

    def extend(self, items: Iterable[Item]) -> None:
        if isinstance(items, Packed) and items.kind == self.kind:
            self._bounds.frombytes((np.array(items._bounds[1:], np.int64) + len(self._bytes)).tobytes())
            self._bytes += items._bytes
        else:
            self._extend_encoded(map(_encode, items))

    def _extend_encoded(self, items: Iterable[bytes | bytearray]) -> None:
        for batch in batched(items):
            self._bounds.fromlist(list(accumulate(map(len, batch), initial=self._bounds.pop())))
            self._bytes += b"".join(batch)

    def dumped(self) -> Dump:
        """As plain data, without reading the items."""
        return bytes(self._bytes), self._bounds.tobytes()

    @classmethod
    def loaded(cls, kind: Any, dump: Dump) -> Self:
        packed = cls(kind)
        packed._bytes, packed._bounds = bytearray(dump[0]), array("q", dump[1])
        return packed

    def __reduce__(self) -> tuple[Any, ...]:
        return self.loaded, (self.kind, self.dumped())

    def take(self, places: Iterable[int]) -> "Packed[Item]":
        taken: Packed[Item] = Packed(self.kind)
        taken._extend_encoded(self._bytes[self._bounds[place] : self._bounds[place + 1]] for place in places)
        return taken

    def sizes(self) -> NDArray[np.int64]:
        """The length of each item, which is a list or a tuple. It is read from the item's first bytes."""
        content, starts = np.frombuffer(self._bytes, np.uint8), np.array(self._bounds)[:-1]
        sizes: NDArray[np.int64] = content[starts].astype(np.int64) - _SHORT_ARRAY
        for mark, width in ((_ARRAY_16, 2), (_ARRAY_32, 4)):
            long = np.flatnonzero(content[starts] == mark)
            sizes[long] = content[starts[long, None] + np.arange(1, width + 1)].view(f">u{width}")[:, 0]
        return sizes

    def field(self, name: str) -> Iterator[Any]:
        """One field of each item, which is a struct. The others are passed over, which is quicker."""
        return map(operator.attrgetter(name), self._read(_field_decoder(self.kind, name)))

    def distinct(self) -> tuple["Packed[Item]", Sequence[int]]:
        """Each item once, in the order that they first come, and the place there of each item here."""
        place_of: dict[bytes, int] = {}
        places = array("q", (place_of.setdefault(item, len(place_of)) for item in map(bytes, self._encoded())))
        once: Packed[Item] = Packed(self.kind)
        once._extend_encoded(place_of)
        return once, places

    def differences(self, others: Iterable[Item]) -> list[int]:
        """The places where the other items, of which there are as many, are not these."""
        theirs = others._encoded() if isinstance(others, Packed) else map(_encode, others)
        return list(compress(count(), starmap(operator.ne, zip(self._encoded(), theirs, strict=True))))

    def _encoded(self) -> Iterator[bytearray]:
        return map(self._bytes.__getitem__, starmap(slice, pairwise(self._bounds)))

    def __len__(self) -> int:
        return len(self._bounds) - 1

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Any:
        bounds = self._bounds
        if not isinstance(index, slice):
            start, end = (bounds[index], bounds[index + 1]) if index >= 0 else (bounds[index - 1], bounds[index])
            return self._decode(self._bytes[start:end])
        places = range(len(self))[index]
        if places.step != 1 or not places:
            return [self[place] for place in places]
        return self._run(places.start, places.stop, self._list_decoder)

    def __iter__(self) -> Iterator[Item]:
        return self._read(self._list_decoder)

    def _read(self, decoder: msgspec.msgpack.Decoder[Any]) -> Iterator[Any]:
        starts = range(0, len(self), _BATCH)
        return chain.from_iterable(self._run(start, min(start + _BATCH, len(self)), decoder) for start in starts)

    def _run(self, start: int, stop: int, decoder: msgspec.msgpack.Decoder[Any]) -> Any:
        items = self._bytes[self._bounds[start] : self._bounds[stop]]
        return decoder.decode(struct.pack(">BI", _ARRAY_32, stop - start) + items)


class Columns(_ListLike[Item]):
    """Structs that are packed field by field, so that one field can be read without the rest."""

    def __init__(self, kind: Any, items: Iterable[Item] = ()) -> None:
        self.kind, self._struct = kind, get_origin(kind) or kind
        self._columns: dict[str, Packed[Any]] = {one.name: Packed(one.type) for one in _fields(kind)}
        self.extend(items)

    def extend(self, items: Iterable[Item]) -> None:
        if isinstance(items, Columns) and items.kind == self.kind:
            for name, column in self._columns.items():
                column.extend(items.column(name))
            return
        for batch in batched(items):
            for name, column in self._columns.items():
                column.extend(map(operator.attrgetter(name), batch))

    def dumped(self) -> list[Dump]:
        return [column.dumped() for column in self._columns.values()]

    @classmethod
    def loaded(cls, kind: Any, dumps: Sequence[Dump]) -> Self:
        columns = cls(kind)
        fields = zip(_fields(kind), dumps, strict=True)
        return columns._with_columns({field.name: Packed.loaded(field.type, dump) for field, dump in fields})

    def column(self, name: str) -> Packed[Any]:
        return self._columns[name]

    def with_column(self, name: str, values: Iterable[Any]) -> Self:
        return self._with_columns(self._columns | {name: Packed(self._columns[name].kind, values)})

    def take(self, places: Sequence[int]) -> Self:
        return self._with_columns({name: column.take(places) for name, column in self._columns.items()})

    def _with_columns(self, columns: dict[str, Packed[Any]]) -> Self:
        changed = copy(self)
        changed._columns = columns
        return changed

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Any:
        fields = [column[index] for column in self._columns.values()]
        return list(map(self._struct, *fields)) if isinstance(index, slice) else self._struct(*fields)

    def __iter__(self) -> Iterator[Item]:
        return map(self._struct, *self._columns.values())
