from django.urls import include, path

from annotation.editor import pixels, views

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
    path("spectrum", pixels.spectrum, name="editor_spectrum"),
    path("wand", pixels.wand, name="editor_wand"),
    path("superpixels", pixels.superpixels, name="editor_superpixels"),
]

in_dataset = [
    path("campaigns/<int:campaign_id>/label/", views.label, name="label"),
    path("campaigns/<int:campaign_id>/queue", views.upcoming, name="editor_queue"),
    path("assignments/<int:assignment_id>/", include(of_assignment)),
]

urlpatterns = [path("datasets/<int:dataset_id>/", include(in_dataset))]
