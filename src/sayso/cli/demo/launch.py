"""Starts the demo, and opens its queue once the server answers."""

import sys
import threading
import webbrowser
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso.cli.demo.shop import Shop
from sayso.config import load_config
from sayso.config.server import ServerSettings
from sayso.errors import SaysoError
from sayso.inbox.server_services import ServerServices
from sayso.log import start_logging
from sayso.processes.listener import listen, wait_until_listening
from sayso.processes.signals import stop_event
from sayso.processes.supervisor import supervise
from sayso.roles import Role


def launch(port: int, *, open_browser: bool) -> None:
    """Runs the three processes on a sample shop until Ctrl-C."""
    stop = stop_event()
    start_logging("demo")
    with TemporaryDirectory(prefix="sayso-demo-") as folder:
        shop = Shop(Path(folder))
        shop.open(port)
        config = load_config(shop.config_file, Role.CONSOLE)
        try:
            listen(config.server).close()
        except SaysoError:
            raise SaysoError(f"Port {port} cannot be used. Choose another with --port.") from None
        services = ServerServices(config)
        link = services.issue_token("signin", "owner", timedelta(days=1))
        services.database.close()
        arguments = (config.server, f"{config.server.url}/demo/enter/{link}", open_browser, stop)
        print(f"The demo's config is {shop.config_file}. Ctrl-C ends the demo.", file=sys.stderr)
        threading.Thread(target=_announce, args=arguments, daemon=True).start()
        supervise(shop.config_file, stop, {Role.SERVER: "sayso.cli.demo"})


def _announce(server: ServerSettings, url: str, open_browser: bool, stop: threading.Event) -> None:
    if not wait_until_listening(server, stop):
        return
    print("Open this link for the queue. It works once.", file=sys.stderr)
    print(url, flush=True)
    if open_browser:
        webbrowser.open(url)
