"""A mail's HTML runs nothing and loads nothing. All of it points at a listener of the test's."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support import mails

HTML = """<base href="URL/base/"><meta http-equiv="refresh" content="0; url=URL/refresh">
<link rel="stylesheet" href="URL/link"><link rel="prefetch" href="URL/prefetch">
<style>@import "URL/import"; p { background: url(URL/css) }</style>
<script src="URL/script"></script><script>window.ran = true; fetch("URL/inline")</script>
<img src="URL/image" onerror="window.ran = true"><iframe src="URL/frame"></iframe>
<svg onload="window.ran = true"><image href="URL/svg"/></svg><video poster="URL/poster"></video>
<object data="URL/object"></object><form action="URL/form"><button>Go</button></form>
<p style="background: url(URL/style)">Where is request 1042? <a href="URL/anchor">Look</a></p>"""


class _Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def listener():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Recorder) as server:
        server.paths, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_mails_html_runs_nothing_and_loads_nothing(sayso, open_page, server_url, listener):
    html = HTML.replace("URL", listener.url)
    tag = f'"></title></textarea><img src="{listener.url}/subject">'
    as_html = mails.mail(subject=tag)
    as_html.set_content(html, subtype="html")
    sayso.mailbox.deliver(as_html)
    sayso.receive(html, subject=tag, sender="eve@elsewhere.example")
    draft = sayso.bot.draft(subject=tag, message_text=tag + html)
    sayso.owner.decide("edit", draft, {"message_text": html + tag})
    paths = ["/mail", f"/mail?q={tag}", "/cards"]
    paths += [f"/mail/{each['id']}" for each in sayso.owner.mails()]
    paths += [f"/cards/{each['id']}" for each in sayso.owner.cards()]
    page, asked = open_page(), []
    page.on("request", lambda request: asked.append(request.url))

    def assert_nothing_is_there():
        foreign = "img, iframe, object, script, style, svg:not(.icon), video"
        assert page.evaluate("window.ran") is None
        assert page.locator("main").locator(foreign).count() == 0
        assert page.locator(f'[href*="//127.0.0.1:{listener.server_port}/"]').count() == 0

    for path in [*paths, "/"]:
        page.goto(path)
        assert_nothing_is_there()
    sayso.bot.draft(subject=f"Live {tag}")
    page.get_by_role("link", name="Show 1 new").click()
    expect(page.get_by_text(f"Live {tag}")).to_be_visible()
    assert_nothing_is_there()

    assert [url for url in asked if not url.startswith(server_url)] == listener.paths == []
    page.goto(listener.url)  # The same HTML, outside Sayso, does reach the listener.
    page.set_content(html.partition("\n")[2])
    assert {"/link", "/script", "/image"} <= set(listener.paths)


def test_the_policy_stops_html_that_got_past_the_escaping(chromium, server_url, listener):
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(server_url)
        page.evaluate(
            """async (html) => {
              const parts = document.createRange().createContextualFragment(html);
              const loading = [...parts.querySelectorAll("img, script[src], [rel=stylesheet]")];
              const end = (each) => new Promise((done) => (each.onerror = each.onload = done));
              const ends = loading.map(end);
              document.body.append(parts);
              await Promise.all(ends);
            }""",
            HTML.replace("URL", listener.url).partition("\n")[2],
        )

        assert (page.evaluate("window.ran"), listener.paths) == (None, [])
        expect(page.locator("p[style]")).to_have_css("background-image", "none")
