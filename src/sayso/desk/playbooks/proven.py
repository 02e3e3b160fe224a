"""Lets an action through for a proven sender. Any other is first asked to confirm with a code."""

from sayso.desk.playbooks.part import Part, Voice, note, paragraph
from sayso.desk.playbooks.request import Request, Stop, Task
from sayso.desk.proof import CODE_DAYS, MAX_CODE_MAILS, REMEMBERED_DAYS
from sayso.desk.reasons import Reason
from sayso.gate.approval import Challenge

_NO_CODE = "They were asked to confirm this with a code, and this mail has none. It may say no."
_ENOUGH = (
    f"The sender is not proven, and {MAX_CODE_MAILS} codes have been mailed for this order in "
    f"{REMEMBERED_DAYS} days. Someone may be forging the address. Ask the customer in another way."
)
_WHY_A_CODE = (
    "Nothing proves that the customer wrote this, so the reply asks them to confirm with a code. "
    "Once they do, you get a card for the change. Until then, leave the order as it is."
)


def once_proven(acting: Part, task: Task, request: Request, say: Voice) -> Part | Stop:
    """`acting`, which carries out the task, or the paragraphs that ask for a code in its place."""
    sender = request.sender
    change = Challenge(
        code=sender.codes.fresh,
        contact=sender.address,
        kind="cancel" if task.kind == "cancel" else "address_change",
        request_id=request.record.id if request.record else "",
        address=task.detail,
        language=request.language,
    )
    # "No, leave it" under the subject "Re: Cancel my order" may read as a cancellation.
    is_an_answer = sender.is_unread_reply and sender.was_asked_about(change)
    if is_an_answer and not sender.has_confirmed(change):
        return Stop(Reason.NOT_CONFIRMED, _NO_CODE)
    if proven := sender.proof_for(change):
        return acting + Part(proofs=(proven,))
    if sender.has_had_enough_codes(change.request_id):
        return Stop(Reason.NOT_CONFIRMED, _ENOUGH)
    return (
        paragraph(say(f"proof.{task.kind}", address=task.detail))
        + paragraph(say("proof.code", code=change.code))
        + paragraph(say("proof.valid", days=CODE_DAYS), say("proof.not_you"))
        + note(_WHY_A_CODE)
        + Part(tasks=(task,), proofs=(change,))
    )
