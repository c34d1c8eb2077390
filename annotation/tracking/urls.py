from django.urls import path

from annotation.tracking.views import example, imports, layers, study

urlpatterns = [
    path("gaze/", study.overview, name="gaze"),
    path("gaze/stimuli.zip", study.stimuli, name="gaze_stimuli"),
    path("gaze/example.zip", example.cubes, name="example_cubes"),
    path("gaze/example.tsv", example.gaze, name="example_gaze"),
    path("gaze/observer/", study.observer, name="gaze_observer"),
    path("gaze/propose/", study.propose, name="gaze_propose"),
    path("gaze/uploads/", imports.begin_upload, name="gaze_begin_upload"),
    path("gaze/imports/<int:export_id>/", imports.detail, name="gaze_import"),
    path("gaze/imports/<int:export_id>/upload", imports.upload, name="gaze_upload"),
    path("gaze/samples/<int:sample_id>/", study.sample_page, name="gaze_sample"),
    path("gaze/samples/<int:sample_id>/scanpaths", layers.scanpaths, name="gaze_scanpaths"),
    path("gaze/samples/<int:sample_id>/heat", layers.heat, name="gaze_heat"),
]
