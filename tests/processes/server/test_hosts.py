"""The names under which the server answers."""

import pytest

from sayso.errors import ConfigError


def status_under(sayso, host, path="/accounts"):
    return sayso.owner.request("GET", path, {"Host": host}).status_code


def test_on_loopback_a_foreign_name_gets_nothing_even_with_a_token(sayso):
    foreign = [
        "rebound.example:8470",
        "localhost.rebound.example",
        "127.0.0.1.rebound.example",
        "rebound.example@localhost",
        "localhost:80@rebound.example",
        "printer.local",
        "192.0.2.7",
        "[::1",
        "",
    ]
    assert {status_under(sayso, host) for host in foreign} == {421}
    for path in ("/", "/healthz", "/openapi.json", "/mcp", "/static/sayso.css", "/files"):
        assert status_under(sayso, "rebound.example", path) == 421
    page = sayso.client.get("/", headers={"Host": "rebound.example", "Accept": "text/html"})
    assert "server.public_url" in page.text


def test_this_machines_names_work_on_any_port_of_a_tunnel(sayso):
    own = ["127.0.0.1:8470", "127.0.0.2", "LOCALHOST:9000", "localhost.", "[::1]:8470"]
    assert {status_under(sayso, host) for host in own} == {200}


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://Sayso.shop.example/", "sayso.shop.example"),
        ("https://sayso.shop.example:8443", "sayso.shop.example:8443"),
        ("https://büro.example", "xn--bro-hoa.example"),
    ],
)
def test_a_proxy_may_pass_the_public_name_on(sayso, url, host):
    sayso.restart(server=sayso.site.settings["server"] | {"public_url": url})
    assert (status_under(sayso, host), status_under(sayso, f"x.{host}")) == (200, 421)


def test_in_a_container_the_networks_own_names_work_and_a_public_one_does_not(sayso):
    sayso.restart(server={"listen": "0.0.0.0:8470"})
    own = ["server:8470", "127.0.0.1:8470", "192.168.1.20:8470", "[fd00::2]", "nas.local"]
    assert {status_under(sayso, host) for host in own} == {200}
    assert status_under(sayso, "rebound.example:8470") == 421


def test_a_public_url_with_a_path_is_refused_with_its_fix(sayso):
    with pytest.raises(ConfigError, match=r"public_url.*Leave the path out"):
        sayso.restart(server={"public_url": "https://shop.example/sayso"})
