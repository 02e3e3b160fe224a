"""`sayso init`: asks questions, tests each answer, and writes the files at the end.

- `dialogue` asks, and `plan` collects the answers and writes them.
- The questions are in `mailbox`, `oauth`, `records`, `shop`, `playbooks`, `address` and `extras`.
- `discovery` finds a mailbox's `servers`.
"""

import logging
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso.cli import phone
from sayso.cli.options import DEFAULT_CONFIG
from sayso.cli.snippets import command_line, mcp_stdio_settings
from sayso.cli.wizard import address, extras, oauth, shop
from sayso.cli.wizard.dialogue import SECRETS, Dialogue, Question, missing, with_secrets
from sayso.cli.wizard.mailbox import MailboxQuestions
from sayso.cli.wizard.plan import DESK, MAILBOX, Plan, env_file_of, require_room_for, write_files
from sayso.cli.wizard.playbooks import ask_for_playbooks, needs_no_records
from sayso.cli.wizard.records import ask_for_records
from sayso.config import Config, load_config
from sayso.config.section import NAME_PATTERN, NAME_RULE
from sayso.config.server import ServerSettings
from sayso.errors import SaysoError
from sayso.inbox.server_services import SIGN_IN_LIFETIME, ServerServices
from sayso.log import start_logging
from sayso.processes.agent.classifier.model_files import DOWNLOAD_SIZE
from sayso.processes.listener import listen
from sayso.roles import Role

_SENDER = Question(
    "--from-name", "Name (Enter for none)", "Under which name should your mail go out?", default=""
)
_SPARE_PORTS = 20


def set_up(
    config_file: Path, flags: dict[str, str], *, is_interactive: bool, runs_checks: bool
) -> None:
    """Runs the wizard. `flags` holds the answers that the command line gave, by flag."""
    start_logging("sayso", logging.ERROR)
    require_room_for(config_file)
    dialogue = Dialogue(with_secrets(flags), is_interactive=is_interactive, runs_checks=runs_checks)
    _check_flags(dialogue)
    names = f"{config_file} and {env_file_of(config_file)}"
    if is_interactive:
        dialogue.say(
            f"A few questions, and Sayso writes {names}. It overwrites nothing and sends no mail. "
            "Enter takes what is in [brackets], and Ctrl-C leaves without a trace."
        )
    try:
        with TemporaryDirectory(prefix="sayso-init-") as scratch:
            plan = Plan(config_file, Path(scratch))
            agent = _ask(dialogue, plan)
        _reject_unused_flags(dialogue)
        write_files(plan)
    except (KeyboardInterrupt, EOFError):
        dialogue.say()
        raise SaysoError("Stopped. Nothing was written.") from None
    dialogue.say(f"\nWrote {names}. The second holds your secrets, so keep it private.")
    _finish(dialogue, plan, agent)


def _check_flags(dialogue: Dialogue) -> None:
    """Refuses a command line that cannot succeed, before anything is asked or contacted."""
    if not dialogue.is_interactive:
        if "--address" not in dialogue.flags:
            raise missing("--address")
        if not ({"--records", "--gate"} & dialogue.flags.keys() or needs_no_records(dialogue)):
            raise missing("--records or --gate, or --playbooks question")
    extras.require_extra_if_asked_for(dialogue)


def _ask(dialogue: Dialogue, plan: Plan) -> str | None:
    """Asks every question, and returns the name of the agent that gets a token, if any."""
    plan.add(reviewers={dialogue.ask_if_flagged("--reviewer", _name) or "owner": {}})
    agent = dialogue.ask_if_flagged("--agent", _name)
    _choose_port(dialogue, plan)
    MailboxQuestions(dialogue, plan).ask_all()
    if dialogue.flags.pop("--gate", "no") == "no":
        if not needs_no_records(dialogue):
            ask_for_records(dialogue, plan)
        ask_for_playbooks(dialogue, plan)
    if "records" in plan.sections:
        shop.offer_actions(dialogue, plan)
    has_desk = "desks" in plan.sections
    _ask_for_sender(dialogue, plan, signs=has_desk)
    if has_desk:
        extras.offer_filing(dialogue, plan)
    address.ask_for_address(dialogue, plan)
    extras.ask_for_bot(dialogue, plan)
    has_hours_flag = not dialogue.flags.keys().isdisjoint({"--hours", "--time-zone"})
    if has_desk or "telegram" in plan.sections or has_hours_flag:
        extras.ask_for_hours(dialogue, plan)
    if has_desk:
        extras.offer_llm(dialogue, plan)
    return agent if has_desk else agent or "my-agent"


def _reject_unused_flags(dialogue: Dialogue) -> None:
    # A secret may be in the environment for another program.
    for flag in sorted(dialogue.flags.keys() - {each.flag for each in SECRETS}):
        if not dialogue.is_interactive:
            dialogue.reject(flag, ValueError("it does not go with the other answers"))
        dialogue.say(f"{flag} does not go with your answers, and is left out.")


def _choose_port(dialogue: Dialogue, plan: Plan) -> None:
    if dialogue.ask_if_flagged("--listen", lambda text: plan.add(server={"listen": text})):
        return
    usual = ServerSettings()
    plan.add(server={"listen": usual.listen})
    for port in range(usual.port, usual.port + _SPARE_PORTS):
        with suppress(SaysoError):
            listen(free := ServerSettings(listen=f"{usual.host}:{port}")).close()
            plan.add(server={"listen": free.listen})
            return


