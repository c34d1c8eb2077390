"""The resident process that answers clicks, and the site's way to it.

The site starts it on first use and holds its stdin, so it ends when the site does. It listens on a
socket in a private folder, both ends prove that they hold the installation's key, and only JSON
passes between them.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import lru_cache
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.crypto import salted_hmac
from filelock import FileLock, Timeout

from annotation.assist import prompts
from annotation.editor import runs
from msod_site.errors import UserError, describe
from msod_site.processes import python_module
from msod_site.storage import cache
from msod_site.storage.disk import replacing

if TYPE_CHECKING:
    from annotation.assist.sam import Embedding, Sam

_ANSWER_SECONDS = 30
_starting = threading.Lock()
_child: subprocess.Popen[bytes] | None = None


def address_file() -> Path:
    return settings.HOME / "decoder.address"


def _lock() -> FileLock:
    return FileLock(settings.HOME / "decoder.lock")


def _key() -> bytes:
    return salted_hmac("decoder", "", algorithm="sha256").digest()


def ask(folder: Path, key: str, prompt: prompts.Prompt | None) -> runs.Runs | None:
    """The object as a mask of 0 and 1, or None until the process and the embedding are ready.

    Without a prompt it only loads the embedding, and the runs are empty.
    """
    question = {"folder": str(folder), "key": key, "prompt": prompt}
    try:
        with Client(address_file().read_text(), "AF_UNIX", authkey=_key()) as connection:
            connection.send_bytes(json.dumps(question).encode())
            if not connection.poll(_ANSWER_SECONDS):
                raise UserError("Click to segment is not answering. Try again.")
            answer = json.loads(connection.recv_bytes())
    except OSError, EOFError, AuthenticationError:
        _start(folder)
        return None
    if "error" in answer:
        raise UserError(answer["error"])
    return answer["runs"]


def _start(folder: Path) -> None:
    global _child
    # While the lock is held, another of the site's processes has started one.
    with _starting, suppress(Timeout):
        if _child and _child.poll() is None:
            return
        with _lock().acquire(timeout=0):
            ended, _child = _child, None
        if ended and ended.returncode > 0:
            raise UserError("Click to segment could not start. The server's log says why.")
        # In a session of its own, so that Ctrl+C goes to the site alone.
        command = python_module(__name__, folder)
        _child = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


@lru_cache(maxsize=1)
def _model(folder: str, weights: str) -> Sam:
    from annotation.assist.sam import Sam

    return Sam(Path(folder))


@lru_cache(maxsize=16)
def _embedding(sam: Sam, key: str) -> Embedding:
    if (stored := cache.get(key)) is None:
        raise KeyError(key)
    return sam.load(stored)


def _answer(folder: str, key: str, prompt: list[Any] | None) -> dict[str, Any]:
    try:
        sam = _model(folder, prompts.weights_stamp(Path(folder)))
        try:
            embedding = _embedding(sam, key)
        except KeyError:
            return {"runs": None}
        if prompt is None:
            return {"runs": []}
        return {"runs": runs.encode(sam.segment(embedding, prompts.Prompt.from_json(prompt)))}
    except Exception as error:  # One bad question must not cost everyone the process.
        return {"error": describe(error)}


def _serve(folder: str, private: str) -> None:
    # Loaded before listening, so that no request waits for it. A failure is told to whoever asks.
    _answer(folder, "", None)
    with Listener(str(Path(private, "socket")), "AF_UNIX", 64, _key()) as listener:
        with replacing(address_file()) as draft:
            draft.write_text(listener.address)
        while True:
            with suppress(OSError, EOFError, AuthenticationError), listener.accept() as connection:
                answer = _answer(**json.loads(connection.recv_bytes()))
                connection.send_bytes(json.dumps(answer).encode())


def _crash(failure: threading.ExceptHookArgs) -> None:
    """A process that can't answer must not keep the lock."""
    threading.__excepthook__(failure)
    os._exit(1)


def main(folder: str) -> None:
    # Not under MSOD_HOME, since a socket's path is limited to about a hundred bytes.
    with suppress(Timeout), _lock().acquire(timeout=1), tempfile.TemporaryDirectory() as private:
        threading.excepthook = _crash
        threading.Thread(target=_serve, args=(folder, private), daemon=True).start()
        os.read(sys.stdin.fileno(), 1)
        address_file().unlink(missing_ok=True)
    os._exit(0)  # The other thread may be inside torch, which a normal exit would trip over.


if __name__ == "__main__":
    main(sys.argv[1])
