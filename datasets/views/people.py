from django import forms
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone

from datasets import members
from datasets.access import MemberRequest, dataset_view, role_in
from datasets.models import Dataset, Role
from msod_site.accounts.forms import NewAccountForm
from msod_site.accounts.models import User
from msod_site.errors import UserError


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(choices=Role.choices, coerce=lambda value: Role(int(value)))


class InviteForm(RoleForm):
    note = forms.CharField(
        label="For", max_length=100, required=False, help_text="A reminder for you. Optional."
    )


@dataset_view(Role.ADMIN, "GET", "POST")
def people(request: MemberRequest, dataset: Dataset) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if not form.is_valid():
        return _page(request, form)
    token = members.invite(dataset, **form.cleaned_data, user=request.user)
    return _page(request, form, reverse("datasets:join", args=[token]))


def _page(
    request: MemberRequest, form: InviteForm, path: str = "", resets: User | None = None
) -> HttpResponse:
    dataset = request.dataset
    context = {
        "form": form,
        "link": path and request.build_absolute_uri(path),
        "resets": resets,
        "local_only": request.get_host().startswith(("127.", "localhost", "[::1]")),
        "roles": Role.choices,
        "memberships": dataset.memberships.select_related("user").order_by("user__username"),
        "invitations": dataset.invitations.filter(expires_at__gt=timezone.now()),
    }
    return render(request, "datasets/people.html", context)


@dataset_view(Role.ADMIN, "POST")
def member(request: MemberRequest, dataset: Dataset, membership_id: int) -> HttpResponse:
    membership = get_object_or_404(dataset.memberships, pk=membership_id)
    form = RoleForm(request.POST)
    if "reset" in request.POST:
        path = members.issue_reset(membership, request.user)
        return _page(request, InviteForm(), path, membership.user)
    if "remove" in request.POST:
        members.change_role(membership, None, request.user)
        messages.success(request, f"Removed {membership.user}. Their work stays.")
    elif form.is_valid():
        members.change_role(membership, form.cleaned_data["role"], request.user)
        messages.success(request, f"{membership.user} is now: {membership.get_role_display()}.")
    else:
        raise UserError("Choose one of the roles.")
    if role_in(dataset, request.user) != Role.ADMIN:
        return redirect("datasets:home")
    return redirect("datasets:people", dataset.pk)


@dataset_view(Role.ADMIN, "POST")
def withdraw(request: MemberRequest, dataset: Dataset, invitation_id: int) -> HttpResponse:
    if invitation := dataset.invitations.filter(pk=invitation_id).first():
        members.withdraw(invitation, request.user)
    return redirect("datasets:people", dataset.pk)


@login_not_required
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = members.find_invitation(token)
    form = NewAccountForm(request.POST or None)
    if request.method == "POST" and isinstance(request.user, User):
        return redirect(members.accept(token, request.user))
    if form.is_valid():
        user = form.save(commit=False)
        dataset = members.accept(token, user)
        login(request, user)
        return redirect(dataset)
    return render(request, "datasets/join.html", {"invitation": invitation, "form": form})
