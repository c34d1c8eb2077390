from typing import Any

from django.core.management.base import CommandParser

from msod_site.accounts import tokens
from msod_site.accounts.models import User
from msod_site.commands import SiteCommand
from msod_site.errors import UserError


class Command(SiteCommand):
    help = "Make an API token for a person, and print it. It can't be shown again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", help="the name that they sign in with")
        parser.add_argument("--name", default="Made by a command", help="what will use it")

    def run(self, **options: Any) -> dict[str, Any]:
        name = options["user"]
        user = User.objects.filter(username=name).first() if name.isprintable() else None
        if user is None:
            known = User.objects.filter(is_active=True).order_by("username")[:20]
            hint = f"There are: {', '.join(map(str, known))}."
            hint = hint if known else "Make the first with the link that `msod serve` prints."
            raise UserError(f'There is no account called "{name}". {hint}')
        return {"user": user.username, "token": tokens.create_token(user, options["name"])}

    def summary(self, result: dict[str, Any]) -> str:
        return result["token"]
