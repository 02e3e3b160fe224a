"""Mail that reaches us by way of the business's own group."""

import re
from dataclasses import replace

from sayso.mail.contacts import domain_of
from sayso.mail.fields import Fields
from sayso.mail.headers import sole_address
from sayso.mail.message import Address, Headers, ReadingContext

_GROUP_FIELDS = ("list-post", "mailing-list", "x-beenthere", "x-mailing-list")
_ORIGINAL_SENDER_FIELDS = ("x-original-from", "x-original-sender", "x-mailfrom")


def is_from_own_group(fields: Fields, context: ReadingContext) -> bool:
    """A group's List-Id is its address with a dot for the "@", or another name in its domain."""
    list_id = fields.first("list-id").lower().rpartition("<")[2].strip("> ").replace("@", ".")
    named = " ".join(fields.first(name) for name in _GROUP_FIELDS).lower()
    addresses = set(re.split(r"[\s<>:;,?]+", named))
    for own in map(str.lower, context.own_addresses):
        is_shared_host = domain_of(own) == "googlegroups.com"
        if own in addresses or list_id == own.replace("@", "."):
            return True
        if list_id.endswith(f".{domain_of(own)}") and not is_shared_host:
            return True
    return False


def as_sent_to_group(headers: Headers, fields: Fields, context: ReadingContext) -> Headers:
    """Undoes what our group does: it names itself in Reply-To and, to pass DMARC, in From."""
    reply_to = tuple(each for each in headers.reply_to if not context.owns(each.address))
    sender = headers.sender
    if context.owns(sender.address):
        recorded = [sole_address(fields, name) for name in _ORIGINAL_SENDER_FIELDS]
        if " via " in sender.name and len(reply_to) == 1:
            recorded.append(Address(reply_to[0].address, reply_to[0].name))
        sender = next((each for each in recorded if each.address), sender)
    return replace(headers, sender=sender, reply_to=reply_to)
