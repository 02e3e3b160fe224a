"""What comes back from the process that runs the models. None of it is trusted unchecked."""

import re

from pydantic import BaseModel, ConfigDict, ValidationError

from sayso.desk.case import Case, own_subject
from sayso.desk.classification import Classification
from sayso.text import one_line

MAX_WORDING = 2000


class Answer(BaseModel):
    """With no classification, the classifier failed."""

    model_config = ConfigDict(frozen=True)

    classification: Classification | None = None
    wording: str | None = None


def checked_answer(case: Case, classification: object, wording: object = None) -> Answer:
    """Keep a classification only if it fits the schema and quotes the mail truthfully."""
    try:
        valid = Classification.model_validate(classification)
    except ValidationError:
        return Answer()
    mail = one_line(f"{own_subject(case.newest)}\n{case.text}")
    sentence = one_line(valid.sentence)
    if sentence not in mail or (valid.category == "status_request" and not sentence):
        return Answer()
    if valid.request_id and not _stands_in(valid.request_id, mail):
        return Answer()
    usable = isinstance(wording, str) and len(wording) <= MAX_WORDING and "\0" not in wording
    return Answer(classification=valid, wording=str(wording) if usable else None)


def _stands_in(request_id: str, mail: str) -> bool:
    as_a_word = rf"(?<![^\W_]){re.escape(one_line(request_id))}(?![^\W_])"
    return bool(re.search(as_a_word, mail, re.IGNORECASE))
