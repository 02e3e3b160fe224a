"""Chromium, signed in to a Sayso whose desk, courier and clock the test steps by hand."""

import os
import shutil
import socket
import threading
from contextlib import ExitStack

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from sayso.processes.server.http_server import uvicorn_config
from tests.review.browser.pages import SIZES
from tests.support.waiting import eventually

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Each window would load the address bar's own pages, which costs more than most tests. This switch
# takes the place of Playwright's, so it repeats those that keep Chromium quiet.
UNUSED = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,"
    "SpareRendererForSitePerProcess,AvoidUnnecessaryBeforeUnloadCheckSync,PaintHolding,"
    "DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,LensOverlay,"
    "MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch"
)
PATIENCE_MS = 40_000  # It only ends a failing test.

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def chromium():
    """Not for the session: Playwright keeps an event loop running in this thread."""
    path = os.environ.get("SAYSO_CHROMIUM") or shutil.which("chromium")
    if path is None:
        pytest.skip("Chromium is not installed; SAYSO_CHROMIUM can name it")
    with sync_playwright() as playwright:
        arguments = [*QUIET, "--disable-gpu", f"--disable-features={UNUSED}"]
        yield playwright.chromium.launch(executable_path=path, args=arguments)


@pytest.fixture
def server_url(sayso):
    """It follows `sayso.restart`."""

    async def app(scope, receive, send):
        await sayso.app(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", sayso.site.port))
    settings = uvicorn_config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=0)
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    eventually(lambda: server.started, "the server")
    yield sayso.services.config.server.url
    server.should_exit = True
    thread.join()


@pytest.fixture
def open_page(chromium, sayso, server_url):
    """Makes a signed-in page, which takes paths. A script's error fails the test, and so does
    anything that the content security policy had to block."""
    complaints = []

    def note(message):
        if "Content Security Policy" in message.text:
            complaints.append(message.text)

    def open_one(size="desktop", reviewer="owner", **options):
        options |= {"base_url": server_url, "viewport": SIZES[size], "has_touch": size == "phone"}
        context = contexts.enter_context(chromium.new_context(**options))
        context.set_default_timeout(PATIENCE_MS)
        cookie = {"name": sayso.services.tokens.cookie_name(), "url": server_url}
        context.add_cookies([cookie | {"value": sayso.services.issue_token("session", reviewer)}])
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: complaints.append(str(error)))
        return page

    with ExitStack() as contexts:
        yield open_one
    assert complaints == []


@pytest.fixture(params=["desktop", pytest.param("phone", marks=pytest.mark.slow)])
def page(request, open_page):
    """The test runs at desktop width and, with --slow, at phone width too."""
    return open_page(request.param)
