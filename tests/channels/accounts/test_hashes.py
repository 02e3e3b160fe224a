"""No field of any channel's payload escapes the hash or the card."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.channels.channel import Ask
from tests.support.accounts import WORDS


def test_changing_any_one_field_changes_the_hash_and_the_card(account, sayso):
    drafter = sayso.services.drafters[account.name]
    choices = account.CHOICES | {"message_text": WORDS.map(json.dumps)}
    assert drafter.details.model_fields.keys() - account.NOT_SENT <= choices.keys()

    def hash_and_card(recipient_id, message_text, subject="", attachments=(), **details):
        ask = Ask(account.name, recipient_id, subject, message_text, attachments, details)
        draft = drafter.prepare(ask).draft
        return draft.digest(), (drafter.envelope(draft), draft.message_text, draft.attachments)

    @settings(max_examples=20)
    @given(st.fixed_dictionaries(choices), st.data())
    def check(fields, data):
        digest, card = hash_and_card(**fields)
        assert hash_and_card(**fields) == (digest, card)
        for name, values in choices.items():
            other = data.draw(values.filter(lambda value, old=fields[name]: value != old), name)
            other_digest, other_card = hash_and_card(**fields | {name: other})
            assert other_digest != digest
            assert other_card != card

    check()
