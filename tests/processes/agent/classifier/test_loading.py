import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import huggingface_hub
import pytest

from sayso.desk.classification import Question
from sayso.errors import SaysoError
from sayso.processes.agent.classifier import LocalClassifier, model_files
from sayso.processes.agent.classifier.model_files import SHIPPED


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SAYSO_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def no_hub(monkeypatch):
    def refuse(*args, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)


@pytest.fixture
def prepare(empty_cache, tmp_path, monkeypatch):
    """Prepares a stand-in model, so that the cache's rules are tested without the real build."""

    def write_empty_files(command, **_):
        for name in model_files.PREPARED:
            Path(command[-1], name).touch()
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(model_files, "obtain", lambda folder, report: tmp_path)
    monkeypatch.setattr(subprocess, "run", write_empty_files)

    def prepare(weights="first", report=lambda _: None):
        adapter = tmp_path / weights
        if not adapter.exists():
            adapter.write_text(weights)
        return model_files.prepared_model(adapter, None, report)

    return prepare


def test_a_named_folder_needs_no_hub_and_a_second_start_needs_neither(
    base_folder, empty_cache, no_hub
):
    said = []
    LocalClassifier.load(base_model=base_folder, report=said.append)
    classifier = LocalClassifier.load(report=said.append)

    assert said == ["Preparing the model"]
    answer = classifier.classify(Question(subject="", text="Where is my order?"))
    assert answer.category == "status_request"


def test_without_the_hub_one_line_says_what_to_fetch_and_where_to_name_it(empty_cache, no_hub):
    steps = r"^Cannot download .* fetch model.safetensors .*mpnet.* classifier.base_model\.$"
    with pytest.raises(SaysoError, match=steps) as refusal:
        LocalClassifier.load()
    assert len(str(refusal.value)) <= 500  # The queue shows no more.


def test_a_folder_without_the_model_names_the_missing_file(empty_cache, tmp_path):
    with pytest.raises(SaysoError, match=f"Cannot read .*{model_files.VOCABULARY}"):
        LocalClassifier.load(base_model=tmp_path)


def test_other_weights_than_we_trained_against_are_refused(base_folder, empty_cache, tmp_path):
    (tmp_path / model_files.VOCABULARY).symlink_to(base_folder / model_files.VOCABULARY)
    (tmp_path / model_files.WEIGHTS).write_bytes(b"another model")
    with pytest.raises(SaysoError, match=f"{model_files.WEIGHTS} is damaged or of another model"):
        LocalClassifier.load(base_model=tmp_path)


def test_the_former_base_model_is_recognised(base_folder, empty_cache, tmp_path, monkeypatch):
    (tmp_path / model_files.VOCABULARY).symlink_to(base_folder / model_files.VOCABULARY)
    (tmp_path / model_files.WEIGHTS).write_bytes(b"MiniLM")
    monkeypatch.setattr(model_files, "FORMER_WEIGHTS", hashlib.sha256(b"MiniLM").hexdigest())
    with pytest.raises(SaysoError, match=r"of earlier versions of Sayso. Replace it from .*mpnet"):
        LocalClassifier.load(base_model=tmp_path)


def test_a_build_that_fails_says_why(empty_cache, tmp_path, monkeypatch):
    monkeypatch.setattr(model_files, "obtain", lambda folder, report: tmp_path / "gone")
    with pytest.raises(SaysoError, match=r"^Cannot prepare the model .* No such file or directory"):
        LocalClassifier.load()


def test_an_unusable_cache_folder_names_the_setting(empty_cache):
    empty_cache.write_text("a file, not a folder")
    with pytest.raises(SaysoError, match="Set SAYSO_CACHE_DIR"):
        LocalClassifier.load()


def test_a_damaged_cache_says_what_to_delete(prepare):
    with pytest.raises(SaysoError, match=r"Delete .*classifier-\w+ and start again"):
        LocalClassifier.load()


def test_starts_at_the_same_time_build_once(prepare, tmp_path):
    (tmp_path / "first").write_text("first")
    said = []
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: prepare(report=said.append), range(4)))
    assert len(folders) == 1
    assert said.count("Preparing the model") == 1


def test_an_interrupted_build_is_not_used_and_the_next_start_mends_it(
    prepare, empty_cache, monkeypatch
):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(subprocess, "run", interrupt)
        prepare()

    folder = prepare()

    assert (folder / model_files.GRAPH).exists()
    assert [path for path in empty_cache.iterdir() if path.is_dir()] == [folder]


def test_new_weights_get_a_model_of_their_own(prepare):
    assert prepare("first") != prepare("second")


def test_a_download_reports_each_percent_once():
    said = []
    with model_files.progress_bar(said.append)(total=1000, disable=True) as bar:
        for size in (400, 1, 599):
            bar.update(size)
    assert said == [f"Downloading the language model (1.1 GB): {n}%" for n in (0, 40, 100)]


def test_importing_the_classifier_loads_no_model_library():
    code = "import sys, sayso.processes.agent.classifier; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "onnx", "onnxruntime", "huggingface_hub", "torch"} & set(loaded)


def test_the_shipped_weights_stay_under_twenty_megabytes():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 20_000_000
