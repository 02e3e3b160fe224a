"""Sayso as a unit of systemd."""

import getpass
import os
from pathlib import Path

from sayso.cli.hosting.installer import STOP_SECONDS, Service, must_succeed
from sayso.cli.snippets import command_line
from sayso.errors import ConfigError

SYSTEM_FOLDER = Path("/etc/systemd/system")

_LINGERING = Path("/var/lib/systemd/linger")

# MemoryDenyWriteExecute and ProcSubset are left out: native libraries make code at run time, and
# ONNX Runtime reads /proc/cpuinfo.
_ALWAYS = """\
UMask=0077
NoNewPrivileges=yes
LockPersonality=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallFilter=~@privileged
SystemCallErrorNumber=EPERM"""

# A user's manager can do these only with user namespaces, which several distributions forbid.
_AS_ROOT = """\
CapabilityBoundingSet=
PrivateDevices=yes
PrivateTmp=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHome=read-only
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
ProtectSystem=strict"""


class Systemd:
    def __init__(self, name: str, *, system: bool) -> None:
        self._name = name
        self._unit = f"{name}.service"
        self._system = system
        self._scope = [] if system else ["--user"]

    @property
    def file(self) -> Path:
        if self._system:
            return SYSTEM_FOLDER / self._unit
        home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return home / "systemd/user" / self._unit

    def text(self, service: Service) -> str:
        if set(service.command[0]) & set("\"'\\"):
            fix = "Install Sayso in a folder whose name has no quote or backslash."
            raise ConfigError(f"systemd cannot start {service.command[0]}. {fix}")
        network = ["Wants=network-online.target", "After=network-online.target"]
        lines = [
            f"# {service.mark}, which replaces it.",
            f"# Make your own changes with `{self._command('edit', self._unit)}`.",
            "[Unit]",
            "Description=Sayso",
            *(network if self._system else ()),
            "\n[Service]",
            "Type=exec",
            # The colon keeps a $ as it is.
            f"ExecStart=:{' '.join(map(_quoted, service.command))}",
            "Restart=on-failure",
            "RestartSec=10",
            "KillMode=mixed",  # `sayso run` stops its processes itself, and lets a send end.
            f"TimeoutStopSec={STOP_SECONDS}",
            f"SyslogIdentifier={self._name}",
            _ALWAYS,
            *(self._confined(service) if self._system else ()),
            "\n[Install]",
            f"WantedBy={'multi-user' if self._system else 'default'}.target\n",
        ]
        return "\n".join(lines)

    def start(self) -> None:
        self._control("daemon-reload")
        self._control("enable", self._unit)
        self._control("restart", self._unit)

    def remove(self) -> None:
        self._control("disable", "--now", self._unit)
        self.file.unlink()
        self._control("daemon-reload")

    def advice(self, service: Service) -> list[str]:
        journal = command_line(["journalctl", *self._scope, "-f", "-u", self._unit])
        advice = [f"Its state: {self._command('status', self._unit)}", f"Its log: {journal}"]
        if not self._system and not (_LINGERING / getpass.getuser()).exists():
            linger = command_line(["sudo", "loginctl", "enable-linger", getpass.getuser()])
            advice.append(f"It stops when you log out. To have it run from boot on: {linger}")
        return advice

    def _confined(self, service: Service) -> list[str]:
        return [
            _AS_ROOT,
            f"User={service.user}",
            *(f"ReadWritePaths={_quoted(str(folder))}" for folder in service.written),
            f"CacheDirectory={self._name}",
            f"Environment=SAYSO_CACHE_DIR=%C/{self._name} HF_HOME=%C/{self._name}/huggingface",
        ]

    def _command(self, *words: str) -> str:
        return command_line(["systemctl", *self._scope, *words])

    def _control(self, *words: str) -> None:
        must_succeed(["systemctl", *self._scope, *words])


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'
