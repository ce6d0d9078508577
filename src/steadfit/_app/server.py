"""A server on the loopback address that answers only the browser which it opened."""

import logging
import mimetypes
import secrets
import threading
import webbrowser
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, request
from jinja2 import ChoiceLoader, PackageLoader
from platformdirs import user_data_path
from pydantic import ValidationError
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.serving import make_server

from steadfit._app import controls, routes
from steadfit._app.changes import as_typed, curve_of
from steadfit._app.comparison import fit_title, side_by_side
from steadfit._app.downloads import EXPORTS, tables_of
from steadfit._app.examples import rehearse
from steadfit._app.opening import open_file
from steadfit._app.screen import ROWS_A_PAGE
from steadfit._app.workspace import Workspace
from steadfit._errors import SteadfitError, counted, listed
from steadfit._expression.digits import rounded_to_error
from steadfit._report import wording
from steadfit._report.figure_settings import settings_of
from steadfit._report.page import FILTERS
from steadfit._report.printing import IMAGE_FORMATS, svg_address
from steadfit._service.gallery import sketches
from steadfit._tables.grid import MOST_BYTES

_HOST = "127.0.0.1"
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; form-action 'none'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
_FILTERS = {
    each.__name__: each
    for each in (as_typed, counted, fit_title, listed, svg_address, rounded_to_error)
}
_IN_TEMPLATES = {
    "controls": controls,
    "wording": wording,
    "exports": EXPORTS,
    "image_formats": IMAGE_FORMATS,
    "rows_a_page": ROWS_A_PAGE,
    **{each.__name__: each for each in (curve_of, side_by_side, settings_of, sketches, tables_of)},
}


def make_app(space: Workspace, secret: str) -> Flask:
    # Windows may call these plain text, which a browser would then refuse to use.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = Flask(__package__, static_url_path=f"/{secret}/static")
    app.config.update(TRUSTED_HOSTS=[_HOST], MAX_CONTENT_LENGTH=MOST_BYTES, WORKSPACE=space)
    app.jinja_loader = ChoiceLoader(
        [PackageLoader(__package__), PackageLoader("steadfit._report", ".")]
    )
    app.jinja_env.filters.update(FILTERS, **_FILTERS)
    app.jinja_env.globals.update(_IN_TEMPLATES)
    app.register_blueprint(routes.routes, url_prefix=f"/{secret}")
    app.before_request(_refuse_other_origins)
    app.after_request(_with_policy)
    too_large = f"That is larger than the limit of {MOST_BYTES // 10**6} MB."
    app.register_error_handler(SteadfitError, _refused)
    app.register_error_handler(RequestEntityTooLarge, lambda _: _refused(too_large))
    app.register_error_handler(ValidationError, lambda _: _refused("That request is malformed."))
    app.register_error_handler(OSError, _not_saved)
    return app


def _refuse_other_origins() -> None:
    if request.origin not in (None, request.host_url.rstrip("/")):
        abort(403)


def _with_policy(response: Response) -> Response:
    response.headers.update(
        {
            "Content-Security-Policy": _POLICY,
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-cache" if request.endpoint == "static" else "no-store",
        }
    )
    return response


def _refused(error: object) -> Any:
    """The script shows the message beside the control. A page that cannot open has it on top."""
    is_page = request.endpoint == "app.screen"
    return routes.start(str(error)) if is_page else {"message": str(error)}, 400


def _not_saved(error: OSError) -> Any:
    return _refused(f"The folder of projects cannot be read or written: {error.strerror}.")


def _warm_up(app: Flask, space: Workspace) -> None:
    """Load what the first plot and the first fit need, while the user is choosing a table."""
    for name in ("screen.html", *(x for x in app.jinja_env.list_templates(["html"]) if "/" in x)):
        app.jinja_env.get_template(name)
    with space.jobs.turn:
        rehearse()


def serve(table: Path | None, port: int, folder: Path | None, *, opens_browser: bool) -> None:
    """Serve the app until Ctrl-C."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its log of requests holds the secret
    space = Workspace(folder or user_data_path("steadfit", appauthor=False) / "projects")
    app = make_app(space, secret := secrets.token_urlsafe(24))
    server, page = make_server(_HOST, port, app, threaded=True), ""
    if table is not None:
        page = f"projects/{open_file(space, str(table), table.read_bytes())}/1"
    address = f"http://{_HOST}:{server.server_port}/{secret}/{page}"
    print(f"{address}\nPress Ctrl-C to end. Projects are kept in {space.store.root}", flush=True)
    threading.Thread(target=_warm_up, args=(app, space), daemon=True).start()
    if opens_browser:
        webbrowser.open(address)
    server.serve_forever()
