from django.urls import URLPattern, path

from modeling.views import evaluations, leaderboards

urlpatterns: list[URLPattern] = [
    path("evaluate/", evaluations.evaluate, name="evaluate"),
    path("maps/upload/", evaluations.upload, name="upload_maps"),
    path("maps/<int:maps_id>/remove/", evaluations.remove, name="remove_maps"),
    path("evaluations/<int:evaluation_id>/", evaluations.detail, name="evaluation"),
    path("predictions/<int:result_id>", evaluations.prediction, name="prediction"),
    path("errors/<int:result_id>", evaluations.errors, name="result_errors"),
    path("fixations/<int:result_id>", evaluations.fixations, name="result_fixations"),
    path("leaderboards/", leaderboards.latest, name="leaderboards"),
    path("leaderboards/<int:number>/", leaderboards.ranking, name="leaderboard"),
    path("leaderboards/<int:number>/compare/", leaderboards.compare, name="compare"),
    path("leaderboards/<int:number>/bands/", leaderboards.bands, name="bands"),
    path("leaderboards/<int:number>/figure/", leaderboards.figure, name="figure"),
]
