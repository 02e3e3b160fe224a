"""From an address to its servers, against stubs of DNS and the web."""

import ssl

import pytest

from sayso.cli.wizard import discovery
from sayso.cli.wizard.discovery import Discovery, Dns
from sayso.cli.wizard.servers import typed_urls
from tests.cli.wizard import stubs

OWN = "autoconfig.shop.example/mail/config-v1.1.xml"
WELL_KNOWN = "shop.example/.well-known/autoconfig/mail/config-v1.1.xml"
ISPDB = "autoconfig.thunderbird.net/v1.1/"
HOSTER = stubs.autoconfig("imap in.hoster.example 993 SSL", "smtp out.hoster.example 587 STARTTLS")
HOSTERS = ("imaps://in.hoster.example:993", "smtp://out.hoster.example:587")


def discover(address="help@shop.example"):
    return Discovery(address, Dns(), ssl.create_default_context()).servers()


def urls(address="help@shop.example"):
    return (found.imap, found.smtp) if (found := discover(address)) else None


@pytest.mark.parametrize(
    ("address", "host"),
    [
        ("shop@gmail.com", "imap.gmail.com"),
        ("shop@hotmail.co.uk", "outlook.office365.com"),
        ("shop@yahoo.fr", "imap.mail.yahoo.com"),
        ("shop@icloud.com", "imap.mail.me.com"),
    ],
)
def test_a_well_known_provider_takes_no_look_up(address, host, names, web):
    assert (discover(address).imap, names.asked, web.asked) == (f"imaps://{host}:993", [], [])


@pytest.mark.parametrize("domain", ["notgmail.com", "gmail.com.shop.example", "live.example"])
def test_a_domain_that_only_looks_like_a_providers_is_not_taken_for_it(domain):
    assert discover(f"help@{domain}") is None


@pytest.mark.parametrize(
    ("exchangers", "imap"),
    [
        (["1 ASPMX.L.GOOGLE.COM.", "20 backup.hoster.example."], "imaps://imap.gmail.com:993"),
        (["0 shop-example.mail.protection.outlook.com."], "imaps://outlook.office365.com:993"),
        (["1 mx.hoster.example.", "20 aspmx.l.google.com."], HOSTERS[0]),
        (["1 mx.notgoogle.com."], HOSTERS[0]),
    ],
)
def test_mail_at_google_or_microsoft_outranks_the_web_hosts_file(exchangers, imap, names, web):
    names.records["shop.example MX"], web.pages[OWN] = exchangers, HOSTER
    assert discover().imap == imap


@pytest.mark.parametrize("place", [OWN, WELL_KNOWN, ISPDB + "shop.example"])
def test_autoconfig_is_found_in_each_place_and_nobody_learns_the_address(place, web):
    web.pages[place] = HOSTER
    assert urls() == HOSTERS
    assert not any("help" in each for each in web.asked)


def test_of_a_files_servers_only_imap_and_smtp_with_tls_count(web):
    web.pages[OWN] = stubs.autoconfig(
        "pop3 pop.shop.example 995 SSL",
        "imap plain.shop.example 143 plain",
        "imap mail.%EMAILDOMAIN% 143 STARTTLS",
        "smtp mail.%EMAILDOMAIN% 465 SSL",
        username="%EMAILLOCALPART%",
    )
    assert urls() == ("imap://mail.shop.example:143", "smtps://mail.shop.example:465")
    assert discover().username == "help"


@pytest.mark.parametrize(
    "page",
    [
        "<html>Welcome to our shop",
        HOSTER.replace("STARTTLS", "plain"),
        HOSTER.replace("in.hoster", "user@in.hoster"),
        HOSTER.replace("in.hoster", "${MAIL_PASSWORD}.hoster"),
        HOSTER.replace("993", "99999"),
        HOSTER.replace("993", "many"),
        HOSTER.replace("<emailProvider>", "<emailProvider>" + " " * discovery.MAX_AUTOCONFIG_BYTES),
        '<!DOCTYPE c [<!ENTITY h "in.hoster.example">]>'
        + HOSTER.replace("in.hoster.example", "&h;"),
        f"https://{OWN}",
        "http://www.shop.example/moved",
    ],
    ids=[
        "HTML",
        "no TLS",
        "user",
        "variable",
        "port",
        "word",
        "large",
        "entity",
        "loop",
        "to HTTP",
    ],
)
def test_a_file_that_is_broken_or_unsafe_is_passed_over(page, web):
    web.pages |= {OWN: page, "www.shop.example/moved": HOSTER}
    assert discover() is None


def test_a_redirect_within_https_is_followed(web):
    web.pages |= {OWN: "https://www.shop.example/moved", "www.shop.example/moved": HOSTER}
    assert urls() == HOSTERS


@pytest.mark.parametrize(("host", "is_verified"), [("a.shop", True), ("myshop", False)])
def test_service_records_count_by_priority_and_are_trusted_only_within_the_domain(
    host, is_verified, names
):
    names.records |= {
        "_imaps._tcp.shop.example SRV": [
            "9 0 993 spare.shop.example.",
            f"1 0 9993 {host}.example.",
        ],
        "_submissions._tcp.shop.example SRV": ["0 0 0 ."],  # "Not offered".
        "_submission._tcp.shop.example SRV": ["0 0 587 shop.example."],
    }
    assert urls() == (f"imaps://{host}.example:9993", "smtp://shop.example:587")
    assert discover().is_verified is is_verified


def test_a_hoster_is_found_in_the_ispdb_by_its_mx_host(names, web):
    names.records["shop.example MX"] = ["10 mx01.eu.hoster.example."]
    web.pages[ISPDB + "hoster.example"] = HOSTER
    assert (urls(), discover().is_verified) == (HOSTERS, False)


@pytest.mark.parametrize("host", ["mail.shop.example", "mx.hoster.example"])
def test_a_usual_name_counts_once_it_answers_with_a_fitting_certificate(
    host, names, fronts, routes
):
    names.records["shop.example MX"] = ["10 mx.hoster.example."]
    for name in ("imap.shop.example", "smtp.shop.example", host):
        names.records[f"{name} A"] = ["127.0.0.1"]
    routes["imap.shop.example", 993] = fronts.imap.port  # Its certificate lacks this name.
    assert urls() == (f"imaps://{host}:993", f"smtps://{host}:465")


def test_silence_ends_the_search(names, web, monkeypatch):
    monkeypatch.setattr(discovery, "TIMEOUT_SECONDS", 0.05)
    names.is_silent = True
    web.pages = dict.fromkeys((OWN, WELL_KNOWN, ISPDB + "shop.example"), stubs.SILENCE)
    assert discover() is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Mail.Shop.example", "smtps://mail.shop.example:465 smtp://mail.shop.example:587"),
        ("mail.shop.example:587", "smtp://mail.shop.example:587"),
        ("mail.shop.example:2525", "smtps://mail.shop.example:2525 smtp://mail.shop.example:2525"),
        ("smtps://mail.shop.example/", "smtps://mail.shop.example:465"),
    ],
)
def test_a_server_may_be_typed_in_short(typed, meant):
    assert typed_urls("smtp", typed) == meant.split()


@pytest.mark.parametrize("typed", ["imaps://mail.example", "mail..example", "a b", "mail:0", ""])
def test_what_is_no_server_is_refused(typed):
    with pytest.raises(ValueError, match="write a host"):
        typed_urls("smtp", typed)
