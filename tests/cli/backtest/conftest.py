import pytest

from sayso.processes.agent.classifier import LocalClassifier


@pytest.fixture(autouse=True)
def loaded_once(language_model, monkeypatch):
    monkeypatch.setattr(LocalClassifier, "load", lambda **_: language_model)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that the run would have slept."""
    slept = []
    monkeypatch.setattr("sayso.cli.backtest.progress.sleep", slept.append)
    return slept
