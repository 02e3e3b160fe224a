"""What a business can do about each reason for a stop."""

from sayso.desk.reasons import Reason

_MEANT = "Such mail is meant for a person."

ADVICE = {
    Reason.NEEDS_ACTION: f"{_MEANT} Act on each where it says.",
    Reason.OUT_OF_SCOPE: f"{_MEANT} For questions that recur, the desk's `saved_replies` make "
    "an answer one click.",
    Reason.SECOND_ISSUE: "A reply with only the status would pass over the rest. "
    "Where the desk has misread one, a reviewer can press “It only asks for the status”.",
    Reason.UNCLEAR: "A reviewer can press “It only asks for the status”. If many of these do, "
    "try `classifier: model`, and run the backtest again.",
    Reason.MISSING_REQUEST_ID: "Put the number in the subject of your confirmation mails, and ask "
    "for it in your form. A reviewer can also pick one of the sender's records.",
    Reason.MULTIPLE_REQUEST_IDS: "The desk answers about one record. If other numbers are taken "
    "for ids, set the records' `id_pattern`.",
    Reason.UNNUMBERED_RECORD: "The desk answers about one record. A reviewer can pick one of the "
    "sender's records, or ask for the number.",
    Reason.NO_MATCHING_RECORD: "If finished orders leave your records, these may have had one on "
    "the day. Otherwise, check that the records hold the number that customers see.",
    Reason.MULTIPLE_MATCHING_RECORDS: "Give each record a number of its own. `sayso records "
    "check` lists those that repeat.",
    Reason.MISSING_STATUS: "Fill in the status of these records.",
    Reason.UNKNOWN_STATUS: "Word the code under the desk's `status_wording`. `sayso records "
    "check` lists the statuses that stop.",
    Reason.MANUAL_STATUS: "These statuses are among the desk's `manual_statuses`. Take one out "
    "if a draft would do.",
    Reason.MISSING_FACT: "Fill in the fact, or take it out of the wording for that status.",
    Reason.SENDER_NOT_AUTHORIZED: "If these are your customers, add their other addresses to the "
    "record. If a web form sent them, list its address under `form_senders`.",
    Reason.SENDER_UNVERIFIED: "These failed DMARC or, with `require_dmarc`, did not pass it. If "
    "nearly all mail is here, check the mailbox's `authserv_id`.",
    Reason.REPLY_TO_MISMATCH: "If a web form sent these, list its address under `form_senders`. "
    "Otherwise, add the address for replies to the record.",
    Reason.HAS_ATTACHMENT: f"{_MEANT} The desk does not open files.",
    Reason.FORWARDED: f"{_MEANT} If your own mail rule forwards these, make it redirect instead.",
    Reason.TOO_LARGE: "Raise `limits.mail_megabytes` if such mail is common.",
    Reason.UNREADABLE: "These are encrypted, damaged or no mail at all. A person must open them.",
    Reason.RATE_LIMITED: "If these senders are people, raise `mails_per_sender_per_hour`. If one "
    "is a web form, list it under `form_senders`.",
    Reason.CLASSIFIER_FAILED: "The model's answers did not fit. Try another model, or "
    "`classifier: local`.",
    Reason.LOOKUP_FAILED: "Run `sayso doctor`, mend the records, and run the backtest again.",
    Reason.DRAFT_FAILED: "Each mail's note says what broke.",
}
