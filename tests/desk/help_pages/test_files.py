"""Help pages on disk: which files are read, and what happens while they change."""

import os
import time

import pytest

from sayso.desk.help_pages import HelpPages, files, reading
from sayso.desk.help_pages.passage import MAX_BYTES
from sayso.desk.record import SourceMisconfigured, SourceUnavailable

PAGE = "## Shipping\nIt takes three days.\n\n## Returns\nYou have 30 days. Post it to us.\n"


def save(path, text=PAGE, *, seconds_ago=60):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (time.time() - seconds_ago,) * 2)
    return path


def texts(pages):
    return [each.text for each in pages.passages().values()]


def test_a_desk_without_pages_has_no_passages():
    assert (HelpPages(None).passages(), HelpPages(None).policies("en")) == ({}, {})


def test_a_folder_gives_the_passages_of_its_documents_each_once(tmp_path):
    save(tmp_path / "FAQ.MD")
    save(tmp_path / "copy.md")
    save(tmp_path / "de" / "zahlung.html", "<h2>Zahlung</h2>Nur mit Karte.")
    for other in (".draft.md", ".git/a.md", "logo.svg", "de/zahlung-Dateien/ad.html"):
        save(tmp_path / other, "## Other\nThis is no help page.")
    pages = [each.page for each in HelpPages(tmp_path).passages().values()]
    assert pages == ["FAQ.MD", "FAQ.MD", "de/zahlung.html"]


def test_a_page_is_read_again_only_when_it_changes(tmp_path, monkeypatch):
    read, passages_in = [], reading.passages_in
    monkeypatch.setattr(reading, "passages_in", lambda *a: read.append(a[1]) or passages_in(*a))
    save(tmp_path / "a.md")
    save(tmp_path / "b.md", "## Payment\nBy card.")
    pages = HelpPages(tmp_path)
    before = pages.edition().version
    assert pages.edition().version == before

    save(tmp_path / "a.md", PAGE.replace("30", "14"), seconds_ago=1)
    assert "You have 14 days. Post it to us." in texts(pages)
    assert pages.edition().version != before
    assert read == ["a.md", "b.md", "a.md"]


@pytest.mark.parametrize("kept", [0, 20, 36, -15])
def test_a_half_saved_page_is_waited_for(tmp_path, kept):
    pages = HelpPages(save(tmp_path / "a.md"))
    before = pages.passages()
    save(tmp_path / "a.md", PAGE.replace("three", "seven")[:kept], seconds_ago=1)
    with pytest.raises(SourceUnavailable, match="middle of a save"):
        pages.passages()
    save(tmp_path / "a.md", seconds_ago=1)
    assert pages.passages() == before


def test_a_page_that_stays_shorter_or_gone_counts_as_it_is(tmp_path):
    save(tmp_path / "a.md")
    gone = save(tmp_path / "b.md", "## Payment\nBy card.")
    pages = HelpPages(tmp_path)
    pages.passages()
    gone.unlink()
    with pytest.raises(SourceUnavailable, match="middle of a save"):
        pages.passages()
    save(tmp_path / "a.md", PAGE[:33])
    os.utime(tmp_path, (time.time() - 60,) * 2)
    assert texts(pages) == ["It takes three days."]


def test_a_file_that_cannot_be_read_is_named_and_the_others_still_count(tmp_path):
    save(tmp_path / "a.md")
    save(tmp_path / "terms.docx", "PK")
    pages = HelpPages(tmp_path)
    [problem] = pages.problems()
    assert "terms.docx is not Markdown, text, HTML or PDF" in problem
    assert len(pages.passages()) == 2


def test_pages_that_give_nothing_say_why(tmp_path):
    with pytest.raises(SourceUnavailable, match=r"Cannot read .*gone.*Check `answers`"):
        HelpPages(tmp_path / "gone").passages()
    with pytest.raises(SourceMisconfigured, match="holds no help text"):
        HelpPages(tmp_path).passages()
    with pytest.raises(SourceMisconfigured, match="Save it as one of those"):
        HelpPages(save(tmp_path / "a.docx")).passages()


def test_pages_over_a_limit_are_refused(tmp_path, monkeypatch):
    for name in ("a.md", "b.md"):
        save(tmp_path / name, "x" * (MAX_BYTES // 2 + 1))
    with pytest.raises(SourceMisconfigured, match="over 5 MB"):
        HelpPages(tmp_path).passages()
    monkeypatch.setattr(files, "MAX_FILES", 1)
    with pytest.raises(SourceMisconfigured, match="a folder of their own"):
        HelpPages(tmp_path).passages()
