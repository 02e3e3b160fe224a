from types import SimpleNamespace

import pytest

from sayso.cli.backtest.dry_run import DryRun
from sayso.desk.classification import ModelOutput
from tests.support.in_process import ScriptedClassifier


@pytest.fixture
def scripted(monkeypatch):
    """The classifier of `triage`, `eval` and `backtest`, which says what a test tells it to."""
    classifier = ScriptedClassifier()
    models = SimpleNamespace(
        answer=lambda task: ModelOutput(**classifier.answer(task)), outage=None
    )
    monkeypatch.setattr(DryRun, "models", models)
    return classifier
