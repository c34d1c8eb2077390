from django.urls import URLPattern, path

from datasets.views import versions

urlpatterns: list[URLPattern] = [
    path("versions/", versions.listing, name="versions"),
    path("versions/<int:number>/", versions.detail, name="version"),
    path("versions/<int:number>/download/", versions.download, name="download"),
]
