"""`triage` and `backtest` tell of the action that a desk would propose, and change nothing."""

import json

import pytest

from tests.cli.backtest.steps import asked, judged
from tests.support.acting import PROVEN, MappedTool, Shopify
from tests.support.commands import sayso_command
from tests.support.mails import mail, raw_of
from tests.support.shop import CANCEL, open_shop


@pytest.fixture
def site(local_site):
    return open_shop(local_site)


@pytest.mark.parametrize("system", [Shopify, MappedTool])
def test_a_dry_run_names_the_action_and_does_not_take_it(sayso, request, language_model, system):
    desk, saved = system(sayso, request), sayso.site.folder / "cancel.eml"
    saved.write_bytes(raw_of(mail(CANCEL, **PROVEN)))

    triaged = json.loads(sayso_command(sayso.site, "triage", saved, "--json").out)
    (tested,) = judged(sayso.site, asked(CANCEL, **PROVEN))

    assert "Cancel order 1042" in triaged["note"]
    assert (tested["playbooks"], desk.writes, sayso.owner.cards()) == (["cancel"], [], [])
