"""The web server: on loopback only, and only for whoever has the start-up address."""

import io
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, redirect, request, send_file, send_from_directory
from flask.typing import ResponseReturnValue
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from polycrf.errors import InputError
from polycrf.labeller.session import Session
from polycrf.labeller.store import ConflictError
from polycrf.labeller.views import Views, Way
from polycrf.writing import convert

HOST = "127.0.0.1"
MAX_REQUEST_BYTES = 4 << 20

_PAGE = Path(__file__).with_name("page")
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Site:
    """The page and its requests, for one session on one port."""

    def __init__(self, session: Session, port: int) -> None:
        self._session, self._views = session, Views(session)
        self._token, self._tickets = secrets.token_urlsafe(24), set[str]()
        self._port, self._lock = port, threading.Lock()
        self.app = app = Flask(__name__, static_folder=None)
        app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
        app.before_request(self._guard)
        app.after_request(_protected)
        app.register_error_handler(InputError, _refusal)
        app.register_error_handler(OSError, _refusal)
        app.get("/")(self._index)
        # With the token in the path, the page's relative addresses all carry it.
        app.get("/<_token>/<name>")(self._file)
        app.get("/<_token>/export/<any(jsonl, conll):kind>")(self._export)
        app.post("/<_token>/do/<action>")(self._do)

    @property
    def address(self) -> str:
        """What opens the page."""
        return f"http://{HOST}:{self._port}/?token={self._token}"

    def single_use_address(self) -> str:
        """An address for a browser's command line, which other users of the machine can read."""
        self._tickets.add(ticket := secrets.token_urlsafe(24))
        return f"http://{HOST}:{self._port}/?ticket={ticket}"

    def _guard(self) -> ResponseReturnValue | None:
        port = "" if self._port == 80 else f":{self._port}"
        host = request.headers.get("Host")
        if host not in (HOST + port, "localhost" + port):
            abort(403, "This server answers only to the address that polycrf label printed.")
        if request.headers.get("Origin") not in (None, f"http://{host}"):
            abort(403, "Requests from other sites are refused.")
        if (ticket := request.args.get("ticket")) in self._tickets:
            self._tickets.remove(ticket)
            return redirect(self.address)
        given = request.args.get("token") or request.path.split("/")[1]
        if not secrets.compare_digest(given.encode(), self._token.encode()):
            abort(403, "Open the whole address that polycrf label printed, with its token.")
        return None

    def _index(self) -> str:
        return (_PAGE / "index.html").read_text("utf-8").replace("{token}", self._token)

    def _file(self, _token: str, name: str) -> Response:
        return send_from_directory(_PAGE, name, mimetype=_TYPES.get(Path(name).suffix))

    def _export(self, _token: str, kind: str) -> Response:
        store, stream = self._session.store, io.StringIO(newline="")
        with self._lock:
            store.save({}, self._session.labels)  # imported labels, if nothing was edited yet
        content = store.path.read_bytes()
        if kind == "conll":
            convert(store.path, stream, kind, tokenizer=self._session.pages.corpus.tokenizer)
            content = stream.getvalue().encode()
        name = f"{store.path.stem}.{kind}"
        return send_file(io.BytesIO(content), "text/plain", True, name)

    def _do(self, _token: str, action: str) -> dict[str, Any]:
        """Carry out an action, and answer with the page that is then to be shown."""
        asked = request.get_json()
        try:
            with self._lock:
                if action == "status":
                    return self._views.status(asked["at"])
                way = Way(**asked.get("way", {}))
                outcome = self._act(action, asked)
                page = self._views.page(
                    way, asked.get("at"), asked.get("step", 0), asked.get("position")
                )
                # Suggestions do not change under someone who is working on a page.
                if page["first"] != asked.get("showing"):
                    page["suggestions"] = self._views.suggestions(page["at"])
                return page | outcome
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"the request to {action} makes no sense: reload the page") from error

    def _act(self, action: str, asked: dict[str, Any]) -> dict[str, Any]:
        session = self._session
        match action:
            case "show":
                return {}
            case "retrain":
                session.retrain()
                return {}
            case "labels":
                session.choose_labels(asked["labels"])
                return {}
            case "revert":
                return {"change": session.revert(asked["change"])}
        tokens = asked["first"], asked["last"]
        session.check_revision(tokens[0], asked["revision"])
        match action:
            case "label":
                return {"change": session.label(*tokens, asked["label"])}
            case "everywhere":
                change, count, replaced = session.label_thread(*tokens, asked["label"])
                return {"change": change, "count": count, "replaced": replaced}
            case "clear":
                return {"change": session.clear(*tokens, asked["labels"])}
            case "confirm":
                return {"change": session.confirm(*tokens, asked["labels"], asked["accepted"])}
            case "reset":
                return {"change": session.reset(*tokens)}
        abort(404)


def _protected(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _refusal(error: Exception) -> ResponseReturnValue:
    if isinstance(error, OSError):
        return {"error": f"{error.filename}: {error.strerror}"}, 507
    return {"error": str(error)}, 409 if isinstance(error, ConflictError) else 400


class _Unlogged(WSGIRequestHandler):
    """Keeps addresses, which hold the token, out of the terminal."""

    def log(self, type: str, message: str, *args: Any) -> None:
        pass


@contextmanager
def listening(session: Session, port: int = 0) -> Iterator[tuple[Site, BaseWSGIServer]]:
    """A site, and the server whose `serve_forever` answers for it. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"port {port} is taken or barred: choose another, or none") from error
    with listener:
        site = Site(session, listener.getsockname()[1])
        server = make_server(
            HOST, port, site.app, threaded=True, request_handler=_Unlogged, fd=listener.fileno()
        )
        with server:
            yield site, server
