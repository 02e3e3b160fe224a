"""An approval's state, in a sentence that says whether anything was sent."""

from sayso.gate.approval import Approval
from sayso.gate.restores import LEFT_BEFORE, MAY_REPEAT, RESTORED
from sayso.gate.status import Status

_BY_STATUS = {
    Status.PENDING: "Waiting for approval. Nothing has been sent.",
    Status.APPROVED: "Approved, and about to be sent.",
    Status.SENDING: "Being sent.",
    Status.SENT: "Sent.",
    Status.SEND_UNKNOWN: "This may have been sent. Sayso will not try again.",
    Status.FAILED: "The send failed. Nothing was sent.",
    Status.REJECTED: "Rejected. Nothing was sent.",
    Status.EXPIRED: "Expired. Nothing was sent.",
    Status.SUPERSEDED: "Replaced by a newer version. This one was not sent.",
    Status.CANCELLED: "Cancelled. Nothing was sent.",
}
_BY_REASON = {
    (Status.PENDING, MAY_REPEAT): "Waiting for approval. It may have been sent before a restore.",
    (Status.SUPERSEDED, RESTORED): "Asked again after a restore. It may have been sent before.",
    (Status.CANCELLED, LEFT_BEFORE): "It was sent before a restore, and was not sent again.",
    (Status.CANCELLED, "forgotten"): "Cancelled, since a person in it was forgotten. Not sent.",
    (Status.APPROVED, "capped"): "Approved, and waiting for its turn under the cap on sending.",
    (Status.APPROVED, "held"): "Approved, and held until it can be checked again.",
    (Status.APPROVED, "queued"): "Approved, and waiting to be sent.",
    (Status.APPROVED, "not_sent"): "Approved. The last try failed, and another will follow.",
    (Status.SENT, "reconciled"): "Sent: the confirmation was lost, but the message was found.",
    (Status.SENT, "decided"): "Sent, by a reviewer's word.",
    (Status.FAILED, "decided"): "Not sent, by a reviewer's word.",
    (Status.SUPERSEDED, "unseen"): "Nobody was shown this in time, so it is made afresh. Not sent.",
    (Status.SUPERSEDED, "edited"): "Replaced by an edited version. This one was not sent.",
    (Status.SUPERSEDED, "facts_changed"): "The record changed. This reply was not sent.",
    (Status.SUPERSEDED, "newer_mail"): "The customer wrote again. This reply was not sent.",
    (Status.SUPERSEDED, "newer_message"): "A newer message came. This reply was not sent.",
    (
        Status.CANCELLED,
        "already_answered",
    ): "Someone has answered by hand. This reply was not sent.",
    (Status.CANCELLED, "tampered"): "The stored message was changed. Nothing was sent.",
    (Status.CANCELLED, "account_changed"): "Its account left the config. Nothing was sent.",
}


def state_in_words(approval: Approval) -> str:
    words = _BY_REASON.get((approval.status, approval.reason or ""), _BY_STATUS[approval.status])
    return f"{words} Its text has been erased." if approval.erased_at else words
