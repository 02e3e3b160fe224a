"""The index of the settings, and the pages that concern no single desk."""

from fastapi import APIRouter

from sayso.processes.server.web.settings import colleagues, hours, index

router = APIRouter()
for _pages in (index, hours, colleagues):
    router.include_router(_pages.router)
