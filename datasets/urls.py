from django.urls import include, path

from datasets.views import browse, catalogue, jobs, overview, people, pictures, sample, versions

app_name = "datasets"

in_dataset = [
    path("", overview.overview, name="overview"),
    path("settings/", catalogue.settings, name="settings"),
    path("settings/facet/", catalogue.facet, name="facet"),
    path("people/", people.people, name="people"),
    path("people/<int:membership_id>/", people.member, name="member"),
    path("invitations/<int:invitation_id>/withdraw/", people.withdraw, name="withdraw"),
    path("imports/", browse.samples, name="imports"),
    path("samples/", browse.samples, name="samples"),
    path("samples/bulk/", browse.bulk, name="bulk"),
    path("samples/<int:sample_id>/", sample.detail, name="sample"),
    path("samples/<int:sample_id>/edit/", sample.edit, name="edit_sample"),
    path("revisions/<int:revision_id>/views/<slug:view>", pictures.picture, name="picture"),
    path("revisions/<int:revision_id>/files/<int:index>", pictures.original, name="original"),
    path("masks/<int:mask_id>/binary", pictures.mask, name="mask"),
    path("masks/<int:mask_id>/overlay", pictures.overlay, name="overlay"),
    path("truths/<int:truth_id>/soft", pictures.soft_map, name="soft_map"),
    path("versions/", versions.listing, name="versions"),
    path("versions/<int:number>/", versions.detail, name="version"),
    path("versions/<int:number>/download/", versions.download, name="download"),
    path("jobs/", jobs.listing, name="jobs"),
    path("jobs/<int:job_id>/", jobs.detail, name="job"),
    path("jobs/<int:job_id>/panel/", jobs.panel, name="job_panel"),
    path("jobs/<int:job_id>/pictures/<int:picture_id>", jobs.picture, name="job_picture"),
    path("jobs/<int:job_id>/cancel/", jobs.cancel, name="job_cancel"),
    path("jobs/<int:job_id>/retry/", jobs.retry, name="job_retry"),
]

urlpatterns = [
    path("", catalogue.home, name="home"),
    path("join/<str:token>/", people.join, name="join"),
    path("datasets/new/", catalogue.new, name="new"),
    path("datasets/<int:dataset_id>/", include(in_dataset)),
]
