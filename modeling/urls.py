from django.urls import include, path

from modeling.views import experiments, proposals, runs, usage

app_name = "modeling"

in_experiments = [
    path("", experiments.experiments, name="experiments"),
    path("train/<slug:recipe>/", runs.train, name="train"),
    path("runs/<int:run_id>/", runs.detail, name="run"),
    path("versions/<int:number>/runs/", usage.version_runs, name="version_runs"),
    path("propose/", proposals.propose, name="propose"),
    path("", include("modeling.evaluating.urls")),
]

urlpatterns = [path("datasets/<int:dataset_id>/experiments/", include(in_experiments))]
