"""Templates and static files."""

from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from litestar import Response, get
from litestar.exceptions import NotFoundException

from api.web import wording
from api.web.browser import ACTION, HEADERS, Web, address
from api.web.forms import new_key
from api.web.markup import Markdown
from projections.text import ERASED

THEME_COOKIE = "crewlog_theme"

_HERE = Path(__file__).parent
_MEDIA = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path: path.read_bytes() for path in (_HERE / "static").iterdir() if path.suffix in _MEDIA}
_NAMES = {path.name: f"{path.stem}.{sha256(body).hexdigest()[:12]}{path.suffix}" for path, body in _FILES.items()}
_SERVED = {_NAMES[path.name]: (body, _MEDIA[path.suffix]) for path, body in _FILES.items()}

_templates = Environment(
    loader=FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(static=lambda name: "/static/" + _NAMES[name], new_key=new_key, ACTION=ACTION, ERASED=ERASED)
_templates.filters.update(
    abilities=wording.abilities,
    ago=wording.ago,
    arguments=wording.arguments,
    as_typed=wording.as_typed,
    duration=wording.duration,
    next_step=wording.next_step,
    reason=wording.reason,
    with_code=wording.with_code,
)


def render(request: Web, template: str, status: int = 200, /, **context: Any) -> Response[bytes]:
    theme = request.cookies.get(THEME_COOKIE)
    usual = {
        "here": address(request),
        "theme": theme if theme in ("light", "dark") else "system",
        "markdown": Markdown(),
        "me": None,
        "sent": None,
        "live": False,
        "past": None,  # the position shown, if it is not the latest
    }
    html = _templates.get_template(template).render(usual | context)
    return Response(html.encode(errors="replace"), status_code=status, media_type="text/html", headers=dict(HEADERS))


@get("/static/{name:str}")
async def static_file(request: Web) -> Response[bytes]:
    """A file's name holds a hash of its content, so it can be kept for good."""
    if (found := _SERVED.get(request.path_params["name"])) is None:
        raise NotFoundException
    body, media_type = found
    return Response(body, media_type=media_type, headers={**HEADERS, "cache-control": "max-age=31536000, immutable"})
