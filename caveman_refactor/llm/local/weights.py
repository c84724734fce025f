"""From the name of a model to a GGUF file on this machine."""

import hashlib
import io
import re
from pathlib import Path

from filelock import FileLock

from caveman_refactor.errors import EndpointError, UsageError
from caveman_refactor.events import Event, Observer
from verifiers.sandbox.folders import user_cache

_SAFETENSORS_FILES = (".safetensors", "config.json", "tokenizer.json", ".jinja")
_QUANTISATIONS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")  # in order of preference


def gguf_file(wanted: str, observer: Observer) -> Path:
    """Get a model from a GGUF file, a safetensors folder, or a hub repository: owner/name[:quantisation]."""
    path = Path(wanted).expanduser()
    if path.is_file():
        return path
    if not path.is_dir() and (wanted.endswith(".gguf") or not re.fullmatch(r"\w[\w.-]*/[\w.-]+(:[\w.-]+)?", wanted)):
        raise UsageError(f"--local {wanted} is no GGUF file, no folder and no hub repository (owner/name).")
    files = [(file.resolve(), file.stat().st_mtime) for file in sorted(path.glob("*.safetensors"))]
    cache = user_cache() / "models"
    cache.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(repr(files or wanted).encode()).hexdigest()[:8]
    kept = cache / f"{path.name.replace(':', '-')}-{digest}.gguf"
    with FileLock(kept.with_suffix(".lock")):
        if not kept.exists():
            found = path if path.is_dir() else _download(wanted, observer)
            kept.unlink(missing_ok=True)  # a link whose download was cleared away
            if found.is_dir():
                _convert(found, kept, observer)
            else:
                kept.symlink_to(found)
    return kept.readlink() if kept.is_symlink() else kept


def _convert(folder: Path, kept: Path, observer: Observer) -> None:
    from caveman_refactor.llm.local.convert import convert

    part = kept.with_suffix(".part")
    try:
        convert(folder, part, observer)
        part.replace(kept)
    except OSError as error:  # numpy's has no number, so a full disk cannot be told from the rest
        raise EndpointError(f"Cannot write the converted model ({error}). Is there room in {kept.parent}?") from None
    finally:
        part.unlink(missing_ok=True)


def _download(wanted: str, observer: Observer) -> Path:
    """Download a GGUF file if the repository has any, or else its folder of safetensors."""
    from huggingface_hub import RepoFile, hf_hub_download, list_repo_tree

    repository, _, quantisation = wanted.partition(":")
    try:
        entries = list_repo_tree(repository, recursive=True)
        sizes = {entry.path: entry.size for entry in entries if isinstance(entry, RepoFile)}
        names = list(sizes)
        ggufs = choose_gguf(names, quantisation)
        plain = [name for name in names if "/" not in name and name.endswith(_SAFETENSORS_FILES)]
        if not ggufs and (quantisation or not any(name.endswith(".safetensors") for name in plain)):
            kind = f"{quantisation} GGUF" if quantisation else "GGUF or safetensors"
            others = ", ".join(name for name in names if name.endswith(".gguf"))
            raise UsageError(f"{repository} has no {kind} file." + (f" It has {others}." if others else ""))
        gigabytes = sum(sizes[name] for name in ggufs or plain) / 1e9
        observer.tell(Event("warning", f"{repository} must be downloaded, once: {gigabytes:.1f} GB."))
        files = [hf_hub_download(repository, name, tqdm_class=_progress(name, observer)) for name in ggufs or plain]
    except UsageError:
        raise
    except Exception as error:  # the hub's client raises its own errors and those of its HTTP library
        raise EndpointError(f"Cannot download {repository}: {str(error).strip().splitlines()[0]}") from None
    return Path(files[0]) if ggufs else Path(files[0]).parent


def choose_gguf(names: list[str], quantisation: str) -> list[str]:
    """Choose one file, or all the parts of one. A quantisation is a whole word: f16 is not bf16."""
    ggufs = sorted(name for name in names if name.endswith(".gguf") and "mmproj" not in name.lower())
    models: dict[str, list[str]] = {}
    for name in ggufs:
        models.setdefault(re.sub(r"-\d+-of-\d+", "", name), []).append(name)
    for mark in [quantisation] if quantisation else _QUANTISATIONS:
        if matching := [model for model in models if re.search(rf"(^|[-._/]){re.escape(mark)}[-./]", model, re.I)]:
            chosen = min(matching, key=lambda model: len(Path(model).name))  # Q4_K_XL before UD-Q4_K_XL
            break
    else:
        if quantisation or not models:
            return []
        chosen = next(iter(models))
    return [chosen] if chosen in ggufs else models[chosen]


def _progress(name: str, observer: Observer) -> type:
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *args: object, **options: object) -> None:
            counts = {key: options[key] for key in ("total", "initial") if key in options}
            super().__init__(*args, **counts, file=io.StringIO())

        def display(self, *_: object, **__: object) -> None:
            megabytes = f"{self.n / 1e6:,.0f} of {(self.total or 0) / 1e6:,.0f} MB"
            observer.tell(Event("count", f"Downloading {name}: {megabytes}", is_shared=True))

    return Progress
