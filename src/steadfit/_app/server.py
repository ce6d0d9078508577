"""A server on the loopback address that answers only the browser which it opened."""

import logging
import secrets
import tempfile
import webbrowser
from functools import cache
from pathlib import Path

from flask import Flask, Response, abort, redirect, request, url_for
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.serving import make_server

from steadfit._app import result_pages, table_pages
from steadfit._app.controls import CONTROLS
from steadfit._app.pages import workspace
from steadfit._app.workspace import Workspace
from steadfit._errors import SteadfitError
from steadfit._report.page import FILTERS
from steadfit._tables.grid import MOST_BYTES

_HOST = "127.0.0.1"
# The report's own script and style are inline, so that it is one file.
_POLICY = (
    "default-src 'self' 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'"
)


def make_app(space: Workspace, secret: str) -> Flask:
    app = Flask(__package__, static_url_path=f"/{secret}/static")
    app.config.update(
        TRUSTED_HOSTS=[_HOST],
        MAX_CONTENT_LENGTH=MOST_BYTES,
        MAX_FORM_MEMORY_SIZE=MOST_BYTES,
        MAX_FORM_PARTS=None,  # a wide table has two fields for each column
        WORKSPACE=space,
    )
    app.jinja_loader = ChoiceLoader(
        [PackageLoader(__package__), PackageLoader("steadfit._report", ".")]
    )
    app.jinja_env.filters.update(FILTERS, image=cache(FILTERS["image"]))  # a plot is drawn once
    app.context_processor(lambda: {"space": space, "controls": CONTROLS})
    for pages in (table_pages.pages, result_pages.pages):
        app.register_blueprint(pages, url_prefix=f"/{secret}")
    app.before_request(_refuse_other_origins)
    app.after_request(_with_policy)
    app.register_error_handler(SteadfitError, _back_with)
    too_large = f"That is larger than the limit of {MOST_BYTES // 10**6} MB."
    app.register_error_handler(RequestEntityTooLarge, lambda _: _back_with(too_large))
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
            "Cache-Control": "no-store",
        }
    )
    return response


def _back_with(error: object) -> Response:
    """Redirect to the page that the request came from, which then shows the error."""
    space, origin = workspace(), request.referrer or ""
    space.message = space.worded(error)
    is_ours = origin.startswith(request.host_url) and origin != request.url
    return redirect(origin if is_ours else url_for("table.start"), 303)  # type: ignore[return-value]


def serve(table: Path | None, port: int, *, opens_browser: bool) -> None:
    """Serve the app until Ctrl-C."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its log of requests holds the secret
    with tempfile.TemporaryDirectory(prefix="steadfit-") as folder:
        space, secret = Workspace(Path(folder)), secrets.token_urlsafe(24)
        app = make_app(space, secret)
        if table is not None:
            table_pages.open_file(space, space.stored(str(table), table.read_bytes()))
        server = make_server(_HOST, port, app, threaded=True)
        page = "" if table is None else "fits/1" if space.fits else "table"
        address = f"http://{_HOST}:{server.server_port}/{secret}/{page}"
        print(
            address,
            "Press Ctrl-C to end. Fits that were not downloaded end with it.",
            sep="\n",
            flush=True,
        )
        if opens_browser:
            webbrowser.open(address)
        server.serve_forever()
