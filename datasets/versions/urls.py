from django.urls import URLPattern, path

from datasets.views import changes, versions

urlpatterns: list[URLPattern] = [
    path("versions/", versions.listing, name="versions"),
    path("versions/preview/", versions.preview, name="split_preview"),
    path("versions/compare/", changes.page, name="changes"),
    path("versions/<int:number>/", versions.detail, name="version"),
    path("versions/<int:number>/download/", versions.download, name="download"),
    path("exports/<int:export_id>/delete/", versions.delete_export, name="delete_export"),
    path("masks/<int:mask_id>/since/<int:old_id>", changes.picture, name="mask_change"),
]
