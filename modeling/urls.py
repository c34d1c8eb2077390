from django.urls import URLPattern, URLResolver, include, path

from modeling.views import experiments, proposals, runs, studies, usage, weights

app_name = "modeling"

in_experiments: list[URLPattern | URLResolver] = [
    path("", experiments.experiments, name="experiments"),
    path("train/<slug:recipe>/", runs.train, name="train"),
    path("runs/<int:run_id>/", runs.detail, name="run"),
    path("runs/<int:run_id>/weights", weights.download, name="weights"),
    path("runs/<int:run_id>/try/", weights.try_it, name="try"),
    path("runs/<int:run_id>/pseudo-nir/", weights.pseudo, name="pseudo"),
    path("upload/", weights.upload, name="upload_model"),
    path("tried/<int:job_id>/", weights.tried, name="tried"),
    path("tried/<int:job_id>/<int:index>/<slug:view>", weights.tried_picture, name="tried_picture"),
    path("studies/", studies.listing, name="studies"),
    path("studies/new/<slug:paper>/", studies.new, name="new_study"),
    path("studies/<int:study_id>/", studies.detail, name="study"),
    path("versions/<int:number>/runs/", usage.version_runs, name="version_runs"),
    path("propose/", proposals.propose, name="propose"),
    path("", include("modeling.evaluating.urls")),
]

urlpatterns = [path("datasets/<int:dataset_id>/experiments/", include(in_experiments))]
