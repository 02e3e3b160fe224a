import pytest

from sayso.config import load_config
from sayso.errors import ConfigError
from sayso.roles import Role

CONFIG = """\
reviewers: {owner: }
mailboxes:
  support: {kind: maildir, address: support@shop.example, path: mail, outbox: out}
records:
  orders: {kind: file, path: orders.csv, columns: {id: id, status: status, contacts: email}}
desks:
  main: {mailbox: support, %s}
"""


@pytest.fixture
def desk(tmp_path):
    def load(keys):
        (tmp_path / "sayso.yaml").write_text(CONFIG % keys)
        return load_config(tmp_path / "sayso.yaml", Role.SERVER).desks["main"]

    return load


def test_only_status_is_on_by_default(desk):
    assert list(desk("records: orders").playbooks) == ["status"]


def test_a_playbook_is_on_even_with_no_value_and_questions_need_no_records(desk):
    assert set(desk("playbooks: {question: , thanks: {}}").playbooks) == {"question", "thanks"}


def test_the_owners_words_are_one_text_or_one_for_each_language(desk):
    keys = "{return: {within_days: 30, instructions: Post it.}, damaged: {instructions: {de: Ja}}}"
    playbooks = desk(f"records: orders, playbooks: {keys}").playbooks
    assert (playbooks["return"].within_days, playbooks["return"].instructions) == (30, "Post it.")
    assert playbooks["damaged"].instructions == {"de": "Ja"}


@pytest.mark.parametrize(
    ("playbooks", "complaint"),
    [
        ("{returns: {}}", "playbooks.returns: unknown playbook. Did you mean 'return'"),
        ("{documents: {}}", "playbooks.documents: Sayso has no playbook for such mail"),
        ("{}", "playbooks: this is empty"),
        ("[status]", "playbooks: this must hold keys and values"),
        ("{return: {days: 30}}", "return.days: unknown key. Did you mean 'within_days'"),
        ("{return: {within_days: 0}}", "return.within_days: this should be greater"),
        ("{damaged: {instructions: {ger: Ja}}}", "instructions.ger: use one of en, de"),
        ("{damaged: {instructions: [a, b]}}", "instructions: write a text of up to 4,000"),
        ("{question: {}, invoice: {}}", "main.records: name a source here"),
    ],
)
def test_a_mistake_is_named(desk, playbooks, complaint):
    with pytest.raises(ConfigError, match=complaint):
        desk(f"playbooks: {playbooks}")
