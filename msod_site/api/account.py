"""The person who is asking, their tokens, and the workers."""

from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Query

from msod_site.accounts import tokens
from msod_site.accounts.views import SignedInRequest
from msod_site.api.routing import Area
from msod_site.api.schemas import Out, Page, Paging
from msod_site.jobs import views as job_views

area = Area("Account")


class Me(Out):
    id: int
    username: str
    site_admin: bool


class Token(Out):
    id: int
    name: str
    ending: str
    """Its last four characters."""
    created_at: datetime
    used_at: datetime | None
    """To within five minutes."""


class Worker(Out):
    name: str
    device: str
    queues: list[str]
    alive: bool
    seen_at: datetime
    running: int


class QueueLoad(Out):
    queue: str
    workers: int
    running: int
    waiting: int


class Workers(Out):
    workers: list[Worker]
    queues: list[QueueLoad]
    stuck: dict[str, int]
    """How many jobs no worker can take, by the reason."""


@area.route("GET /me", gives=Me)
def get_me(request: SignedInRequest) -> dict[str, Any]:
    user = request.user
    return {"id": user.pk, "username": user.username, "site_admin": user.is_superuser}


@area.route("GET /tokens", gives=Page[Token])
def list_tokens(request: SignedInRequest, paging: Query[Paging]) -> Any:
    """Your own. No token can make another, or a stolen one could outlive its revocation."""
    return paging.of(request, request.user.tokens.order_by("-pk"))


@area.route("DELETE /tokens/{id:token_id}")
def revoke_token(request: SignedInRequest, token_id: int) -> None:
    tokens.revoke_token(get_object_or_404(request.user.tokens, pk=token_id))


@area.route("GET /workers", gives=Workers)
def get_workers(request: SignedInRequest) -> dict[str, Any]:
    found = job_views.workload()
    return {
        "workers": [
            vars(each["worker"]) | {"alive": each["alive"], "running": len(each["jobs"])}
            for each in found["workers"]
        ],
        "queues": found["queues"],
        "stuck": {reason: len(jobs) for reason, jobs in found["stuck"]},
    }
