"""What a browser needs to install the pages as an app. Anyone may fetch it, as it holds no data."""

from importlib.resources import files

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from sayso.processes.server.web.render import render

_ICONS = [
    ("app-192.png", "192x192", "any"),
    ("app-512.png", "512x512", "any"),
    ("app-maskable-512.png", "512x512", "maskable"),
]
_MANIFEST = {
    "id": "/",
    "name": "Sayso",
    "short_name": "Sayso",
    "description": "Your customers' mail, answered with your say-so.",
    "start_url": "/",
    "scope": "/",
    "display": "standalone",
    "background_color": "#f5f6f7",
    "theme_color": "#f5f6f7",
    "icons": [
        {"src": f"/static/icons/{name}", "sizes": sizes, "type": "image/png", "purpose": purpose}
        for name, sizes, purpose in _ICONS
    ],
}

router = APIRouter()


@router.get("/manifest.webmanifest")
def manifest() -> Response:
    return JSONResponse(_MANIFEST, media_type="application/manifest+json")


@router.get("/service-worker.js")
def service_worker() -> Response:
    """Serve the worker from the root, since it controls only the paths below its own."""
    script = files("sayso.processes.server.web") / "static" / "service-worker.js"
    return Response(script.read_bytes(), media_type="text/javascript")


@router.get("/offline")
def offline(request: Request) -> Response:
    return render(request, "offline.html")
