import pytest

from sayso.config.schema import LANGUAGES
from sayso.desk import statuses
from sayso.desk.record import Item
from sayso.desk.stages import Stage, stage_of
from tests.support.playbooks import PARCEL, ago, order

WORDS = {
    Stage.NOT_SHIPPED: "unfulfilled|wc-processing|Unshipped|Awaiting Fulfillment|not yet sent|"
    "In Bearbeitung|noch nicht versendet|À expédier|Pendiente de envío|da spedire|Ingepakt",
    Stage.PARTLY_SHIPPED: "partial|PARTIALLY_FULFILLED|Teillieferung|deels verzonden",
    Stage.SHIPPED: "fulfilled|Order dispatched|versandt am 3.1.|Expédiée|expediee|ENVIADA|Spedito|"
    "verstuurd|shipped, partly refunded",
    Stage.DELIVERED: "Delivered|zugestellt|Livrée|entregado|consegnata|Entregue|afgeleverd",
    Stage.CANCELLED: "canceled|wc-cancelled|Storniert|annulée|anulado",
    Stage.REFUNDED: "refunded|returned|remboursée",
    Stage.UNKNOWN: "paid|open|completed|ready for pickup|not delivered|retirado|shipped?? ask Kim|"
    "returned to sender|to be delivered|nicht storniert|4",
}


@pytest.mark.parametrize("stage", WORDS)
def test_a_status_tells_the_stage_in_any_language(stage):
    found = {status: stage_of(order(status)) for status in WORDS[stage].split("|")}
    assert found == dict.fromkeys(found, stage)


def test_no_word_stands_for_two_stages():
    for language in LANGUAGES:
        for stem, sense in statuses._senses(language).items():
            elsewhere = (statuses._senses(each).get(stem, sense) for each in LANGUAGES)
            assert len(set(map(statuses.stage_name, elsewhere))) == 1, stem


@pytest.mark.parametrize(
    ("status", "details", "stage"),
    [
        ("paid", {"shipped_on": ago(3)}, Stage.SHIPPED),
        ("completed", {"parcels": (PARCEL,)}, Stage.SHIPPED),
        ("fulfilled", {"delivered_on": ago(1)}, Stage.DELIVERED),
        ("fulfilled", {"unreadable": {"shipped_on": "is not a date"}}, Stage.SHIPPED),
        ("shipped", {"items": (Item("A", 1, True), Item("B", 1, False))}, Stage.PARTLY_SHIPPED),
        ("unfulfilled", {"cancelled_on": ago(1)}, Stage.CANCELLED),
        ("label created", {"parcels": (PARCEL,)}, Stage.NOT_SHIPPED),
        ("processing", {"parcels": (PARCEL,)}, Stage.UNKNOWN),
        ("unfulfilled", {"shipped_on": ago(3)}, Stage.UNKNOWN),
        ("unfulfilled", {"unreadable": {"shipped_on": "is not a date"}}, Stage.UNKNOWN),
        ("shipped", {"unreadable": {"delivered_on": "is not a date"}}, Stage.UNKNOWN),
        ("delivered", {"shipped_on": ago(1), "delivered_on": ago(3)}, Stage.UNKNOWN),
    ],
)
def test_dates_add_to_the_status_and_a_contradiction_is_never_settled(status, details, stage):
    assert stage_of(order(status, **details)) is stage
