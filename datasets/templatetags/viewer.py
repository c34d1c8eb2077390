from typing import Any

from django import template
from django.urls import reverse

from datasets.access import withheld_among
from datasets.imaging.views import views_of
from datasets.models import Sample
from datasets.views.spectra import band_labels

register = template.Library()


@register.inclusion_tag("datasets/_viewer.html", takes_context=True)
def sample_viewer(context: template.Context, sample: Sample, heat: bool = False) -> dict[str, Any]:
    """With `heat`, the sample's gaze shows from the start."""
    request, scene = context["request"], sample.revision.scene()
    where = [sample.dataset_id, sample.revision.pk]
    withheld = withheld_among(request.user, [sample.pk])
    return {
        "request": request,
        "sample": sample,
        "truth": None if withheld else sample.ground_truth,
        "gaze": not withheld and sample.fixations_id is not None,
        "heat": heat,
        "views": views_of(scene),
        "labels": band_labels(scene),
        "chosen_bands": dict(zip(("Red", "Green", "Blue"), scene.rgb_bands, strict=True)),
        "state": {
            "size": [scene.width, scene.height],
            "pictures": reverse("datasets:picture", args=[*where, "rgb"]).removesuffix("rgb"),
            "spectrum": reverse("datasets:spectrum", args=where),
            "labels": band_labels(scene),
            "wavelengths": None if None in scene.wavelengths_nm else scene.wavelengths_nm,
        },
    }
