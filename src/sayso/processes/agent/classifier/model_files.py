"""Downloads the pretrained model, and builds ours from it in a cache folder.

The cache is per user, so only the first start downloads and builds.
"""

import hashlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sayso.errors import SaysoError

REPOSITORY = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
REVISION = "4328cf26390c98c5e3c738b4460a05b95f4911f5"
DOWNLOAD_SIZE = "1.1 GB"
WEIGHTS = "model.safetensors"
VOCABULARY = "sentencepiece.bpe.model"
DIGESTS = {
    VOCABULARY: "cfc8146abe2a0488e9e2a0c56de7952f7c11ab059eca145a0a727afce0db2865",
    WEIGHTS: "b5722100700c48b74c9c199c5f39ff9493c94d1497f719e791d4bc3861d7714a",
}

Report = Callable[[str], None]

_SOURCE = f"https://huggingface.co/{REPOSITORY}/tree/{REVISION}"
FORMER_WEIGHTS = "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"
_DOWNLOADING = f"Downloading the language model ({DOWNLOAD_SIZE})"

# What training writes, and the package ships.
SHIPPED = Path(__file__).parent / "weights"
ADAPTER = "adapter.safetensors"
HEADS = "heads.safetensors"
LETTERS = "letters.npy"
THRESHOLDS = "thresholds.json"
CHECK_SET = "check_set.npz"

# What the prepared model consists of.
PIECES = "pieces.npy"
GRAPH = "graph.onnx"
LAYERS = "layers.bin"
EMBEDDINGS = "embeddings.npy"
LANGUAGE_FEATURES = "language_features.npy"
LANGUAGE_MOVES = "language_moves.npy"
LANGUAGE_REST = "language_rest.npz"

PREPARED = (PIECES, GRAPH, LAYERS, EMBEDDINGS, LANGUAGE_FEATURES, LANGUAGE_MOVES, LANGUAGE_REST)
_FORMAT = 5  # Raise it when prepare.py writes something else.


def prepared_model(adapter: Path, base_model: Path | None, report: Report) -> Path:
    """The folder of the model made from this adapter. It is built once, and atomically."""
    target = cache_folder() / f"classifier-{_key(adapter)}"
    try:
        if not _is_whole(target):
            _build_once(target, adapter, base_model, report)
    except OSError as error:
        raise SaysoError(
            f"Cannot prepare the model in {target.parent}: {error.strerror or error}. "
            "Set SAYSO_CACHE_DIR to a writable folder with 400 MB free."
        ) from error
    return target


def cache_folder() -> Path:
    """SAYSO_CACHE_DIR, or else the system's usual place for a user's caches."""
    if chosen := os.environ.get("SAYSO_CACHE_DIR"):
        return Path(chosen).expanduser()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local") / "sayso"
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/sayso"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sayso"


def obtain(folder: Path | None, report: Report) -> Path:
    """The base model's folder, with digests checked. Without `folder`, it is downloaded."""
    folder = folder or _download(report)
    for name, digest in DIGESTS.items():
        _verify(folder / name, digest)
    return folder


def progress_bar(report: Report) -> type[Any]:
    """A tqdm class that draws on stderr and also reports each whole percent."""
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Bar(tqdm):  # type: ignore[misc]
        reported = -1

        def __init__(self, *args: Any, **options: Any) -> None:
            # A disabled bar stops counting, so one without a terminal draws into a buffer.
            screen = sys.stderr if sys.stderr.isatty() else io.StringIO()
            options.pop("name", None)
            super().__init__(*args, **options | {"disable": False, "file": screen})
            self.update(0)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            percent = int(100 * self.n / self.total) if self.total else 0
            if percent > Bar.reported:
                Bar.reported = percent
                report(f"{_DOWNLOADING}: {percent}%")

    return Bar


def _verify(path: Path, expected: str) -> None:
    try:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise SaysoError(f"Cannot read {path}: {error.strerror}. Get it from {_SOURCE}.") from error
    if found == FORMER_WEIGHTS:
        raise SaysoError(
            f"{path} is MiniLM, the base model of earlier versions of Sayso. Replace it from "
            f"{_SOURCE} ({DOWNLOAD_SIZE}), or remove classifier.base_model to have it downloaded."
        )
    if found != expected:
        raise SaysoError(f"{path} is damaged or of another model. Replace it from {_SOURCE}.")


def _download(report: Report) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        hf_hub_download(REPOSITORY, VOCABULARY, revision=REVISION)
        weights = hf_hub_download(
            REPOSITORY, WEIGHTS, revision=REVISION, tqdm_class=progress_bar(report)
        )
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the OS's.
        unreachable = isinstance(error, LocalEntryNotFoundError)
        cause = "not reachable" if unreachable else getattr(error, "strerror", None)
        raise SaysoError(
            "Cannot download the language model from huggingface.co "
            f"({cause or type(error).__name__}). Check the connection and free disk space. "
            f"Or fetch {WEIGHTS} ({DOWNLOAD_SIZE}) and {VOCABULARY} from {_SOURCE}, "
            "and name their folder as classifier.base_model."
        ) from error
    return Path(weights).parent


def _key(adapter: Path) -> str:
    sources = f"{_FORMAT} {sorted(DIGESTS.items())}".encode() + adapter.read_bytes()
    return hashlib.sha256(sources).hexdigest()[:16]


def _is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in PREPARED)


def _build_once(target: Path, adapter: Path, base_model: Path | None, report: Report) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # The system drops this lock when its holder dies, so a killed build blocks nobody.
    lock = FileLock(target.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        report("Waiting for another process to prepare the model")
        lock.acquire()
    try:
        if not _is_whole(target):
            source = obtain(base_model, report)
            report("Preparing the model")
            _build(target, adapter, source)
    finally:
        lock.release()


def _build(target: Path, adapter: Path, source: Path) -> None:
    for leftover in target.parent.glob(f"{target.name}*/"):
        shutil.rmtree(leftover, ignore_errors=True)
    # A new name each time, since the helper of a killed start may still be writing.
    partial = Path(tempfile.mkdtemp(".partial", f"{target.name}.", target.parent))
    partial.chmod(target.parent.stat().st_mode)  # A cache may be shared between users.
    command = [sys.executable, "-P", "-m", f"{__package__}.prepare", source, adapter, partial]
    helper = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if helper.returncode:
        complaints = helper.stderr.strip() or f"its process ended with code {helper.returncode}"
        raise OSError(complaints.splitlines()[-1])
    partial.rename(target)
