"""Why a mail got no draft."""

from collections.abc import Collection, Iterable
from enum import StrEnum


class Outcome(StrEnum):
    DRAFT = "draft"
    MANUAL_REVIEW = "manual_review"
    IGNORED = "ignored"


class Reason(StrEnum):
    """A code for programs, with its plain words for people."""

    words: str

    def __new__(cls, code: str, words: str = "") -> "Reason":
        reason = str.__new__(cls, code)
        reason._value_ = code
        reason.words = words
        return reason

    AUTOMATED = "automated", "A robot wrote it."
    OWN_MESSAGE = "own_message", "This mailbox sent it."
    IGNORED_SENDER = "ignored_sender", "A reviewer chose to ignore this sender."

    NEEDS_ACTION = (
        "needs_action",
        "A robot wrote it, but the business must act on it. It gets no reply.",
    )
    OUT_OF_SCOPE = "out_of_scope", "No playbook that is on answers what it asks."
    SECOND_ISSUE = "second_issue", "It also raises something that no playbook here answers."
    UNCLEAR = "unclear", "It is not clear what it asks, or it is in a language the desk lacks."
    MISSING_REQUEST_ID = "missing_request_id", "It names no order or request number."
    MULTIPLE_REQUEST_IDS = "multiple_request_ids", "It names several numbers."
    UNNUMBERED_RECORD = (
        "unnumbered_record",
        "It may ask about another order or request, whose number it does not give.",
    )
    NO_MATCHING_RECORD = "no_matching_record", "No record has that number."
    MULTIPLE_MATCHING_RECORDS = "multiple_matching_records", "Several records have that number."
    MISSING_STATUS = "missing_status", "The record has no status."
    UNKNOWN_STATUS = (
        "unknown_status",
        "The record's status is a code with no wording, or its columns disagree.",
    )
    MANUAL_STATUS = "manual_status", "A record in this status is always answered by a person."
    MISSING_FACT = "missing_fact", "The reply needs a fact that the record does not give."
    MISSING_POLICY = "missing_policy", "The reply needs a rule or words that you have not given."
    NEEDS_JUDGEMENT = (
        "needs_judgement",
        "What it asks does not fit the record, or its requests do not fit together.",
    )
    ALREADY_THANKED = "already_thanked", "A thank-you in this thread has had its reply already."
    NO_ANSWER = "no_answer", "No passage of the help pages surely answers it."
    SENDER_NOT_AUTHORIZED = "sender_not_authorized", "The sender is not a contact of the record."
    SENDER_UNVERIFIED = "sender_unverified", "The mail may not come from the address that it shows."
    NOT_CONFIRMED = "not_confirmed", "The customer has not plainly confirmed the change."
    CODE_NOT_ACCEPTED = "code_not_accepted", "It answers with a code that does not count."
    REPLY_TO_MISMATCH = "reply_to_mismatch", "It wants the reply at an address not on the record."
    IN_SPAM = "in_spam", "It lies in the spam folder. If it is genuine, move it to the inbox."
    HAS_ATTACHMENT = "has_attachment", "It has an attachment."
    FORWARDED = "forwarded", "It forwards another mail."
    TOO_LARGE = "too_large", "It is over the size limit. Open it in your mail client."
    UNREADABLE = "unreadable", "It could not be read. Open it in your mail client."
    ALREADY_ANSWERED = "already_answered", "A colleague has already answered."
    DUPLICATE_REQUEST = (
        "duplicate_request",
        "Another mail of this customer asks the same, and has its task or confirmation.",
    )
    RATE_LIMITED = "rate_limited", "This sender has written unusually often in the last hour."
    CLASSIFIER_FAILED = "classifier_failed", "The classifier gave no usable answer."
    LOOKUP_FAILED = "lookup_failed", "The records could not be read."
    DRAFT_FAILED = "draft_failed", "The reply could not be written."

    TOO_LATE = "too_late", "The order left while its task was open. The customer is still waiting."
    ACTION_REJECTED = (
        "action_rejected",
        "The change to the order was rejected. The customer is still waiting.",
    )
    ACTION_FAILED = (
        "action_failed",
        "The order could not be changed. The customer is still waiting.",
    )
    DRAFT_EXPIRED = "draft_expired", "Its reply expired unsent. The customer is still waiting."
    DRAFT_REJECTED = "draft_rejected", "Its reply was rejected. The customer is still waiting."
    DRAFT_CANCELLED = "draft_cancelled", "Its reply was cancelled. The customer is still waiting."
    SEND_FAILED = "send_failed", "Its reply could not be sent. The customer is still waiting."
    REPLY_BOUNCED = "reply_bounced", "Its reply bounced. The customer is still waiting."


# The stops that a person may overrule with "It only asks for the status".
CLASSIFIER_REASONS = frozenset(
    (Reason.OUT_OF_SCOPE, Reason.SECOND_ISSUE, Reason.UNCLEAR, Reason.CLASSIFIER_FAILED)
)
_NUMBER_REASONS = frozenset(
    (Reason.MISSING_REQUEST_ID, Reason.UNNUMBERED_RECORD, Reason.NO_MATCHING_RECORD)
)


def in_order(reasons: Iterable[Reason]) -> tuple[Reason, ...]:
    """The reasons once each, in the order in which they are reported."""
    given = set(reasons)
    return tuple(each for each in Reason if each in given)


def lacks_a_number(reasons: Collection[Reason]) -> bool:
    """Whether it stopped for want of a record, so that a person can pick one or ask."""
    return not _NUMBER_REASONS.isdisjoint(reasons) and Reason.OUT_OF_SCOPE not in reasons


def main_reasons(reasons: Collection[Reason]) -> tuple[Reason, ...]:
    """The reasons worth counting or showing first.

    Mail that no playbook answers seldom names a number, so that reason is left out for it.
    """
    if Reason.OUT_OF_SCOPE in reasons:
        return tuple(each for each in reasons if each in (Reason.OUT_OF_SCOPE, Reason.IN_SPAM))
    return tuple(reasons)
