"""The two studies' forms. Each is ready to send as it opens."""

from typing import Any

from django import forms

from datasets.models import Dataset
from modeling.catalogue import usable_models, usable_versions
from modeling.estimates import Estimate
from modeling.forms import TRANSDUCTIVE_HELP, ModelField, VersionField, usual_domains
from modeling.models import Study, TrainedModel
from modeling.studies import martinez, song
from modeling.training.settings import PRESET_LABELS
from msod_site.accounts.models import User


class SongForm(forms.Form):
    purpose = (
        "Learns pseudo-NIR, trains FCN-8s and FCN-16s with one and two branches, adapts and "
        "fine-tunes them, and scores them beside five other methods. It ends with Tables 1 to 3 "
        "and the PR curves. Stages that were run before are reused."
    )

    def __init__(self, data: Any, dataset: Dataset, user: User) -> None:
        super().__init__(data)
        self.user, self.versions = user, usable_versions(user)
        source, target = usual_domains(self.versions, dataset)
        self.fields = {
            "source": VersionField(
                self.versions, "train", initial=source, help_text="Labelled RGB images."
            ),
            "target": VersionField(
                self.versions,
                "test",
                initial=target,
                help_text="RGB-NIR pairs or cubes, with masks.",
            ),
            "preset": forms.ChoiceField(
                choices=PRESET_LABELS,
                initial=song.Options.preset,
                help_text="A trial suits a CPU. The published size needs a GPU.",
            ),
            "seed": forms.IntegerField(initial=0, min_value=0, max_value=2**31 - 1),
            "baselines": forms.BooleanField(
                label="Compare with RC, LRK, CWS, FT and DCL", initial=True, required=False
            ),
            "transductive": forms.BooleanField(
                label="Transductive, as in the paper", help_text=TRANSDUCTIVE_HELP, required=False
            ),
        }

    def estimate(self) -> Estimate:
        return song.estimate(*self._arguments())

    def start(self) -> Study:
        return song.start_song(*self._arguments(), user=self.user)

    def _arguments(self) -> tuple[Any, Any, song.Options]:
        given = dict(self.cleaned_data)
        return given.pop("source"), given.pop("target"), song.Options(**given)


class MartinezForm(forms.Form):
    purpose = (
        "Runs GBVS, ITTI, BMS, LDS and RARE on RGB and on spectral features, and scores them "
        "against masks and fixations. A control with the same features from three bands shows "
        "what the extra bands alone give."
    )

    def __init__(self, data: Any, dataset: Dataset, user: User) -> None:
        super().__init__(data)
        self.user, self.versions = user, usable_versions(user).filter(dataset=dataset)
        self.fields["version"] = forms.ModelChoiceField(
            self.versions,
            empty_label=None,
            initial=self.versions.first(),
            help_text="Cubes or pairs. Nothing is trained, so every subset is scored.",
        )
        fitted = usable_models(user, TrainedModel.Kind.DETECTOR).filter(settings__detector="lds")
        self.fields["lds"] = ModelField(
            fitted,
            label="LDS",
            empty_label="The variant that needs no fitting",
            help_text="With a fitted one, only the test subset is scored.",
            required=False,
        )

    def start(self) -> Study:
        return martinez.start_martinez(**self.cleaned_data, user=self.user)


FORMS: dict[str, type[SongForm | MartinezForm]] = {"song": SongForm, "martinez": MartinezForm}
