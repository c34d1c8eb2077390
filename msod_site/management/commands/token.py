from typing import Any

from django.core.management.base import CommandParser

from msod_site.accounts import tokens
from msod_site.accounts.lookup import user_named
from msod_site.commands import SiteCommand


class Command(SiteCommand):
    help = "Make an API token for a person, and print it. It can't be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", help="the name that they sign in with")
        parser.add_argument("--name", default="Made by a command", help="what will use it")

    def run(self, **options: Any) -> dict[str, Any]:
        user = user_named(options["user"])
        return {"user": user.username, "token": tokens.create_token(user, options["name"])}

    def summary(self, result: dict[str, Any]) -> str:
        return result["token"]
