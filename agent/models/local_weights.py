"""The embedded model's weights: where they come from, where they are kept, and whether they fit."""

import hashlib
import logging
import os
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from agent.core.errors import UsageError
from agent.settings.locations import cache_folder

DEFAULT_SOURCE = "HuggingFaceTB/SmolLM3-3B"
QUANTISATION = "Q4K"
FILES = {"allow_patterns": ["*.json", "*.safetensors", "*.jinja"], "ignore_patterns": ["*/*"]}

# Multiples of the size of the 16-bit weights, as measured with the default model.
_QUANTISED_SIZE = 0.3
_MEMORY_TO_QUANTISE = 1.4
_MEMORY_TO_RUN = 0.8


@dataclass(frozen=True)
class Weights:
    """Where one model comes from, and where its quantised copy is kept."""

    source: str
    """A name on the model hub, or an absolute path."""
    quantised: Path
    """This folder appears only when it is complete."""

    @property
    def is_folder(self) -> bool:
        return Path(self.source).is_absolute()


def locate(name: str) -> Weights:
    if not all(map(find_spec, ("mistralrs", "huggingface_hub", "psutil"))):
        raise UsageError("The embedded model is not installed. Run: pip install '.[local]'")
    source = name.partition("/")[2] or DEFAULT_SOURCE
    identity = source
    folder = Path(os.path.expanduser(source))  # noqa: PTH111 - Path's own raises for an unknown user
    if folder.is_dir() or source.startswith(("/", ".", "~")):
        files = sorted(folder.glob("*.safetensors"))
        if not files or not (folder / "config.json").is_file():
            raise UsageError(f"{folder} is not a model's folder: it needs config.json and *.safetensors.")
        source = str(folder.resolve())
        identity = repr([source, *((file.stat().st_size, file.stat().st_mtime_ns) for file in files)])
    digest = hashlib.sha256(f"{identity} {QUANTISATION}".encode(errors="replace")).hexdigest()[:12]
    return Weights(source, cache_folder() / "models" / f"{Path(source).name}-{digest}")


def preflight(name: str) -> str:
    """Says what a first use will do. Raises UsageError when memory or disk is short."""
    weights = locate(name)
    if weights.quantised.is_dir():
        _require_memory(weights, _size(weights.quantised, "*") / _QUANTISED_SIZE * _MEMORY_TO_RUN)
        return f"{weights.source} is ready in {weights.quantised}. Nothing will be downloaded."
    if weights.is_folder:
        size = _size(Path(weights.source), "*.safetensors")
        missing = 0
    else:
        size, missing = _hub_sizes(weights.source)
    _require_memory(weights, size * _MEMORY_TO_QUANTISE)
    _require_disk(weights, size * _QUANTISED_SIZE, missing)
    download = (
        f"{_amount(missing)} will be downloaded from the model hub"
        if missing
        else "Nothing will be downloaded"
    )
    return (
        f"{download}. {weights.source} will be quantised once, which takes about "
        f"{_amount(size * _MEMORY_TO_QUANTISE)} of memory, and kept in {weights.quantised}."
    )


def _hub_sizes(source: str) -> tuple[int, int]:
    """All the bytes, and those not downloaded yet."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import HfApi, RepoFile, try_to_load_from_cache
    from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]

    logging.getLogger("huggingface_hub").setLevel(logging.CRITICAL)
    try:
        sizes = {f.path: f.size for f in HfApi().list_repo_tree(source) if isinstance(f, RepoFile)}
    except Exception as error:  # The hub's client lets through those of its HTTP library, which varies.
        reason = " ".join(str(error).split())[:200]
        raise UsageError(f"Cannot get {source} from the model hub: {reason}") from error
    names = list(filter_repo_objects(sizes, allow_patterns=FILES["allow_patterns"]))
    if not any(name.endswith(".safetensors") for name in names):
        raise UsageError(f"{source} has no safetensors weights, which the embedded model needs.")
    missing = [name for name in names if not isinstance(try_to_load_from_cache(source, name), str)]
    return sum(sizes[name] for name in names), sum(sizes[name] for name in missing)


def _require_memory(weights: Weights, needed: float) -> None:
    import psutil

    if needed > (free := psutil.virtual_memory().available):
        raise UsageError(
            f"{weights.source} needs about {_amount(needed)} of memory, and {_amount(free)} is free. "
            "Free some, or choose another model with --model."
        )


def _require_disk(weights: Weights, quantised: float, download: float) -> None:
    from huggingface_hub.constants import HF_HUB_CACHE

    needed: dict[int, float] = {}
    for folder, size in ((weights.quantised, quantised), (Path(HF_HUB_CACHE).absolute(), download)):
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        disk = existing.stat().st_dev
        needed[disk] = needed.get(disk, 0) + size
        if needed[disk] > (free := shutil.disk_usage(existing).free):
            raise UsageError(
                f"{weights.source} needs {_amount(needed[disk])} on the disk of {existing}, "
                f"and {_amount(free)} is free."
            )


def _size(folder: Path, pattern: str) -> int:
    return sum(file.stat().st_size for file in folder.glob(pattern))


def _amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
