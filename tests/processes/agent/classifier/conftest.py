from pathlib import Path

import pytest

from sayso.errors import SaysoError
from sayso.processes.agent.classifier import LocalClassifier, model_files


@pytest.fixture(scope="session")
def base_folder() -> Path:
    try:
        return model_files.obtain(None, lambda _: None)
    except SaysoError as error:
        pytest.skip(f"The base model cannot be had: {error}")


@pytest.fixture(scope="session")
def local_classifier(base_folder: Path) -> LocalClassifier:
    return LocalClassifier.load(base_model=base_folder)
