import pytest

from sayso.config import load_config
from sayso.errors import ConfigError
from sayso.roles import Role

CONFIG = """\
reviewers: {owner: , clerk: }
mailboxes:
  support: {kind: maildir, address: support@shop.example, path: mail, outbox: out, owners: owner}
records:
  sheet: {kind: file, path: orders.csv, columns: {id: id, status: status, contacts: email}}
  shopify: {kind: shopify, shop: the-shop, token: reads}
  erp: {kind: sql, path: erp.db, table: orders, columns: {id: id, status: status, contacts: email}}
accounts:
  shop: {kind: shopify, shop: the-shop, token: writes, owners: owner}
  open-shop: {kind: shopify, shop: the-shop, token: writes}
  other-shop: {kind: shopify, shop: another, token: writes, owners: owner}
  api:
    kind: http
    owners: owner
    endpoints:
      act: {url: "https://erp.example/act"}
      one: {url: "https://erp.example/orders/{id}"}
desks:
  main: {mailbox: support, records: %s, actions: %s}
"""
ORDER = 'order: "{order_id}"'
CANCEL = f"{{account: api, cancel: {{endpoint: act, arguments: {{{ORDER}}}}}}}"


@pytest.fixture
def load(tmp_path):
    def load(records, actions):
        (tmp_path / "sayso.yaml").write_text(CONFIG % (records, actions))
        return load_config(tmp_path / "sayso.yaml", Role.SERVER).desks["main"].actions

    return load


def test_actions_are_off_unless_an_account_is_named(load):
    assert load("shopify", "null") is None
    assert load("[shopify, sheet]", "{account: shop}").account == "shop"
    assert list(load("[erp, sheet]", CANCEL).calls) == ["cancel"]


@pytest.mark.parametrize(
    ("records", "actions", "words"),
    [
        ("shopify", "{account: shpo}", "Did you mean 'shop'"),
        ("shopify", "{account: other-shop}", "not the shop that this desk's `records`"),
        ("sheet", "{account: shop}", "not the shop that this desk's `records`"),
        ("shopify", "{account: open-shop}", "name only owners of that"),
        ("erp", "{account: api}", "is no shop"),
        ("sheet", CANCEL, "spreadsheets alone"),
        ("[erp, shopify]", CANCEL, "might reach the wrong one"),
        ("erp", CANCEL.replace("endpoint: act", "endpoint: acts"), "Did you mean 'act'"),
        ("erp", CANCEL.replace("endpoint: act", "endpoint: one"), "parameters of its `url`: id"),
        ("erp", CANCEL.replace("endpoint", "tool"), "an account of `kind: mcp`"),
        ("erp", CANCEL.replace("endpoint: act,", ""), "either an `endpoint` or a `tool`"),
        ("erp", CANCEL.replace("{order_id}", "{orderid}"), "Did you mean 'order_id'"),
        ("erp", CANCEL.replace("{order_id}", "No. {order_id}"), "must be a whole value"),
        ("erp", CANCEL.replace('"{order_id}"', "{order_id}"), "put quotes around"),
        ("erp", CANCEL.replace("{order_id}", "1042"), 'must be "{order_id}"'),
        ("erp", CANCEL.replace("cancel", "refund"), 'must be "{amount}"'),
        ("erp", CANCEL.replace(ORDER, f"{ORDER}, x: {'[' * 9}1{']' * 9}"), "more than 8 deep"),
    ],
)
def test_a_mistake_is_named_when_the_config_is_loaded(load, records, actions, words):
    with pytest.raises(ConfigError) as refused:
        load(records, actions)
    assert words in str(refused.value)
