"""What every `msod` command shares: `--json`, refusals without a traceback, and a ready home."""

import json
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from msod_site.errors import UserError, describe, printable

DJANGO_OPTIONS = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback"}


class PlainCommand(BaseCommand):
    """A command on plain files. Write `run`, and `summary` if "key: value" lines won't do."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = DJANGO_OPTIONS | {"--no-color", "--force-color"}

    def run(self, **options: Any) -> dict[str, Any]:
        """Do the work and return what `--json` prints."""
        raise NotImplementedError

    def summary(self, result: dict[str, Any]) -> str:
        """The result, for a person."""
        return "\n".join(f"{key}: {value}" for key, value in result.items())

    def failed(self, result: dict[str, Any]) -> bool:
        """Whether to exit 1 after printing the result."""
        return False

    def prepare(self) -> None:
        """Set up what `run` needs."""

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
        return parser

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            self.prepare()
            result = self.run(**options)
        except (UserError, OSError) as error:
            raise CommandError(printable(describe(error))) from error
        text = json.dumps(result, allow_nan=False) if options["json"] else self.summary(result)
        if text:
            self.stdout.write(printable(text))
        if self.failed(result):
            sys.exit(1)

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except KeyboardInterrupt:
            print("Stopped.", file=sys.stderr)
            sys.exit(130)


class SiteCommand(PlainCommand):
    """A command that uses the database, which it makes or migrates first."""

    def prepare(self) -> None:
        from msod_site.recovery import startup

        startup.upgrade()
        startup.check_store()

    def handle(self, *args: Any, **options: Any) -> None:
        from django.db import DatabaseError, InterfaceError, OperationalError

        try:
            super().handle(*args, **options)
        except (DatabaseError, InterfaceError) as error:
            # Those of the other kinds are mistakes in a query, and deserve their traceback.
            if type(error) not in (DatabaseError, InterfaceError, OperationalError):
                raise
            cause = str(error).partition("\n")[0]
            raise CommandError(f"The database can't be used: {cause}") from error
