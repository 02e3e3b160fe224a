"""What a person does once the files are there."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from sayso.cli.options import DEFAULT_CONFIG
from sayso.cli.wizard.dialogue import Dialogue
from sayso.cli.wizard.plan import MAILBOX, Plan
from sayso.config import Config
from sayso.hosting.shell import command_line


def hand_out_token(dialogue: Dialogue, config: Config, agent: str, token: str) -> None:
    # A script's log is no place for the token, so a script finds it on standard output alone.
    url, bearer = f"{config.server.url}/mcp", f"Bearer {token if dialogue.has_person else 'TOKEN'}"
    dialogue.say(f"\nThis is the token of {agent}. It can only propose, and is not shown again.")
    print(token, flush=True)
    add = ["claude", "mcp", "add", "--transport", "http", "sayso", url]
    snippet = {"mcpServers": {"sayso": {"url": url, "headers": {"Authorization": bearer}}}}
    add += ["--header", f"Authorization: {bearer}"]
    dialogue.show(f"\nFor Claude Code:\n  {command_line(add)}")
    dialogue.show(f"\nFor Cursor and other clients, in mcp.json:\n  {json.dumps(snippet)}")
    dialogue.say(
        "\nAn agent that runs commands as you can read .env and approve its own drafts. "
        "For such an agent, give Sayso its own user: see docs/agents.md."
    )


def tell_next_steps(dialogue: Dialogue, plan: Plan, config: Config, *, must_enrol: bool) -> None:
    steps = {}
    if config.mailboxes[MAILBOX].kind != "imap":
        steps[f"connect {MAILBOX}"] = "signs the mailbox in, and tests it"
    if config.desks:
        steps["backtest"] = "tries the desk on your last 30 days of mail, and sends nothing"
    steps["run"] = "starts Sayso, and prints a link that signs you in to the queue"
    steps["login"] = "prints another such link"
    if must_enrol:
        steps["enrol"] = "prints a link that ties your Telegram account to Sayso"
    steps["service install"] = "keeps Sayso running without this terminal"
    dialogue.show("\n".join(["\nNext:", *_listed(steps, plan.config_file)]))
    if config.desks:
        dialogue.say(f"\n{_trial(config)}")


def _listed(steps: dict[str, str], config_file: Path) -> Iterator[str]:
    for step, words in steps.items():
        if config_file == DEFAULT_CONFIG:
            yield f"  sayso {step:<16} {words}"
        else:
            yield f"  {command_line(['sayso', *step.split(), '--config', str(config_file)])}"
            yield f"      {words}"


def _trial(config: Config) -> str:
    words = (
        f"Once Sayso runs, write to {config.mailboxes[MAILBOX].address} from the address on an "
        "order, and ask where that order is. The reply waits in the queue until you approve it."
    )
    if not config.working_hours.is_open(datetime.now(UTC)):
        words += " It is outside your working hours now, so that card would come only later."
    if any(desk.classifier == "local" for desk in config.desks.values()):
        words += " The first start downloads the model that sorts mail (471 MB)."
    return words
