"""Finding the person whom a command names."""

from msod_site.accounts.models import User
from msod_site.errors import UserError


def user_named(name: str) -> User:
    if name.isprintable() and (user := User.objects.filter(username=name).first()):
        return user
    known = User.objects.filter(is_active=True).order_by("username")[:20]
    hint = f"There are: {', '.join(map(str, known))}."
    hint = hint if known else "Make the first with the link that `msod serve` prints."
    raise UserError(f'There is no account called "{name}". {hint}')
