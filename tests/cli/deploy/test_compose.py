"""The compose file, without a Docker engine."""

import json
import re
import shutil
import stat
import subprocess
import sys
from contextlib import ExitStack, suppress

import httpx2
import pytest

from sayso.gate.keys import Keys
from sayso.processes.agent.classifier.model_files import cache_folder
from sayso.roles import PROCESSES
from tests.cli.deploy.containers import DOCKERFILE, SERVICES, Container, instruction, mounts_of
from tests.support import mails
from tests.support.api import Api
from tests.support.commands import sayso_command
from tests.support.mail_servers import PASSWORD
from tests.support.site import Site
from tests.support.waiting import eventually, free_port

DAMAGE = "Hello,\n\nThe lamp arrived broken.\n\nAda"
POLICY = "We will replace a damaged item at no cost to you."


@pytest.fixture
def project(tmp_path, server_mailbox):
    """The deploy folder, as docs/deploy.md has it."""
    files = tmp_path / "deploy/files"
    files.mkdir(parents=True)
    site = Site(files.parent, server_mailbox)
    shutil.copy(server_mailbox.settings["ca_file"], files / "ca.pem")
    (files / "help.md").write_text(f"## Damaged items\n{POLICY}\n")
    site.change_record("1042", status="delivered")
    site.records_file.rename(files / "requests.csv")
    site.settings["records"]["requests"]["path"] = "files/requests.csv"
    model = {"provider": "openai-compatible", "name": "m", "api_key": "${MODEL_KEY}"}
    site.configure(
        mailbox={"ca_file": "files/ca.pem", "smtp_password": "${SMTP_PASSWORD}"},
        desk={"answers": "files/help.md", "playbooks": {"damaged": {}}},
        model=model | {"base_url": f"http://127.0.0.1:{free_port()}"},
        monitoring={"metrics_token": "${METRICS_TOKEN}"},
    )
    passwords = dict.fromkeys(("MAIL_PASSWORD", "SMTP_PASSWORD"), PASSWORD)
    site.set_secrets(passwords | {"MODEL_KEY": "model-key", "METRICS_TOKEN": "m" * 20})
    assert sayso_command(site, "env").status == 0
    return site


def passes_its_healthcheck(port):
    program, *words = json.loads(instruction("HEALTHCHECK").partition("CMD")[2])
    assert program == "python"
    command = [sys.executable, *(word.replace("8470", str(port)) for word in words)]
    return subprocess.run(command, capture_output=True).returncode == 0


