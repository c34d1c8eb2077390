from django.contrib.auth.views import LogoutView
from django.urls import path

from msod_site.accounts import views

app_name = "accounts"
urlpatterns = [
    path("login/", views.SignIn.as_view(), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", views.ChangePassword.as_view(), name="password"),
    path("tokens/", views.token_list, name="tokens"),
    path("tokens/<int:token_id>/revoke/", views.revoke, name="revoke_token"),
    path("reset/<uidb64>/<token>/", views.ResetPassword.as_view(), name="reset"),
    path("setup/<str:token>/", views.setup, name="setup"),
]
