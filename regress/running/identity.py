"""What stands for a model in the cache."""

from typing import Any

from msgspec import structs

from regress.models.factory import declared_fingerprint
from regress.running.workers import Given, Held, Workers


def identity_of(given: Given, workers: Workers, place: int = 0) -> list[Any] | None:
    """`place` is the model's among those that the workers hold. None if it could change without this changing."""
    location, options = given
    content = location.hash  # before the model runs, whether or not it is cached
    if not options.cache or location.kind == "object":
        return None
    # Names are left out, as what they name is hashed. Labels are renamed and gold is checked on every run.
    settings = structs.replace(
        options.without_cluster(), device="auto", base=None, factory=None, label_map={}, allow_unwritable=False
    )
    if location.kind == "factory":  # one without files has only a name, which its fingerprint vouches for
        declared = workers.call(_fingerprint, place)
        # It can read anything on its machine, so what it does on a cluster says nothing of what it does here.
        return declared and [location.kind, content or location.name, settings, declared, workers.is_local]
    # A patch may run a factory, whose code may change.
    return None if options.factory else [location.kind, content, settings]


def _fingerprint(held: Held, place: int) -> list[str] | None:
    """Asked where the model runs, since it may be of something that is installed there."""
    location, options = held.given[place]
    return declared_fingerprint(str(options.factory), location.name)