def test_a_first_start_sends_an_approved_reply_and_no_role_has_anothers_secret(
    project, tmp_path, language_model
):
    port, volumes = free_port(), tmp_path / "docker/volumes"
    (volumes / "models").mkdir(parents=True)
    (volumes / "models/sayso").symlink_to(cache_folder())
    every = {name: Container(name, project.folder, volumes, port) for name in SERVICES}
    every["keys"].run()
    keys = Keys(every["console"].folder / "state")
    keys.make_grant_key("send")  # As `sayso connect` does.

    with ExitStack() as stack:
        client = stack.enter_context(
            httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
        )

        def health():
            with suppress(httpx2.TransportError):
                return client.get("/healthz").status_code

        def start(role):
            process = stack.enter_context(every[role].start())
            stack.callback(process.terminate)

        start("server")
        start("agent")
        owner = Api(client, every["server"].run("token", "create", "--reviewer", "owner"))
        eventually(health, f"the server; see {volumes.parent}")
        assert not passes_its_healthcheck(port)
        start("courier")
        eventually(lambda: health() == 200, f"/healthz; see {volumes.parent}")
        assert passes_its_healthcheck(port)

        project.mailbox.deliver(
            mails.mail(DAMAGE, subject="Order 1042", to=project.mailbox.address)
        )
        (card,) = eventually(owner.cards, "a card")
        every["console"].run("keys", "rotate")
        owner.approve(card)
        eventually(lambda: owner.status(card) == "sent", f"the send; see {volumes.parent}")
    (sent,) = eventually(lambda: project.mailbox.received_by(mails.ADA))
    assert POLICY in mails.text_of(sent)
    # ONNX Runtime's telemetry would have left a device's id there.
    assert list(every["agent"].inside("/tmp").iterdir()) == []

    variables = ("MAIL_PASSWORD", "SMTP_PASSWORD", "MODEL_KEY", "METRICS_TOKEN")
    secrets = {name: re.compile(rf"{name}('?: '|=)") for name in variables}
    secrets["mail"] = re.compile(mails.ADA)
    for file in keys.folder.glob("*/*"):
        secrets[file.name] = re.compile(re.escape(file.read_text().split()[0]))
    del secrets["verifying.key"]  # It is public.
    held = {}
    for name in ("keys", *PROCESSES):
        readable = every[name].readable()
        held[name] = {secret for secret, pattern in secrets.items() if pattern.search(readable)}
    reading = {"MAIL_PASSWORD", "read-grants.key", "mail"}
    assert held == {
        "server": {*reading, "METRICS_TOKEN", "signing.key", "tokens.key", "token"},
        "agent": {"MODEL_KEY", "token"},
        "courier": {*reading, "SMTP_PASSWORD", "send-grants.key"},
        "keys": {"signing.key", "tokens.key", "read-grants.key", "send-grants.key"},
    }


@pytest.mark.parametrize("name", SERVICES)
def test_each_container_is_confined_and_can_write_to_its_new_volumes(name):
    service = SERVICES[name]
    assert (service["read_only"], service["cap_drop"]) == (True, ["ALL"])
    assert not service.keys() & {"user", "privileged", "cap_add", "pid"}
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
    owned = re.search(rf"install -d -o {instruction('USER')} -m 700 (.*)", DOCKERFILE)[1].split()
    volumes = {target for target, source in mounts_of(service).items() if source[0] != "."}
    assert volumes <= set(owned)


def test_making_the_keys_again_changes_none(local_site):
    local_site.configure(database="${NOT_SET}")

    def made():
        assert sayso_command(local_site, "keys", "create").status == 0
        return {str(f): f.read_text() for f in local_site.folder.glob("state/keys/*/*")}

    assert len(first := made()) == 4
    assert made() == first


def test_a_secret_is_split_off_as_it_is_into_a_private_file(local_site):
    local_site.configure(model={"provider": "openai", "name": "m", "api_key": "${KEY}"})
    local_site.set_secrets({"KEY": 'a$b "c" #d=ü', "UNUSED": "x"})
    result = sayso_command(local_site, "env")
    files = {role: local_site.folder / f"{role}.env" for role in PROCESSES}
    lines = {role: file.read_text("utf-8").splitlines()[1:] for role, file in files.items()}
    assert lines == {"server": [], "agent": ['KEY=a$b "c" #d=ü'], "courier": []}
    assert {stat.S_IMODE(file.stat().st_mode) for file in files.values()} == {0o600}
    assert ("agent.env: KEY\n" in result.out, "a$b" in result.out) == (True, False)
    assert sayso_command(local_site, "env").status == 0


@pytest.mark.parametrize(
    ("value", "foreign", "complaint"),
    [("a\nSMTP=b", False, "KEY holds a line break"), ("a", True, "was not written by Sayso")],
)
def test_no_file_is_split_off_if_one_cannot_be(local_site, value, foreign, complaint):
    local_site.configure(model={"provider": "openai", "name": "m", "api_key": "${KEY}"})
    local_site.set_secrets({"KEY": value})
    if foreign:
        (local_site.folder / "courier.env").write_text("MINE=1\n")
    result = sayso_command(local_site, "env")
    assert result.status and complaint in result.err
    assert [f.read_text() for f in local_site.folder.glob("?*.env")] == ["MINE=1\n"] * foreign
