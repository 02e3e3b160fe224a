"""Runs the demo's server: the real one, with the visitor's pages added.

The supervisor starts it with the arguments of `sayso run`, the last of which is the config.
"""

import sys
from pathlib import Path

from sayso.config import load_config
from sayso.log import start_logging
from sayso.processes.signals import stop_event
from sayso.roles import Role


def main() -> None:
    stop = stop_event()  # Before the slow imports, as in `sayso run`.

    from sayso.cli.demo.pages import add_pages
    from sayso.processes.server import process

    start_logging(Role.SERVER)
    process.run(load_config(Path(sys.argv[-1]), Role.SERVER), stop, extend=add_pages)


main()
