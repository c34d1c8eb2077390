from django.urls import path

from msod_site.jobs import views

app_name = "jobs"

urlpatterns = [path("workers/", views.workers, name="workers")]
