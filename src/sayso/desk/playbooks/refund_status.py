"""Says what was refunded and when it shows, or opens a task where no refund is recorded."""

from sayso.config.playbooks import RefundSettings
from sayso.desk.help_pages.topics import DAYS, OTHER_UNITS, REFUND, RETURN, WEEKS
from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import Part, Policy, Voice, paragraph
from sayso.desk.playbooks.progress import refund
from sayso.desk.playbooks.request import Request, Stop, Task
from sayso.desk.reasons import Reason
from sayso.mail.phrases import any_phrase
from sayso.text import fold

_SPAN = rf"\b(?:{DAYS}|{WEEKS}|{OTHER_UNITS})\b"
_PAYMENT = (
    r"\b(?:ban[kqc]|cards?\b|account|statement|payment|paypal|konto|\w*karte|zahlungs|compte|carte"
    r"|paiement|cuenta|tarjeta|pago|cont[oa]\b|carta|pagamento|rekening|betaal)"
)
# "Return it within 30 days for a refund" names a span too, but before the refund.
_TIME_TO_SHOW = any_phrase(rf"(?:{REFUND.pattern}|{_PAYMENT}).*{_SPAN}", rf"{_SPAN}.*{_PAYMENT}")
_ANY_SPAN = any_phrase(_SPAN)


def answer(request: Request, order: Order, settings: RefundSettings, say: Voice) -> Part | Stop:
    faults = order.details.unreadable
    if fault := faults.get("refunded") or faults.get("refunded_on"):
        return Stop(Reason.MISSING_FACT, f"The record's refund {fault}. Correct it.")
    if order.details.refund == "unclear":
        fix = "Name its amount or its day as `refunded` or `refunded_on` under `columns`."
        return Stop(Reason.MISSING_FACT, f"The record does not show if its refund was made. {fix}")
    policy = _time_to_show(request, settings, say)
    if not order.has_a_refund:
        if "cancel" in request.types and not order.has_ended:  # No refund is due before that.
            return paragraph(say("refund_status.none"))
        promise = paragraph(say("refund_status.none"), say("refund_status.will_check"))
        usual_time = say.quote(policy, say("refund_status.how")) if policy else Part()
        return promise + usual_time + Part(tasks=(Task("refund_status"),))
    if not policy:
        fix = "Write `time_to_show` under `playbooks.refund_status`, or say it in your help pages."
        return Stop(Reason.MISSING_POLICY, f"It is not known how long a refund takes. {fix}")
    return paragraph(refund(order, say)) + say.quote(policy)


def is_shown_done(order: Order) -> bool:
    return order.has_a_refund


def confirm(request: Request, order: Order, settings: RefundSettings, say: Voice) -> Part:
    told = paragraph(refund(order, say) or say("refund_status.done"))
    policy = _time_to_show(request, settings, say)
    return told + say.quote(policy) if policy else told


def _time_to_show(request: Request, settings: RefundSettings, say: Voice) -> Policy | None:
    """The owner's sentence, or those of the help pages that say how long a refund takes."""
    policy = say.policy(settings.time_to_show, request.policies.get("refund_status"))
    if not (policy and policy.passage):
        return policy
    heading = fold(policy.passage.heading)
    is_only_about_refunds = REFUND.search(heading) and not RETURN.search(heading)
    policy = policy.sentences_with(_ANY_SPAN if is_only_about_refunds else _TIME_TO_SHOW)
    return policy if policy.text else None
