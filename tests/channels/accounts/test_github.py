import pytest

from sayso.channels.github.draft import MAX_TEXT
from sayso.errors import SaysoError
from tests.support.accounts import installed
from tests.support.emulators.github import LOGIN, LOOKUP_TOKEN, error
from tests.support.emulators.google_and_microsoft import Reply


@pytest.fixture
def github(request):
    yield from installed("github", request)


def test_the_card_names_everyone_who_may_be_notified(github):
    text = "@ada, _@ben_ and &#64;clara of @shop/core-team: write to help@shop.example, @ada."
    shown = github.shown(github.draft(message_text=text))
    assert shown["Mentions"] == "@ada, @ben, @clara, @shop/core-team"


def test_only_an_issues_plain_name_can_enter_the_url(github):
    names = ["shop/site", "shop/..#7", "shop/.#7", "../site#7", "shop/site/pulls#7", "shop/s?x#7"]
    for name in (*names, "shop/site#07", "shop/site#7\n", "shop/site#７", "shop/%2e%2e#7"):
        assert github.propose(recipient_id=name).json()["field"] == "recipient_id"
    assert github.send(recipient_id="Shop/Site#7")["recipient_id"] == "shop/site#7"


def test_the_longest_comment_still_has_room_for_its_marker(github, sayso):
    file = sayso.bot.upload(b"terms").json()["sha256"]
    for mistake in ({"subject": "Hello"}, {"attachments": [file]}):
        assert github.propose(**mistake).json()["reason"] == "not_supported"
    record = github.draft(message_text="x" * MAX_TEXT)
    too_long = {"message_text": "x" * (MAX_TEXT + 1)}
    assert sayso.owner.decide("edit", record, too_long).status_code == 413
    assert github.after(sayso.owner.approve(record))["status"] == "sent"


def test_an_unconfirmed_comment_is_found_behind_many_others(github):
    for _ in range(200):
        github.provider.add_comment("shop/site#7", None, "+1")
    github.lose_next_confirmation()
    record = github.after(github.send())
    assert record["provider_message_id"] == str(github.provider.comments[-1]["id"])


def test_a_copied_or_typed_marker_proves_nothing(github):
    lost = github.draft()
    body = f"{lost['message_text']}\n\n<!-- sayso:{lost['id']} -->"
    assert github.send(message_text=body)["status"] == "sent"
    github.provider.add_comment("shop/site#7", "someone-else", body)
    github.lose_next_request()
    assert github.after(github.sayso.owner.approve(lost))["status"] == "send_unknown"

    github.provider.add_comment("shop/site#7", LOGIN, body)
    assert github.after(lost, minutes=1)["status"] == "sent"


def test_a_moved_issue_is_not_followed_and_a_proxys_refusal_proves_nothing(github):
    elsewhere = {"Location": f"{github.provider.url}/repos/shop/site/issues/8/comments"}
    github.provider.fail(github.SEND, error(307, "Moved Permanently", elsewhere))
    assert (github.send()["status"], github.send_requests) == ("failed", 1)
    github.provider.fail(github.SEND, Reply(403, b"<h1>Forbidden</h1>"))
    assert github.send()["status"] == "send_unknown"


def test_another_users_token_comments_nothing(github):
    github.provider.signed_in_as = "someone-else"
    with pytest.raises(SaysoError, match="that of someone-else"):
        github.carrier.check()
    assert (github.send()["status"], github.send_requests) == ("approved", 0)


def test_the_label_comes_from_github_and_is_plain_in_an_outage(github):
    def label(issue):
        return github.draft(recipient_id=issue)["recipient_label"]

    github.configure(lookup_token=LOOKUP_TOKEN)
    github.provider.issues["shop/site#7"]["title"] = "Slow\n\0basket"
    assert label("shop/site#7") == "GitHub issue shop/site#7 (open: Slow ⟦U+0000⟧basket)"
    assert label("shop/site#8") == "GitHub pull request shop/site#8 (closed: Speed it up)"
    github.go_offline()
    assert label("shop/site#9") == "GitHub issue or pull request shop/site#9"


def test_an_empty_token_is_named_and_no_request_is_made(github):
    github.configure(token="")
    record = github.send()
    assert (record["status"], github.provider.requests) == ("approved", [])
    assert "token for GitHub is empty" in record["note"]


def test_an_outage_is_not_blamed_on_the_token(github):
    github.provider.fail("GET /user", Reply(503))
    with pytest.raises(SaysoError, match=r"HTTP 503.*Try again later"):
        github.carrier.check()
