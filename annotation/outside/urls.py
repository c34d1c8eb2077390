from django.urls import path

from annotation.outside import views

urlpatterns = [
    path("labels/", views.upload, name="labels"),
    path("labels/checks/<int:check_id>/", views.check, name="label_check"),
    path("labels/imports/<int:labels_id>/", views.result, name="label_import"),
]
