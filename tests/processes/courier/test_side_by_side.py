"""Several accounts in one courier, and several of each process."""

import signal
import socket
from contextlib import closing

from tests.support.chats import Chat
from tests.support.installation import Installation
from tests.support.mails import ADA
from tests.support.site import Site
from tests.support.waiting import eventually, free_port


def test_a_mailbox_whose_servers_never_answer_delays_no_other(local_site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        slow = {"kind": "imap", "address": "slow@shop.example", "password": "any"}
        slow |= {"imap": f"imaps://{address}", "smtp": f"smtps://{address}", "timeout_seconds": 600}
        local_site.settings["mailboxes"] = {"slow": slow} | local_site.settings["mailboxes"]
        local_site.configure()
        with closing(Installation(local_site).start("server", "courier")) as sayso:
            eventually(sayso.health, "the server")
            stuck = sayso.owner.approve(sayso.bot.draft(account="slow"))
            sayso.reaches(stuck, "sending")

            sayso.reaches(sayso.owner.approve(sayso.bot.draft()), "sent")

            assert (sayso.owner.status(stuck), len(sayso.mailbox.received_by(ADA))) == (
                "sending",
                1,
            )
            sayso.stop(how=signal.SIGKILL)


def test_two_servers_post_each_card_once_and_one_takes_over(tmp_path, mailbox, postgresql_url):
    site = Site(tmp_path, mailbox, postgresql_url)
    with closing(Chat("telegram").join(site)) as chat, closing(Installation(site)) as first:
        eventually(first.start("server").health, "the first server")
        first.bot.draft(subject="One")
        chat.message("One", button="Approve")
        site.port = free_port()
        site.configure(server={"listen": f"127.0.0.1:{site.port}"})
        with closing(Installation(site)) as second:
            eventually(second.start("server").health, "the second server")
            card = second.bot.draft(subject="Two")
            shown = chat.message("Two", button="Approve")
            # A server that dies between a post and its note of it leaves the card to come twice.
            second.owner.decide("reject", card)
            eventually(lambda: not shown.buttons, "the card's outcome")

            first.stop(how=signal.SIGKILL)
            card = second.bot.draft(subject="Three")
            chat.press("Approve", "Three")

            assert second.owner.status(card) == "approved"
            assert [len(chat.messages(each)) for each in ("One", "Two", "Three")] == [1, 1, 1]
