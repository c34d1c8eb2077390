from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from datasets import calibration, cameras
from datasets.access import MemberRequest, dataset_view
from datasets.activity import follow_url
from datasets.models import Dataset, Role, Sample
from msod_site.forms import refusals_on


class CalibrationForm(cameras.CubeSettingsForm):
    all_like = forms.BooleanField(required=False)

    def changes(self) -> tuple[Any, list[str]]:
        """The settings to set and to clear. Only what was changed spreads to other cubes."""
        typed = self.cleaned_data
        edited = [key for name, key in cameras.SETTING_OF.items() if name in self.changed_data]
        profile = self.profiles.get(typed["profile"])
        settings = dict(profile.settings) if profile else {}
        settings |= {key: value for key, value in typed["settings"].items() if key in edited}
        return settings, [key for key in edited if key not in settings]


@dataset_view(Role.ADMIN, "GET", "POST")
def page(request: MemberRequest, dataset: Dataset, sample_id: int) -> HttpResponse:
    sample = get_object_or_404(dataset.samples.filter(kind="cube"), pk=sample_id)
    spec = sample.revision.spec
    initial = cameras.typed_settings(spec.get("cube", {}))
    form = CalibrationForm(spec["bands"], request.POST or None, initial=initial)
    if form.is_valid():
        with refusals_on(form):
            return _save(request, sample, form)
    context = {
        "sample": sample,
        "form": form,
        "settings": spec.get("cube", {}),
        "references": {slot: slot in spec["files"] for slot in calibration.REFERENCES},
        "others": calibration.cubes_like(sample).exclude(pk=sample.pk).count(),
    }
    return render(request, "datasets/calibrate.html", context)


def _save(request: MemberRequest, sample: Sample, form: CalibrationForm) -> HttpResponse:
    settings, cleared = form.changes()
    if name := form.cleaned_data["save_as"]:
        cameras.save_profile(name, form.bands, None, form.cleaned_data["settings"] | settings)
    references = {
        slot: request.FILES.getlist(slot)
        for slot in calibration.REFERENCES
        if slot in request.FILES or f"remove_{slot}" in request.POST
    }
    job = calibration.start_calibration(
        sample,
        request.user,
        settings=settings,
        cleared=cleared,
        references=references,
        all_like=form.cleaned_data["all_like"],
    )
    return redirect(follow_url(request.dataset, job))
