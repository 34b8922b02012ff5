"""What each worker asks of the cluster, and how many fit."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from regress.errors import ClusterError, InputError, RegressError
from regress.running.cluster.messages import Resources
from regress.running.workers import Given

MOST_CPUS = 4  # a larger node gets several workers, as a batch is too small to keep many cores busy
PROCESS_BYTES = 10**9  # about what Python takes with torch and transformers
_GPU_KIND = "accelerator_type:"
_SHARE_OF_KIND = 0.001  # a node has 1 of its kind of GPU, and this is how Ray's own `accelerator_type` asks for it


class Shape(NamedTuple):
    device: str
    resources: Resources

    def room_in(self, nodes: Sequence[Resources]) -> int:
        """If nothing else ran there."""
        needs = [(name, amount) for name, amount in self.resources.items() if amount]
        return sum(min(int(node.get(name, 0) / amount) for name, amount in needs) for node in nodes)

    def __str__(self) -> str:
        processor = "a GPU" if self.device == "cuda" else f"{self.resources['CPU']:g} CPU(s)"
        return f"{processor} and {self.resources['memory'] / 1e9:.2g} GB of memory"


def refuse_unusable(given: Sequence[Given]) -> None:
    for location, options in given:
        if location.kind == "object":
            problem = "a Python object cannot be sent to a cluster."
            raise InputError(location.name, problem, "Load it with a factory: `factory='module:callable'`.")
        if options.factory and options.factory.startswith("__main__"):
            raise RegressError(f"A worker cannot import the factory `{options.factory}`.\nMove it into a module.")
        if options.device not in ("auto", "cpu", "cuda"):
            raise RegressError(
                f"`--device {options.device}` cannot be used with `--ray`, which gives each worker its own GPU.\n"
                "Choose from: auto, cpu, cuda."
            )


def choose_shape(nodes: Sequence[Resources], devices: Collection[str], size: int, workers: int | None) -> Shape:
    """`size` is the bytes of the models' files. A user who names the `workers` may be waiting for an autoscaler."""
    with_gpus = [node for node in nodes if node.get("GPU", 0) >= 1]
    if "cuda" in devices or ("auto" in devices and with_gpus):
        device, usable, resources = "cuda", with_gpus, {"GPU": 1.0}
        # Kinds of GPU round differently, so a mix would make a result depend on which batch went where.
        kinds: Counter[str] = Counter()
        for node in usable:
            kinds.update({name: int(node["GPU"]) for name in node if name.startswith(_GPU_KIND)})
        if len(kinds) > 1:  # and only then, as an autoscaler may not know which of its groups has the kind
            kind = max(sorted(kinds), key=kinds.__getitem__)
            resources[kind], usable = _SHARE_OF_KIND, [node for node in usable if kind in node]
        # For tokenising, and for a side that runs on the CPU, as dynamic int8 does.
        resources["CPU"] = min([MOST_CPUS, *(node.get("CPU", 0) // node["GPU"] for node in usable)]) if usable else 0
    else:
        usable = [node for node in nodes if node.get("CPU", 0) >= 1]
        device, resources = "cpu", {"CPU": min(MOST_CPUS, max((int(node["CPU"]) for node in usable), default=1))}
        usable = [node for node in usable if node["CPU"] >= resources["CPU"]]
    # Twice the files leaves room to load and to compute. A node with less than that still gets one worker.
    most_memory = max((node.get("memory", 0) for node in usable), default=0)
    shape = Shape(device, resources | {"memory": int(max(size, min(2 * size + PROCESS_BYTES, most_memory)))})
    if not (workers or shape.room_in(nodes)):
        raise ClusterError(
            f"A worker needs {shape}, and none of the cluster's {len(nodes)} node(s) has that.\n"
            "Check `--device`. If the cluster adds nodes on demand, ask for them with `--ray-workers N`."
        )
    return shape
