"""The `msod` command."""

import sys
from importlib import import_module

from msod_site import environment

COMMANDS = {
    "serve": "start the site and a worker",
    "worker": "start a worker alone",
    "ingest": "import a folder, archive or file",
    "labels": "import labels from other tools",
    "gaze": "import an eye tracker's export",
    "freeze": "make a version of a dataset",
    "export": "write a version as folders, COCO or another format",
    "train": "train a model on a version",
    "evaluate": "score a model on a version's test subset",
    "study": "run a paper's whole experiment",
    "verify": "find missing, altered and orphaned files",
    "backup": "save the database and the store in one file",
    "restore": "restore a backup into an empty installation",
    "predict": "write a saliency map for each image, pair or cube",
    "score": "score a folder of maps against a folder of masks",
    "inspect": "describe an image, cube or band folder",
    "align": "estimate the alignment of an RGB and a NIR image",
    "fixations": "read an eye tracker's export",
    "merge": "merge several raters' masks into one",
    "token": "make an API token",
    "changepassword": "set a person's password",
}

# These need no database, so they skip Django's start-up and leave MSOD_HOME alone.
PLAIN_COMMAND_APPS = {
    "inspect": "datasets",
    "align": "datasets",
    "fixations": "annotation",
    "merge": "annotation",
    "predict": "modeling",
    "score": "modeling",
}


def main() -> None:
    argv = ["msod", *sys.argv[1:]]
    name = argv[1] if len(argv) > 1 else "--help"
    if name in ("-h", "--help") or argv[1:] == ["help"]:
        print("usage: msod COMMAND [--help]\n")
        print("\n".join(f"  {command:<16}{does}" for command, does in COMMANDS.items()))
    elif name == "--version":
        from importlib.metadata import version

        print(version("msod"))
    else:
        environment.refuse_misspellings()
        _run(name, argv)


def _run(name: str, argv: list[str]) -> None:
    if name in PLAIN_COMMAND_APPS:
        module = import_module(f"{PLAIN_COMMAND_APPS[name]}.management.commands.{name}")
        module.Command().run_from_argv(argv)
    else:
        from django.core.management import execute_from_command_line

        from msod_site.processes import start_django

        start_django()
        execute_from_command_line(argv)
