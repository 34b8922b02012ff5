"""Models on the user's Ray cluster.

`pool.py` hands out the work. It talks through `link.py` to `relay.py`, the one file that imports Ray, which keeps a
`worker.py` in each actor.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from regress.running.cluster.link import open_link
from regress.running.cluster.placement import choose_shape, refuse_unusable
from regress.running.cluster.pool import Pool
from regress.running.cluster.shipment import ship
from regress.running.options import ModelOptions
from regress.running.workers import Given, Workers


@contextmanager
def connect(options: ModelOptions, given: Sequence[Given], task: str) -> Iterator[Workers]:
    """`options` name the cluster. Its workers are given back at the end, however the job ends."""
    refuse_unusable(given)
    shipment, files = ship(given, task)
    size = sum(file.stat().st_size for file in files.values())
    with open_link(str(options.ray), options.ray_wait) as link:
        nodes = link.first_nodes
        shape = choose_shape(nodes, {each.options.device for each in given}, size, options.ray_workers)
        yield Pool(link, nodes, shape, shipment, files, options)
