from django.urls import URLPattern, URLResolver, include, path

from annotation.editor import pixels, segmenting, views

of_assignment = [
    path("", views.edit, name="edit"),
    path("task", views.task, name="editor_task"),
    path("draft", views.draft, name="editor_draft"),
    path("submit", views.submit, name="editor_submit"),
    path("skip", views.skip, name="editor_skip"),
    path("tags", views.tag, name="editor_tags"),
    path("submissions/<int:submission_id>", views.past, name="editor_past"),
    path("proposal", views.proposal, name="editor_proposal"),
    path("planes/<slug:view>", pixels.planes, name="editor_planes"),
    path("wand", pixels.wand, name="editor_wand"),
    path("superpixels", pixels.superpixels, name="editor_superpixels"),
    path("embed", segmenting.embed, name="editor_embed"),
    path("segment", segmenting.segment, name="editor_segment"),
]

in_dataset: list[URLPattern | URLResolver] = [
    path("campaigns/<int:campaign_id>/label/", views.label, name="label"),
    path("campaigns/<int:campaign_id>/queue", views.upcoming, name="editor_queue"),
    path("segmenter/download/", segmenting.download, name="download_segmenter"),
    path("assignments/<int:assignment_id>/", include(of_assignment)),
]

urlpatterns = [path("datasets/<int:dataset_id>/", include(in_dataset))]
