from django.urls import URLPattern, path

from modeling.views import evaluations

urlpatterns: list[URLPattern] = [
    path("evaluate/", evaluations.evaluate, name="evaluate"),
    path("evaluations/<int:evaluation_id>/", evaluations.detail, name="evaluation"),
    path("predictions/<int:result_id>", evaluations.prediction, name="prediction"),
]
