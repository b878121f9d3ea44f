"""A threaded Flask worker that forks a process for each request, and preloads and confines nothing.

It prints its port and serves POST /run until it is ended.
"""

import contextlib
import io
import logging
import multiprocessing
import os
from multiprocessing.connection import Connection
from pathlib import Path

from flask import Flask, request
from werkzeug.serving import WSGIRequestHandler, make_server

from side import furnish, scratch_folder, take_outputs

TIMEOUT_S = 60


def execute(code: str, workspace: Path, parent: Connection) -> None:
    os.chdir(workspace)
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        exec(code, {"__name__": "__main__"})
    parent.send(stdout.getvalue())


def run() -> dict[str, object]:
    order = request.get_json()
    forks = multiprocessing.get_context("fork")
    ours, theirs = forks.Pipe(duplex=False)
    with scratch_folder() as workspace, ours, theirs:
        furnish(workspace, order["inputs"])
        process = forks.Process(target=execute, args=(order["code"], workspace, theirs))
        process.start()
        stdout = ours.recv() if ours.poll(TIMEOUT_S) else None
        process.join()
        return {"stdout": stdout, "digests": take_outputs(workspace)}


def main() -> None:
    app = Flask(__name__)
    app.add_url_rule("/run", view_func=run, methods=["POST"])
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    WSGIRequestHandler.disable_nagle_algorithm = True
    server = make_server("127.0.0.1", 0, app, threaded=True)
    print(server.port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
