"""The settings pages of one desk: its playbooks, and all the words that it answers with."""

from fastapi import APIRouter

from sayso.processes.server.web.desk_settings import (
    help_pages,
    kept_answers,
    playbooks,
    saved_replies,
    wording,
)

router = APIRouter()
for _pages in (playbooks, wording, saved_replies, help_pages, kept_answers):
    router.include_router(_pages.router)
