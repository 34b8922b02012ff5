"""How one side's model is loaded and run."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

Precision = Literal["auto", "fp32", "bf16", "fp16"]
Positive = Annotated[int, Meta(gt=0)]
CLUSTER_OPTIONS = ("ray", "ray_workers", "ray_wait", "ray_files", "ray_env")


class ModelOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Each field is a flag, a key of `regress.yaml` (also under `old:` and `new:`) and an argument of `compare()`."""

    device: str = "auto"
    precision: Precision = "auto"  # auto: as the weights are stored
    cache: bool = True
    label_map: dict[str, str] = {}  # the model's label -> gold's
    base: str | None = None  # the Hugging Face model that a state dict, an adapter or an ONNX export belongs to
    factory: str | None = None  # module:callable
    batch_tokens: Positive | None = None
    max_length: Positive | None = None  # of an input, in the model's tokens

    # For a cluster. They say where a model runs, and never what it predicts.
    ray: str | None = None  # its address
    ray_workers: Annotated[int, Meta(gt=0, le=4096)] | None = None  # by default, as many as fit
    ray_wait: Annotated[float, Meta(ge=5, le=86_400)] = 60  # seconds, for an answer or for a first worker
    ray_files: tuple[str, ...] = ()  # more files or folders that a factory reads
    ray_env: tuple[str, ...] = ()  # the environment variables that it reads

    # For GECToR. A setting that is not given is the model's own.
    vocabulary: str | None = None  # the folder with a published model's labels.txt or verb-form-vocab.txt
    keep_confidence: Annotated[float, Meta(ge=-1, le=1)] | None = None
    min_error_probability: Annotated[float, Meta(ge=0, le=1)] | None = None
    rounds: Positive | None = None

    # For models that write text.
    prompt: str | None = None
    chat: bool = True  # use the tokenizer's chat template, if it has one
    stop: str | None = None
    max_new_tokens: Positive | None = None
    generation: dict[str, Any] = {}  # overrides the checkpoint's generation_config.json
    allow_unwritable: bool = False

    def without_cluster(self) -> "ModelOptions":
        return structs.replace(self, **{name: getattr(ModelOptions(), name) for name in CLUSTER_OPTIONS})
