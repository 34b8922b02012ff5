"""Telling whether two sets of data share an input, without keeping its text."""

import hashlib
from typing import Any


def input_digest(item: Any) -> str:
    """It leaves the spaces out, so that another tokenisation hides no overlap."""
    text = "".join("".join(getattr(item, "words", item)).split())
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
