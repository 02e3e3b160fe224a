from sayso.channels.maildir.send import Sender
from tests.support.commands import sayso_command


def test_nothing_leaves_during_a_pause_and_all_that_is_due_leaves_after_it(sayso):
    sayso.owner.approve(sayso.bot.draft())
    (seen_before,) = sayso.approved("support")
    assert "now paused" in sayso_command(sayso.site, "pause").out
    sayso.restart()
    sayso.receive()
    sayso.owner.approve(sayso.card())
    sayso.pass_time(minutes=10)
    assert sayso.claims.claim(seen_before) is None
    assert (sayso.claims.due_tasks(), sayso.sent()) == ([], [])

    assert "goes on" in sayso_command(sayso.site, "resume").out
    sayso.run_until_idle()

    assert len(sayso.sent()) == 2


def test_a_pause_stops_a_send_that_has_not_made_its_final_write(sayso, monkeypatch):
    card, send = sayso.owner.approve(sayso.bot.draft()), Sender.send

    def paused_meanwhile(*arguments):
        sayso_command(sayso.site, "pause")
        return send(*arguments)

    monkeypatch.setattr(Sender, "send", paused_meanwhile)
    sayso.run_until_idle()

    assert (sayso.owner.status(card), sayso.sent()) == ("approved", [])


def test_a_pause_does_not_stretch_an_approvals_time(sayso):
    card = sayso.owner.approve(sayso.bot.draft())
    sayso_command(sayso.site, "pause")
    sayso.pass_time(minutes=61)
    sayso_command(sayso.site, "resume")
    sayso.run_until_idle()
    assert (sayso.owner.status(card), sayso.sent()) == ("expired", [])
