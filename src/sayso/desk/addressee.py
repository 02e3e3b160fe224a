"""Whether the one who writes is the person on the record, and so may be greeted by that name."""

from dataclasses import replace

from sayso.desk.case import MAX_SEARCHED, own_text, writer_name
from sayso.desk.name_words import DEPARTMENT
from sayso.desk.names import find_names, signature_in, words_of
from sayso.desk.record import Record
from sayso.desk.screening import Reading
from sayso.desk.second_records import speaks_for_another
from sayso.mail.contacts import mailbox_key
from sayso.text import unaccented


def addressed_to(record: Record, reading: Reading) -> Record:
    """The record for a reply to this mail: without its name, if someone else may have written.

    A name that only the mail gives is no fact, so it never takes the place of the record's.
    """
    return record if is_written_by(record, reading) else replace(record, name="")


def is_written_by(record: Record, reading: Reading) -> bool:
    """Every name that the writer gives must fit the record's. With none, the address decides."""
    on_record, shown = words_of(record.name), writer_name(reading)
    if not on_record:
        return True
    text = own_text(reading)[:MAX_SEARCHED]
    signature = signature_in(find_names(text, (shown, record.name)))
    if given := list(filter(None, map(words_of, (shown, signature.text if signature else "")))):
        first = words_of(record.name.rpartition(",")[2]) or on_record
        return all(_is_same_name(each, on_record, first[0]) for each in given)
    local_part = unaccented(reading.customer.partition("@")[0])
    if len(set(map(mailbox_key, record.contacts))) > 1:
        return len(on_record[0]) > 2 and on_record[0] in words_of(local_part)
    return DEPARTMENT.isdisjoint(words_of(local_part)) and not speaks_for_another(text)


def _is_same_name(given: list[str], on_record: list[str], first_name: str) -> bool:
    """A family shares its surname, so that alone proves nothing."""
    if set(on_record) <= set(given):
        return True
    initials = {word[0] for word in on_record}
    fits = all(word in on_record or word in initials for word in given)
    return fits and (first_name in given or given[0] == first_name[0])
