"""Members, invitations and the audit log."""

from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from ninja import Query
from pydantic import Field

from datasets import audit, members
from datasets.access import MemberRequest
from datasets.api.base import ADMIN
from datasets.models import Role
from datasets.views import audit as audit_views
from msod_site.api.routing import CSV, Area, relay
from msod_site.api.schemas import In, Out, Page, Paging, named_by
from msod_site.errors import UserError

area = Area("People")
_IN = "/datasets/{id:dataset_id}"
RoleName = Literal["annotator", "reviewer", "admin"]
Topic = Literal["truth", "version", "role", "purge"]


class WithRole(Out):
    id: int
    role: RoleName

    @staticmethod
    def resolve_role(row: Any) -> str:
        return Role(row.role).name.lower()


class Member(WithRole):
    user_id: int
    username: str

    resolve_username = named_by("user")


class Invitation(WithRole):
    note: str
    expires_at: datetime


class Link(Out):
    link: str
    """For one person. It works once, and can't be shown again."""


class NewLink(Link):
    id: int
    token: str
    """For `accept_invitation`."""


class RoleChange(In):
    role: RoleName


class NewInvitation(RoleChange):
    note: str = Field("", max_length=100)
    """Who it is meant for."""


class Acceptance(In):
    token: str
    """The last part of the invitation's link."""


class Joined(Out):
    dataset_id: int


class AuditEntry(Out):
    at: datetime
    actor: str
    """Blank for a command or a rule."""
    topic: str
    subject: str
    change: str


@area.route(f"GET {_IN}/members", ADMIN, Page[Member])
def list_members(request: MemberRequest, paging: Query[Paging]) -> Any:
    found = request.dataset.memberships.select_related("user")
    return paging.of(request, found.order_by("user__username"))


@area.route(f"PATCH {_IN}/members/{{id:membership_id}}", ADMIN, Member)
def change_role(request: MemberRequest, membership_id: int, body: RoleChange) -> Any:
    membership = get_object_or_404(request.dataset.memberships, pk=membership_id)
    members.change_role(membership, Role[body.role.upper()], request.user)
    return membership


@area.route(f"DELETE {_IN}/members/{{id:membership_id}}", ADMIN)
def remove_member(request: MemberRequest, membership_id: int) -> None:
    """Their work stays."""
    membership = get_object_or_404(request.dataset.memberships, pk=membership_id)
    members.change_role(membership, None, request.user)


@area.route(f"POST {_IN}/members/{{id:membership_id}}/reset", ADMIN, Link, 201)
def make_password_link(request: MemberRequest, membership_id: int) -> Any:
    """It sets another member's password, and is good for a day."""
    membership = get_object_or_404(request.dataset.memberships, pk=membership_id)
    if membership.user_id == request.user.pk:
        raise UserError("A token can't reset its own account's password. Change it on the site.")
    return {"link": request.build_absolute_uri(members.issue_reset(membership, request.user))}


@area.route(f"GET {_IN}/invitations", ADMIN, Page[Invitation])
def list_invitations(request: MemberRequest, paging: Query[Paging]) -> Any:
    live = request.dataset.invitations.filter(expires_at__gt=timezone.now())
    return paging.of(request, live.order_by("pk"))


@area.route(f"POST {_IN}/invitations", ADMIN, NewLink, 201)
def invite(request: MemberRequest, body: NewInvitation) -> Any:
    token = members.invite(request.dataset, Role[body.role.upper()], body.note, request.user)
    link = request.build_absolute_uri(reverse("datasets:join", args=[token]))
    return {"id": members.find_invitation(token).pk, "link": link, "token": token}


@area.route(f"DELETE {_IN}/invitations/{{id:invitation_id}}", ADMIN)
def withdraw_invitation(request: MemberRequest, invitation_id: int) -> None:
    members.withdraw(get_object_or_404(request.dataset.invitations, pk=invitation_id), request.user)


@area.route("POST /invitations/accept", gives=Joined)
def accept_invitation(request: MemberRequest, body: Acceptance) -> Any:
    """With the account that you have. A new person opens the link in a browser instead."""
    return {"dataset_id": members.accept(body.token, request.user).pk}


@area.route(f"GET {_IN}/audit", ADMIN, Page[AuditEntry])
def list_audit_entries(
    request: MemberRequest, paging: Query[Paging], topic: Topic | None = None, q: str = ""
) -> Any:
    """Newest first. `q` is looked for in who made a change and in what it changed."""
    return paging.of(request, audit.entries(request.dataset, topic or "", q))


@area.route(f"GET {_IN}/audit.csv", ADMIN, CSV)
def download_audit_log(request: MemberRequest, topic: Topic | None = None, q: str = "") -> Any:
    return relay(request, audit_views.page, topic=topic, q=q, csv=True)