def _ask_for_sender(dialogue: Dialogue, plan: Plan, *, signs: bool) -> None:
    """Asks for the sender's name. It is the signature too, as a bare name suits any language."""

    def read(name: str) -> None:
        if len(name) > 200 or any(unicodedata.category(each) == "Cc" for each in name):
            raise ValueError("write up to 200 characters, and no control character")
        named = {"from_name": name or None, "signature": name if name and signs else None}
        plan.add(mailboxes={MAILBOX: plan.sections["mailboxes"][MAILBOX] | named})

    dialogue.ask(_SENDER, read)


def _finish(dialogue: Dialogue, plan: Plan, agent: str | None) -> None:
    """Does what needs the written files: signs in, enrols, makes a token and lists next steps."""
    config = load_config(plan.config_file, Role.SERVER)
    oauth.store_sheet_grant(plan, config)
    must_connect = config.mailboxes[MAILBOX].kind != "imap"
    if must_connect and dialogue.runs_checks and dialogue.is_interactive:
        must_connect = not oauth.sign_in(dialogue, plan)
    must_enrol = config.telegram is not None
    enrols_now = must_enrol and dialogue.runs_checks
    if agent or enrols_now:
        services = ServerServices(config)
        with closing(services.database):
            if enrols_now:
                must_enrol = not extras.enrol(dialogue, services, plan.reviewer)
            if agent:
                token = services.issue_token("agent", agent)
                _hand_out_token(dialogue, config, agent, token)
    _tell_next_steps(dialogue, plan, config, must_connect=must_connect, must_enrol=must_enrol)
    if dialogue.is_interactive and config.server.is_reachable_by_phone:
        _offer_to_sign_a_phone_in(dialogue, config, plan.reviewer)


def _offer_to_sign_a_phone_in(dialogue: Dialogue, config: Config, reviewer: str) -> None:
    services = ServerServices(config)
    with closing(services.database):
        link = services.sign_in_link(reviewer)
    dialogue.say(
        "\nOnce Sayso runs, open this on your phone to sign in. It works once, for "
        f"{SIGN_IN_LIFETIME.seconds // 60} minutes."
    )
    phone.show_qr_code(config.server, link)
    dialogue.show(link)


def _hand_out_token(dialogue: Dialogue, config: Config, agent: str, token: str) -> None:
    dialogue.say(f"\nThis is the token of {agent}. It can only propose, and is not shown again.")
    print(token, flush=True)
    shown = token if dialogue.is_interactive else "TOKEN"  # A script's log is no place for it.
    add = ["claude", "mcp", "add", "--transport", "http", "sayso", f"{config.server.url}/mcp"]
    command = command_line([*add, "--header", f"Authorization: Bearer {shown}"])
    dialogue.show(f"\nFor Claude Code, run:\n{command}")
    dialogue.show(
        f"\nFor another MCP client, add this:\n{mcp_stdio_settings(config.server, shown)}"
    )
    dialogue.say(
        "\nAn agent that runs commands as you can read .env and approve its own drafts. "
        "For such an agent, give Sayso its own user: see docs/security.md."
    )


def _tell_next_steps(
    dialogue: Dialogue, plan: Plan, config: Config, *, must_connect: bool, must_enrol: bool
) -> None:
    steps = {}
    if must_connect:
        steps[f"connect {MAILBOX}"] = "signs the mailbox in, and tests it"
    if config.desks:
        steps["backtest"] = "tries the desk on your last 30 days of mail, and sends nothing"
    steps["run"] = "starts Sayso, and prints a link that signs you in to the queue"
    steps["login"] = "prints another such link"
    if not config.server.is_reachable_by_phone:
        steps["address"] = "gives Sayso an address that your phone can reach"
    if must_enrol:
        steps["enrol"] = "prints a link that ties your Telegram account to Sayso"
    steps["service install"] = "keeps Sayso running without this terminal"
    dialogue.show("\n".join(["\nNext:", *_listed(steps, plan.config_file)]))
    if config.desks:
        dialogue.say(f"\n{_how_to_try_it(config)}")


def _listed(steps: dict[str, str], config_file: Path) -> Iterator[str]:
    for step, words in steps.items():
        if config_file == DEFAULT_CONFIG:
            yield f"  sayso {step:<16} {words}"
        else:
            yield f"  {command_line(['sayso', *step.split(), '--config', str(config_file)])}"
            yield f"      {words}"


def _how_to_try_it(config: Config) -> str:
    what = "and ask something that a playbook answers"
    if "status" in config.desks[DESK].playbooks:
        what = "from the address on an order, and ask where that order is"
    words = (
        f"Once Sayso runs, write to {config.mailboxes[MAILBOX].address} {what}. "
        "The reply waits in the queue until you approve it."
    )
    if not config.working_hours.is_open(datetime.now(UTC)):
        words += " It is outside your working hours now, so that card would come only later."
    if config.desks[DESK].classifier == "local":
        words += f" The first start downloads the model that reads mail ({DOWNLOAD_SIZE})."
    return words


def _name(text: str) -> str:
    if not re.fullmatch(NAME_PATTERN, text):
        raise ValueError(f"a name {NAME_RULE}")
    return text
