"""What a person does once the files are there."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from sayso.cli.options import DEFAULT_CONFIG
from sayso.cli.wizard.dialogue import Dialogue
from sayso.cli.wizard.plan import MAILBOX, Plan
from sayso.config import Config
from sayso.hosting.shell import command_line
from sayso.mcp.client_settings import over_stdio


def hand_out_token(dialogue: Dialogue, config: Config, agent: str, token: str) -> None:
    dialogue.say(f"\nThis is the token of {agent}. It can only propose, and is not shown again.")
    print(token, flush=True)
    shown = token if dialogue.has_person else "TOKEN"  # A script's log is no place for it.
    add = ["claude", "mcp", "add", "--transport", "http", "sayso", f"{config.server.url}/mcp"]
    command = command_line([*add, "--header", f"Authorization: Bearer {shown}"])
    dialogue.show(f"\nFor Claude Code, run:\n{command}")
    dialogue.show(f"\nFor another MCP client, add this:\n{over_stdio(config.server, shown)}")
    dialogue.say(
        "\nAn agent that runs commands as you can read .env and approve its own drafts. "
        "For such an agent, give Sayso its own user: see docs/security.md."
    )


def tell_next_steps(
    dialogue: Dialogue, plan: Plan, config: Config, *, must_connect: bool, must_enrol: bool
) -> None:
    steps = {}
    if must_connect:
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
