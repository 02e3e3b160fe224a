"""Asks for the address at which a phone reaches the pages, in `sayso init` and `sayso address`."""

import json
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from pydantic import ValidationError

from sayso import disk
from sayso.cli.wizard.dialogue import Dialogue, Question
from sayso.cli.wizard.plan import Plan
from sayso.config.load import Document
from sayso.config.server import ServerSettings, is_ip_address
from sayso.errors import ConfigError, SaysoError
from sayso.text import decode_saved_file, has_login

_NONE = "none"
_QUESTION = Question("--public-url", "Its HTTPS address, or none", default=_NONE)
_WAYS = """
To use Sayso on your phone, it needs an HTTPS address. Three ways to get one:

1. Tailscale: private, and needs no domain. Install it here and on the phone.
   Run this, which prints the address:
     tailscale serve --bg {url}
2. A Cloudflare Tunnel: needs a domain at Cloudflare, and no open port.
   Create a tunnel in its dashboard, and publish a host name with the service
     {url}
3. Caddy: for a server with a domain, and ports 80 and 443 open. Run
     caddy reverse-proxy --from sayso.shop.example --to {url}
"""


def ask_for_address(dialogue: Dialogue, plan: Plan) -> None:
    server = plan.sections["server"]
    if dialogue.is_interactive and _QUESTION.flag not in dialogue.flags:
        dialogue.show(_WAYS.format(url=ServerSettings(**server).local_url))
        dialogue.say("You can also do this later, with `sayso address`.")
    plan.add(server=server | {"public_url": dialogue.ask(_QUESTION, _read)})


def set_address(
    config_file: Path, server: ServerSettings, typed: str | None, *, is_interactive: bool
) -> None:
    """Runs `sayso address`: asks unless an address is given, and writes it into the config."""
    dialogue = Dialogue({}, is_interactive=is_interactive, runs_checks=False)
    if typed is None:
        dialogue.show(_WAYS.format(url=server.local_url))
        if server.public_url:
            dialogue.say(f"The address is now {server.public_url}.")
    try:
        url = dialogue.ask(_QUESTION, _read) if typed is None else _read(typed)
    except ValueError as error:
        raise ConfigError(f"Nothing was changed: {error}.") from None
    except (KeyboardInterrupt, EOFError):
        raise SaysoError("Stopped. Nothing was changed.") from None
    if url is None:
        dialogue.say("Nothing was changed. Once you have an address, run `sayso address URL`.")
        return
    _write(config_file, url)
    print(f"{config_file} now has the address {url}.", flush=True)
    dialogue.say(
        "Restart Sayso. Then `sayso doctor` tries the address, and `sayso login` shows a QR code."
    )
    if server.public_url not in (None, url):
        dialogue.say("Passkeys and installed apps belong to the old address. Add them again.")


def _read(typed: str) -> str | None:
    """Returns an address as a browser spells it. A bare host name will do."""
    text = typed.strip()
    if text.lower() in ("", "no", _NONE):
        return None
    scheme, _, rest = text.rpartition("://")
    if scheme.lower() not in ("", "https"):
        raise ValueError("a phone needs an address that starts with https://")
    if has_login(text) or "@" in rest:
        raise ValueError("write the address with no name or password in it")
    try:
        server = ServerSettings(public_url=f"https://{rest}")
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    if not server.is_reachable_by_phone:
        raise ValueError("on a phone, that address means the phone itself. Give the tunnel's")
    parts = urlsplit(server.origin)
    if not scheme and (parts.port or is_ip_address(parts.hostname or "")):
        raise ValueError("Sayso's own port has no HTTPS. Give the tunnel's address, with https://")
    if not set(parts.netloc) & set(".["):
        raise ValueError("write the whole name, such as https://sayso.shop.example")
    return server.origin


def _write(config_file: Path, url: str) -> None:
    """Sets `server.public_url`, and leaves every other key and comment as it is."""
    by_hand = f"Nothing was changed. Write `public_url: {url}` under `server` by hand."
    target, old = config_file.resolve(), Document(config_file).values
    assert isinstance(old, dict)
    wanted = old | {"server": (old.get("server") or {}) | {"public_url": url}}
    try:
        with disk.staged_beside(target) as staged:
            staged.write_bytes(_with_address(decode_saved_file(target.read_bytes()), url).encode())
            if Document(staged).values != wanted:
                raise ConfigError("An anchor is in the way.")
            shutil.copymode(target, staged)
            staged.replace(target)
    except OSError as error:
        raise SaysoError(f"Cannot write {config_file}: {error.strerror}. {by_hand}") from None
    except ConfigError:
        raise ConfigError(f"Sayso cannot edit the layout of {config_file}. {by_hand}") from None


def _with_address(text: str, url: str) -> str:
    """Edits YAML as text, since dumping it again would lose its comments."""
    newline, value = "\r\n" if "\r\n" in text else "\n", json.dumps(url)
    root = yaml.compose(text, yaml.SafeLoader)
    assert isinstance(root, yaml.MappingNode)
    server = _value_of(root, "server")
    if isinstance(server, yaml.MappingNode):
        return _with_key(text, server, "public_url", value, newline)
    if root.flow_style or server is not None:
        return _with_key(text, root, "server", f'{{"public_url": {value}}}', newline)
    return newline.join([text.rstrip(), "", "server:", f"  public_url: {value}", ""])


def _with_key(text: str, mapping: yaml.MappingNode, key: str, value: str, newline: str) -> str:
    if old := _value_of(mapping, key):
        start, end = old.start_mark.index, old.end_mark.index
        return text[:start] + (value if start < end else f" {value}") + text[end:]
    if mapping.flow_style:
        start, line = mapping.start_mark.index + 1, f'"{key}": {value}, '
    else:
        first = mapping.value[0][0].start_mark
        start, line = first.index, f"{key}: {value}{newline}{' ' * first.column}"
    return text[:start] + line + text[start:]


def _value_of(mapping: yaml.MappingNode, key: str) -> yaml.Node | None:
    return next((value for name, value in mapping.value if name.value == key), None)
