"""Inviting people, and changing what they may do."""

import hashlib
import secrets
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from datasets import audit
from datasets.access import datasets_of
from datasets.models import Dataset, Invitation, Membership, Role
from msod_site.accounts import passwords
from msod_site.accounts.models import User
from msod_site.errors import UserError

INVITATION_LIFETIME = timedelta(days=7)


@transaction.atomic
def invite(dataset: Dataset, role: Role, note: str = "", user: User | None = None) -> str:
    """Return the token for one person's link. It can't be shown again."""
    token = secrets.token_urlsafe(24)
    expires_at = timezone.now() + INVITATION_LIFETIME
    dataset.invitations.create(role=role, note=note, token_hash=_hash(token), expires_at=expires_at)
    _log(dataset, user, note or "Someone", f"Invited as {_named(role)}.")
    return token


@transaction.atomic
def withdraw(invitation: Invitation, user: User | None = None) -> None:
    change = f"Invitation as {_named(invitation.role)} withdrawn."
    if Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        _log(invitation.dataset, user, invitation.note or "Someone", change)


def find_invitation(token: str) -> Invitation:
    live = Invitation.objects.filter(token_hash=_hash(token), expires_at__gt=timezone.now())
    invitation = live.select_related("dataset").first()
    if invitation is None:
        raise UserError("This invitation was used, was withdrawn or has expired. Ask for another.")
    return invitation


@transaction.atomic
def accept(token: str, user: User) -> Dataset:
    """Use up an invitation. The user is saved here if new, and never loses a higher role."""
    invitation = find_invitation(token)
    invitation.delete()
    if user.pk is None:
        user.save()
    membership, _ = Membership.objects.get_or_create(
        dataset=invitation.dataset, user=user, defaults={"role": invitation.role}
    )
    membership.role = max(membership.role, invitation.role)
    membership.save()
    _log(invitation.dataset, user, user, f"Joined as {_named(membership.role)}.")
    return invitation.dataset


@transaction.atomic
def grant(dataset: Dataset, person: User, role: Role, user: User | None = None) -> None:
    """Give someone a role without an invitation."""
    membership, new = dataset.memberships.get_or_create(user=person, defaults={"role": role})
    if new:
        _log(dataset, user, person, f"Added as {_named(role)}.")
    else:
        change_role(membership, role, user)


@transaction.atomic
def change_role(membership: Membership, role: Role | None, user: User | None = None) -> None:
    """None removes the person from the dataset. Their work stays."""
    others = membership.dataset.memberships.filter(role=Role.ADMIN).exclude(pk=membership.pk)
    if membership.role == Role.ADMIN and role != Role.ADMIN and not others.exists():
        raise UserError(f"{membership.user} is the only admin. Make someone else one first.")
    if role != membership.role:
        change = (
            f"Changed from {_named(membership.role)} to {_named(role)}." if role else "Removed."
        )
        _log(membership.dataset, user, membership.user, change)
    if role is None:
        membership.delete()
    else:
        membership.role = role
        membership.save()


def issue_reset(membership: Membership, user: User) -> str:
    """The path of a link that sets a member's password.

    Whoever holds it can act as that person, so it must give the admin no power that they lack.
    """
    person = membership.user
    beyond = datasets_of(person).exclude(pk__in=datasets_of(user, Role.ADMIN))
    if not user.is_superuser and (person.is_superuser or beyond.exists()):
        raise PermissionDenied(
            f"{person} also works in datasets that you don't administer. Ask a site admin."
        )
    _log(membership.dataset, user, person, "Given a link to reset their password.")
    return passwords.reset_path(person)


def _named(role: int) -> str:
    return Role(role).label.lower()


def _log(dataset: Dataset, user: User | None, subject: object, change: str) -> None:
    audit.record(dataset.pk, user, audit.Topic.ROLE, subject, change)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
