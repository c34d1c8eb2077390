"""Upload a folder, freeze a version, train on it, and download the weights and the version.

    export MSOD_URL=http://127.0.0.1:8000 MSOD_TOKEN=$(msod token NAME)
    python upload_and_train.py FOLDER DATASET OUT [SETTING=VALUE ...]

It needs only Python. Making a dataset takes a site admin; for one that exists, its admin will do.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode
from urllib.request import Request, urlopen


def call(method: str, path: str, body: Any = None, save_as: Path | None = None) -> Any:
    url = f"{os.environ['MSOD_URL'].rstrip('/')}/api/v1{path}"
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    kind = "application/octet-stream" if isinstance(body, bytes) else "application/json"
    headers = {"Authorization": f"Bearer {os.environ['MSOD_TOKEN']}", "Content-Type": kind}
    try:
        with urlopen(Request(url, data, headers, method=method)) as response:
            if save_as is None:
                return json.loads(response.read() or "null")
            with save_as.open("wb") as file:
                return shutil.copyfileobj(response, file)
    except HTTPError as failure:
        ours = failure.headers.get_content_type() == "application/json"  # And not a proxy's.
        sys.exit(f"{method} {path}: {json.load(failure)['error'] if ours else failure}")
    except URLError as failure:
        sys.exit(f"{url} can't be reached: {failure.reason}")


def send(batch: str, path: str, file: Path, have: int) -> None:
    """The rest of a file, in pieces. `have` is -1 for one that is not begun."""
    with file.open("rb") as source:
        while have < file.stat().st_size:
            source.seek(offset := max(have, 0))
            query = urlencode({"path": path, "offset": offset})
            call("PUT", f"{batch}/files?{query}", source.read(32 * 2**20))
            have = source.tell()


def wait(dataset: str, job: dict[str, Any]) -> dict[str, Any]:
    print(job["title"])
    while job["active"]:
        time.sleep(0.5)
        job = call("GET", f"{dataset}/jobs/{job['id']}")
    if job["status"] != "done":
        sys.exit(f"{job['title']}: {job['error'] or job['status']}")
    return job["result"]


def main(folder: Path, name: str, out: Path, settings: dict[str, Any]) -> None:
    known = [each for each in call("GET", "/datasets?limit=1000")["items"] if each["name"] == name]
    found = known[0] if known else call("POST", "/datasets", {"name": name})
    dataset = f"/datasets/{found['id']}"

    files = {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*")) if p.is_file()}
    listing = [
        {"path": path, "size": file.stat().st_size, "modified": file.stat().st_mtime_ns}
        for path, file in files.items()
    ]
    upload = call("POST", f"{dataset}/imports/uploads", {"files": listing})
    batch = f"{dataset}/imports/{upload['id']}"
    for path, have in upload["have"].items():  # After an interruption, some are there already.
        send(batch, path, files[path], have)
    wait(dataset, call("POST", f"{batch}/preview"))
    for problem in wait(dataset, call("POST", f"{batch}/start"))["problems"]:
        print(f"Left out {problem['path']}: {problem['reason']}")

    version = wait(dataset, call("POST", f"{dataset}/versions"))["version"]  # Such as "orchard@1".

    run = call("POST", f"{dataset}/runs", {"source": version, "settings": settings})
    wait(dataset, run["job"])
    model = call("GET", f"{dataset}/runs/{run['id']}")["model"]

    out.mkdir(parents=True, exist_ok=True)
    call("GET", f"{dataset}/models/{model['id']}/weights", save_as=out / "model.safetensors")
    export = call("POST", f"{dataset}/versions/{version.split('@')[1]}/exports")
    wait(dataset, export["job"])
    call("GET", f"{dataset}/exports/{export['id']}", save_as=out / "version.zip")
    print(f"Saved {model['name']} and {version} in {out}.")


if __name__ == "__main__":
    if len(sys.argv) < 4 or not os.environ.keys() >= {"MSOD_URL", "MSOD_TOKEN"}:
        sys.exit(__doc__)
    folder, name, out, *given = sys.argv[1:]
    switches = {"true": True, "false": False}
    pairs = (each.partition("=") for each in given)
    main(Path(folder), name, Path(out), {key: switches.get(text, text) for key, _, text in pairs})
