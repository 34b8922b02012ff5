"""JSON Schemas of the files that users write and read."""

import msgspec

from regress.config import Settings
from regress.gate.ranking import Ranking
from regress.gate.result import Checks, Result
from regress.gate.waivers import Waivers

KINDS = {"rules": Checks, "config": Settings, "waivers": Waivers, "result": Result, "ranking": Ranking}


def schema_text(name: str) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(KINDS[name])}
    text = msgspec.json.encode(schema)
    if name not in (
        "result",
        "ranking",
    ):  # we read `0` or `no` as typed, but an editor takes it for a number or a truth value
        text = text.replace(b'{"type":"string"}', b'{"type":["string","number","boolean"]}')
    return msgspec.json.format(text).decode() + "\n"
