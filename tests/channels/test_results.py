import json
from base64 import b64encode

import pytest

from sayso.channels.results import CUT, HIDDEN, MAX_RESULT, result_of, result_of_text

SECRETS = [
    "Bearer k3y/ab+cd",
    "https://hooks.example/T0/hook9word?sig=s1gnature",
    f"Basic {b64encode(b'shop:pa55word').decode()}",
    "73519246",
]


@pytest.mark.parametrize(
    "echo",
    [
        *("Bearer k3y/ab+cd", "k3y/ab+cd", r"k3y\/ab\u002Bcd", "k3y%2Fab%2bcd", "k3y&#x2F;ab+cd"),
        *(SECRETS[1], "hook9word", "s1gnature", "pa55word"),
    ],
)
def test_a_secret_is_removed_however_it_is_spelt(echo):
    assert result_of_text(f"Got <{echo}>.", SECRETS) == f"Got <{HIDDEN}>."
    assert result_of({"seen": [echo], echo: 1}, SECRETS) == {"seen": [HIDDEN], HIDDEN: 1}


def test_credentials_of_the_other_systems_own_are_removed_and_nothing_else():
    kept = {"id": 7, "next_page_token": "p2", "tokens": 3, "has_password": True, "key": "A-1"}
    kept |= {"NextToken": "p3", "continuation_token": "p4"}
    kept |= {"error": "Invalid token: expired", "link": "https://hooks.example/orders/7"}
    secret = {"accessToken": "x", "client_secret": ["x"], "X-Api-Key": "x", "pin": 73519246}
    secret |= {"api_keys": ["x"], "auth": {"user": "x"}}
    assert result_of([kept, secret], SECRETS) == [kept, dict.fromkeys(secret, HIDDEN)]


@pytest.mark.parametrize(
    "text",
    [
        'Done: {"password": "%s", "id": 7}',
        r'"{\"api_key\":\"%s\"}" came back',
        "https://files.example/a?access_token=%s&page=2",
        "Authorization: Bearer %s\nAccept: */*",
    ],
)
def test_a_credential_inside_a_text_is_removed(text):
    assert result_of_text(text % "it's-n3w" if '"' in text else text % "n3w", []) == text % HIDDEN


def test_a_long_answer_is_cut_after_its_secrets_are_removed():
    result = result_of_text("." * (MAX_RESULT - len(CUT) - 5) + "k3y/ab+cd" * 20, SECRETS)
    assert (len(result), result.endswith(CUT), "k3y" in result) == (MAX_RESULT, True, False)


@pytest.mark.parametrize(
    "text", ["[NaN, 1e999]", '"\\u0000\\ud800"', "[" * 500 + "]" * 500, "[" * 9999], ids=range(4)
)
def test_any_answer_can_be_stored(text):
    stored = json.dumps(result_of_text(text, []), allow_nan=False, ensure_ascii=False).encode()
    assert b"\\u0000" not in stored
