from django.urls import URLPattern, URLResolver, include, path

from annotation.editor import urls as editor
from annotation.views import campaigns, labelling, quality, reviewing, worklist

app_name = "annotation"

in_dataset: list[URLPattern | URLResolver] = [
    path("labelling/", labelling.labelling, name="labelling"),
    path("campaigns/start/", campaigns.start, name="start_campaign"),
    path("campaigns/new/", campaigns.new, name="new_campaign"),
    path("campaigns/<int:campaign_id>/", campaigns.detail, name="campaign"),
    path("campaigns/<int:campaign_id>/change/", campaigns.change, name="change_campaign"),
    path("campaigns/<int:campaign_id>/quality/", quality.page, name="quality"),
    path("campaigns/<int:campaign_id>/quality/<slug:name>.csv", quality.table, name="quality_csv"),
    path("review/", worklist.listing, name="review"),
    path("review/<int:sample_id>/", reviewing.detail, name="review_sample"),
    path("review/<int:sample_id>/decide/", reviewing.decide, name="decide"),
    path("items/<int:item_id>/heat", reviewing.heat_map, name="heat_map"),
    path("", include("annotation.outside.urls")),
    path("", include("annotation.tracking.urls")),
]

urlpatterns = [path("datasets/<int:dataset_id>/", include(in_dataset)), *editor.urlpatterns]
