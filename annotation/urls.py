from django.urls import include, path

from annotation.views import labelling

app_name = "annotation"

in_dataset = [
    path("labelling/", labelling.labelling, name="labelling"),
    path("labelling/<int:campaign_id>/", labelling.labelling, name="campaign"),
    path("review/", labelling.labelling, name="review"),
    path("review/<int:sample_id>/", labelling.labelling, name="review_sample"),
]

urlpatterns = [path("datasets/<int:dataset_id>/", include(in_dataset))]
