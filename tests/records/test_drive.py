"""A file in OneDrive or SharePoint, read by its link."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from sayso.desk.record import Extent, SourceMisconfigured, SourceUnavailable
from sayso.records.file import Settings, Source
from tests.support.emulators.drive import CONTENT, DOWNLOAD, LOOK, OWNER, Drive
from tests.support.emulators.google_and_microsoft import DROP, Grant, Reply
from tests.support.emulators.graph import error
from tests.support.record_files import (
    COLUMNS,
    HEADER,
    ZOE,
    ZOE_ROW,
    SteppedTime,
    as_csv,
    as_xlsx,
    connect,
)

CLEAN = as_csv([HEADER, ZOE_ROW]).encode()


@pytest.fixture
def drive():
    with closing(Drive()) as running:
        running.save(CLEAN)
        yield running


@pytest.fixture
def open_file(drive):
    def token(app, rejected=None):
        return drive.new_token(drive.access_tokens, Grant(OWNER, "", frozenset(app.scopes)))

    keys, grants = (
        drive.settings() | {"columns": COLUMNS},
        SimpleNamespace(token=token, pause=lambda *_, **__: None),
    )
    return lambda **changes: Source(Settings(**keys | changes), grants, SteppedTime())


def test_a_file_is_downloaded_when_it_has_changed_and_never_with_the_token(drive, open_file):
    source = open_file()
    assert source.lookup("1042") == source.lookup("1042") == source.lookup("1042", fresh=False)
    assert (drive.count(LOOK), drive.downloads.count(DOWNLOAD)) == (2, 1)
    saved_at = datetime(2026, 3, 4, tzinfo=UTC)
    drive.save(as_xlsx([HEADER, ZOE_ROW, [1043]]), saved_at)
    assert (source.lookup("1042"), source.extent()) == ([ZOE], Extent(2, saved_at))
    assert not any("Authorization" in each.headers for each in drive.downloads.requests)


def test_a_file_is_read_once_microsoft_has_retired_addresses_that_need_no_token(drive, open_file):
    drive.proven_address = None
    assert (open_file().lookup("1042"), drive.downloads.requests) == ([ZOE], [])


def test_max_age_counts_from_the_last_change(drive, open_file):
    drive.save(CLEAN, datetime.now(UTC) - timedelta(days=3))
    with pytest.raises(SourceUnavailable, match=r"Requests\.xlsx in OneDrive was saved 3 days ago"):
        open_file(max_age="2d").lookup("1042")


def test_a_broken_file_is_downloaded_once(drive, open_file):
    drive.save(CLEAN.replace(b"status", b"state"))
    source = open_file()
    for _ in range(2):
        with pytest.raises(SourceMisconfigured, match="no column 'status'"):
            source.lookup("1042")
    assert (drive.count(LOOK), drive.downloads.count(DOWNLOAD)) == (2, 1)


@pytest.mark.parametrize("fault", [DROP, Reply(503), Reply(206, CLEAN[:40])])
def test_a_failed_download_is_tried_again_and_its_address_is_not_shown(drive, open_file, fault):
    drive.downloads.fail(DOWNLOAD, fault)
    source = open_file()
    with pytest.raises(SourceUnavailable, match="Cannot download") as raised:
        source.lookup("1042")
    assert ("proof" in str(raised.value), source.lookup("1042")) == (False, [ZOE])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda drive: drive.fail(LOOK, error(404, "itemNotFound")), "link withdrawn"),
        (lambda drive: drive.fail(LOOK, error(403, "accessDenied")), "Share the file"),
        (lambda drive: drive.fail(LOOK, error(429, "activityLimitReached")), "asks for a pause"),
        (lambda drive: drive.item.update(folder={"childCount": 0}), "is a folder"),
        (lambda drive: drive.fail(CONTENT, error(403, "accessDenied")), "allow downloads"),
        (lambda drive: setattr(drive, "proven_address", "ftp://127.0.0.1/x"), "not https"),
        (lambda drive: drive.item.update(size=2**30), "over 200 MB"),
    ],
)
def test_a_file_that_cannot_be_had_says_why(drive, open_file, change, complaint):
    change(drive)
    with pytest.raises(SourceUnavailable, match=complaint):
        open_file().lookup("1042")
    assert drive.downloads.requests == []


@pytest.mark.usefixtures("sqlite_url")
def test_connect_takes_a_grant_that_only_reads_and_tries_the_file(drive, local_site):
    assert "does not use OAuth" in connect(local_site, "requests").err
    local_site.configure(records={"requests": drive.settings() | {"columns": COLUMNS}})
    result = connect(local_site, "requests", "--device")
    assert (result.status, drive.downloads.count(DOWNLOAD)) == (0, 1)
    drive.also_grants = {"Files.ReadWrite.All"}
    assert "also allows files.readwrite.all" in connect(local_site, "requests").err
