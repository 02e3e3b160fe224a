"""Logs of real processes, in JSON."""

import json
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.installation import Installation
from tests.support.llm import classified
from tests.support.waiting import eventually

SCRAPER = "a-secret-for-the-scraper"
UNRULY = """
import logging, os, sys, threading, warnings
import structlog
from sayso.cli import main
from sayso.processes.courier import process

def fail():
    raise ValueError("private")

def run(config, stop):
    thread = threading.Thread(target=fail, name="helper")
    thread.start()
    thread.join()
    warnings.warn("private")
    print("private", file=sys.stderr)
    os.write(2, b"private")
    logging.getLogger("library").error("Cannot get %s", "private")
    structlog.get_logger().warning("550 <private@customer.example>: no such\\nuser", id="ap_1")
    fail()

process.run = run
main()
"""


@pytest.fixture
def site(local_site):
    local_site.configure(monitoring={"log_format": "json", "metrics_token": SCRAPER})
    return local_site


def entries_of(log):
    entries = [json.loads(line) for line in log.splitlines()]
    assert all(entry.keys() >= {"time", "level", "process", "message"} for entry in entries)
    return entries


def run(site, *command):
    arguments = [sys.executable, *command, "--config", site.config_file]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=120)


def classify(worker):
    """In the agent's place, whose model takes seconds to load."""
    job = worker.request("POST", "/jobs/lease", params={"wait": 30}).json()
    found = classified("status", words="Could you tell me")
    worker.post(f"/jobs/{job['id']}/result", {"lease_id": job["lease_id"], "classification": found})


def test_a_mail_leaves_its_ids_in_the_log_and_none_of_its_words(site, sqlite_url):
    with closing(Installation(site)) as sayso:
        customer = sayso.new_customer("held in Zanzibar")
        sayso.start("server", "courier")
        eventually(
            lambda: sayso.health() and "working: agent." in sayso.client.get("/healthz").text
        )
        customer.writes(subject="My marmalade")
        classify(sayso.api("worker", "agent"))
        mail = customer.outcome()
        card = sayso.owner.approve(customer.card())
        sayso.reaches(card, "sent")
        sayso.client.get("/metrics", headers={"Authorization": f"Bearer {SCRAPER}"})
        eventually(lambda: "approval.sent" in sayso.log())

    told = {(each["process"], each["message"], each.get("id")) for each in entries_of(sayso.log())}
    assert told >= {
        ("server", "mail.received", mail["id"]),
        ("courier", "approval.sent", card["id"]),
    }
    private = ("marmalade", "Zanzibar", "Could you tell", "Ada", "customer.example", SCRAPER)
    assert [each for each in (*private, sayso.owner.token[-48:]) if each in sayso.log()] == []


def test_uncaught_errors_and_unruly_libraries_write_nothing_but_json(site):
    done = run(site, "-c", UNRULY, "run", "courier")
    entries = entries_of(done.stderr)
    uncaught = [each["job"] for each in entries if "Unexpected ValueError" in each["message"]]
    assert (done.returncode, uncaught) == (1, ["helper", "MainThread"])
    assert "550 <[address]>: no such\nuser" in [each["message"] for each in entries]
    assert "private" not in done.stderr


def test_the_supervisor_says_in_json_why_it_cannot_start(site):
    with socket.create_server(("127.0.0.1", site.port)):
        done = run(site, "-m", "sayso", "run")
    last = entries_of(done.stderr)[-1]
    assert (done.returncode, last["level"], last["process"]) == (1, "error", "sayso")
    assert "Cannot listen" in last["message"]
