import pytest

from sayso.cli.backtest.dry_run import DryRun
from sayso.desk.classification import ModelOutput
from tests.support.mails import mail, raw_of


class Triage:
    """Judges one mail as `sayso triage` does, with a classifier that is already loaded."""

    def __init__(self, site, classify):
        self.site = site
        self._classify = classify

    def __call__(self, *arguments, **fields):
        dry_run = DryRun(self.site.config_file, "main")
        dry_run.models = self
        return dry_run.judge(dry_run.desk_on(), raw_of(mail(*arguments, **fields)))

    def answer(self, task):
        return ModelOutput(classification=self._classify(task.question))


@pytest.fixture
def triage(local_site, language_model):
    return Triage(local_site, lambda question: language_model.classify(question).model_dump())


@pytest.fixture
def by_rules(local_site):
    """With a classifier that passes every mail, so that only the desk's rules can stop one."""

    def judge(text, language="en", **fields):
        def passes(question):
            found = [{"type": "status", "words": question.text or question.subject}]
            return {"found": found, "is_sure": True, "language": language}

        return Triage(local_site, passes)(text, **fields)

    return judge
