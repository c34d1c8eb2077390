from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from msod_site.accounts import first_admin
from msod_site.accounts.forms import NewAccountForm


class SignIn(LoginView):
    template_name = "accounts/login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"no_admin": first_admin.needed()}


@login_not_required
def setup(request: HttpRequest, token: str) -> HttpResponse:
    first_admin.check(token)
    form = NewAccountForm(request.POST or None)
    if form.is_valid():
        user = form.save(commit=False)
        first_admin.create(token, user)
        login(request, user)
        return redirect("/")
    return render(request, "accounts/setup.html", {"form": form})
