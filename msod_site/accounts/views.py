from typing import Any

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, PasswordChangeView, PasswordResetConfirmView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from msod_site.accounts import first_admin, throttle, tokens
from msod_site.accounts.forms import ChangeForm, NewAccountForm, ResetForm, SignInForm, TokenForm
from msod_site.accounts.models import User
from msod_site.forms import refusals_on


class SignedInRequest(HttpRequest):
    user: User


class SignIn(LoginView):
    template_name = "accounts/login.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"no_admin": first_admin.needed()}

    def form_invalid(self, form: Any) -> HttpResponse:
        status = 429 if form.has_error("__all__", "throttled") else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)


class ChangePassword(SuccessMessageMixin, PasswordChangeView):
    template_name = "accounts/password.html"
    form_class = ChangeForm
    success_url = "/"
    success_message = (
        "Your password is changed. Your other browsers are signed out, and your API tokens ended."
    )


class ResetPassword(PasswordResetConfirmView):
    template_name = "accounts/reset.html"
    form_class = ResetForm
    success_url = "/"
    post_reset_login = True

    def form_valid(self, form: Any) -> HttpResponse:
        throttle.clear(self.request, form.user.username)
        return super().form_valid(form)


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


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def token_list(request: SignedInRequest) -> HttpResponse:
    form, secret = TokenForm(request.POST or None), ""
    if form.is_valid():
        with refusals_on(form):
            secret = tokens.create_token(request.user, form.cleaned_data["name"])
            form = TokenForm()
    context = {"form": form, "secret": secret, "tokens": request.user.tokens.order_by("-pk")}
    return render(request, "accounts/tokens.html", context)


@require_POST
def revoke(request: SignedInRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=token_id)
    tokens.revoke_token(token)
    messages.success(request, f"Revoked “{token}”.")
    return redirect("accounts:tokens")
