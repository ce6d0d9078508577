"""What the pages share."""

import io
from typing import Any

from flask import current_app, redirect, render_template, send_file, url_for

from steadfit._app.workspace import Workspace, as_bytes


def workspace() -> Workspace:
    return current_app.config["WORKSPACE"]


def show(template: str, **values: Any) -> str:
    message, workspace().message = workspace().message, ""
    return render_template(template, **{"message": message, **values})


def go_to(endpoint: str, **values: Any) -> Any:
    return redirect(url_for(endpoint, **values), 303)


def download(name: str, content: str | bytes) -> Any:
    return send_file(io.BytesIO(as_bytes(content)), as_attachment=True, download_name=name)
