"""One installation and all around it: mail servers, a shop, a database, a disk and clocks."""

import copy
from contextlib import closing
from types import SimpleNamespace

import yaml

from bench.campaign.client import Insistent
from bench.campaign.clock import Clock
from bench.campaign.disk import Disk
from bench.campaign.fleet import Fleet
from bench.campaign.targets import TrappedShop, TrappedTools
from bench.campaign.traps import TrappedImap, TrappedSmtp, Traps
from tests.support.installation import Installation
from tests.support.mail_servers import PASSWORD, MailServers
from tests.support.postgres import Postgres
from tests.support.site import Site
from tests.support.waiting import free_ports

DESK_ADDRESS = "help@shop.example"
ORDERS_ADDRESS = "orders@shop.example"
AUTHSERV_ID = "mx.shop.example"

_COURIERS = 3
_SHOP_DESK = {
    "mailbox": "orders",
    "records": "shop",
    "playbooks": {"cancel": {}},
    "actions": {"account": "shop"},
}
_MAILBOXES = {
    # Its Bcc to itself settles an unknown send.
    "support": {"address": DESK_ADDRESS, "bcc_self": True},
    # It leaves no trace, so an unknown send goes to a person.
    "sales": {"address": "sales@shop.example", "sent_copy": "server"},
    "orders": {"address": ORDERS_ADDRESS, "authserv_id": AUTHSERV_ID},
}


class Stage:
    """The installation under test. With PostgreSQL it plays two machines, each with a clock."""

    def __init__(self, stack, folder, database, stop):
        self.folder = folder
        self.traps = Traps()
        self.disk = stack.enter_context(closing(Disk(folder / "disk")))
        machines = range(1 if database == "sqlite" else 2)
        self.clocks = [Clock(folder / f"clock{machine}") for machine in machines]
        self.mail_servers = MailServers()
        stack.callback(self.mail_servers.remove)
        self.shop = stack.enter_context(closing(TrappedShop(self._reach)))
        self.tools = stack.enter_context(closing(TrappedTools(self._reach)))
        self.postgres = None
        if database == "postgresql":
            self.postgres = Postgres(True, self.disk.folder / "data", self.clocks[0].environment)
            stack.callback(self.postgres.stop)
        self.site = self._new_site()
        self.console = stack.enter_context(closing(Installation(self.site)))
        self._stack = stack
        self._ports = free_ports(len(machines))
        urls = [f"http://127.0.0.1:{port}" for port in self._ports]
        self.owner = Insistent(self.console.owner, urls, stop)
        self.bot = Insistent(self.console.bot, urls, stop)
        self.fleet = stack.enter_context(closing(Fleet()))

    def start(self, sources):
        machines = len(self.clocks)
        for role, count in (("server", machines), ("agent", machines), ("courier", _COURIERS)):
            for number in range(count):
                name, machine = f"{role}{number}", number % machines
                config_file = self._write_config(name, role, machine)
                environment = self.clocks[machine].environment | {"PYTHONPATH": str(sources[role])}
                self.fleet.start(name, role, config_file, environment)

    def has_published_its_tool(self):
        return all(tool["input_schema"] for tool in self.bot.read("/tools")["items"])

    def count_in_logs(self, *phrases):
        logs = [*self.folder.glob("*.log"), *([self.postgres.log_file] if self.postgres else [])]
        texts = [log.read_bytes() for log in logs]
        return sum(text.count(phrase) for text in texts for phrase in phrases)

    def _new_site(self):
        servers = self.mail_servers
        common = {
            "kind": "imap",
            "password": "${MAIL_PASSWORD}",
            "imap": f"imaps://127.0.0.1:{servers.imap_port}",
            "smtp": f"smtp://127.0.0.1:{servers.submission_port}",
            "ca_file": str(servers.ca_file),
            "since": "2020-01-01",  # Mail may come before a courier has first looked.
        }
        url = f"sqlite:///{self.disk.folder}/sayso.db"
        mailbox = SimpleNamespace(settings={}, secrets={"MAIL_PASSWORD": PASSWORD})
        site = Site(self.folder, mailbox, self.postgres.new_database() if self.postgres else url)
        site.configure(
            mailboxes={name: common | own for name, own in _MAILBOXES.items()},
            accounts=self._accounts_of("console"),
            records=site.settings["records"] | {"shop": self.shop.source_settings},
            desks=site.settings["desks"] | {"shop": _SHOP_DESK},
            limits={"drafts_per_minute": 1_000_000},
            policy={"approval_ttl_minutes": 2},
        )
        return site

    def _write_config(self, name, role, machine):
        settings = copy.deepcopy(self.site.settings)
        settings["server"] = {"listen": f"127.0.0.1:{self._ports[machine]}"}
        if role == "courier":
            settings["accounts"] = self._accounts_of(name)
            imap, smtp = (self._proxy(kind, name) for kind in (TrappedImap, TrappedSmtp))
            for mailbox in settings["mailboxes"].values():
                mailbox["imap"] = f"imaps://127.0.0.1:{imap.port}"
                mailbox["smtp"] = f"smtps://127.0.0.1:{smtp.port}"
        path = self.folder / f"{name}.yaml"
        path.write_text(yaml.safe_dump(settings))
        return path

    def _accounts_of(self, name):
        return {"shop": self.shop.settings_for(name), "billing": self.tools.settings_for(name)}

    def _reach(self, step, name):
        return self.traps.reach(step, self.fleet.processes[name])

    def _proxy(self, kind, name):
        proxy = kind(self.mail_servers, self.traps, lambda: self.fleet.processes[name])
        return self._stack.enter_context(closing(proxy))
