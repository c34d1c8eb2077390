from getpass import getpass
from typing import Any

from django.core.management.base import CommandParser

from msod_site.accounts.forms import ResetForm
from msod_site.accounts.lookup import user_named
from msod_site.commands import SiteCommand
from msod_site.errors import UserError


class Command(SiteCommand):
    help = "Set a person's password. That signs them out everywhere, and ends their API tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", help="the name that they sign in with")

    def run(self, **options: Any) -> dict[str, Any]:
        user = user_named(options["user"])
        try:
            typed = {
                "new_password1": getpass("New password: "),
                "new_password2": getpass("Again: "),
            }
        except EOFError:
            raise UserError("No password was typed.") from None
        form = ResetForm(user, typed)
        if not form.is_valid():
            raise UserError(next(iter(form.errors.values()))[0])
        form.save()
        return {"user": user.username}

    def summary(self, result: dict[str, Any]) -> str:
        return f"Changed the password of {result['user']}."
