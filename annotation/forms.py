"""A campaign's settings, as an admin fills them in."""

from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict

from annotation.campaigns import MOST_RATERS, default_name, default_raters
from annotation.models import Campaign
from datasets.models import Dataset, Role
from msod_site.accounts.models import User


def _iou(label: str, help_text: str, *, required: bool = True) -> forms.FloatField:
    return forms.FloatField(
        label=label, help_text=help_text, required=required, min_value=0, max_value=1
    )


def members_of(dataset: Dataset, admin: User) -> QuerySet[User]:
    """With the admin themselves, since a site admin needs no membership."""
    members = Q(pk__in=dataset.memberships.values("user")) | Q(pk=admin.pk)
    return User.objects.filter(members, is_active=True).order_by("username")


class SettingsForm(forms.ModelForm):
    raters = forms.IntegerField(label="Raters per sample", min_value=1, max_value=MOST_RATERS)
    accept_from = _iou(
        "Agreement that needs no review",
        "Mean pairwise IoU. 0 accepts every sample; leave it empty to review them all.",
        required=False,
    )
    adaptive_iou = _iou("Adaptive: two raters agree from an IoU of", "")

    class Meta:
        model = Campaign
        fields = [
            *("name", "guidelines", "raters", "adaptive", "all_annotators", "accept_from"),
            *("method", "min_votes", "adaptive_iou", "allow_proposals", "show_gaze"),
        ]
        widgets = {"guidelines": forms.Textarea({"rows": 4})}
        labels = {
            "adaptive": "Adaptive raters",
            "all_annotators": "All the dataset's annotators",
            "method": "Merge by",
            "min_votes": "The k of “at least k”",
            "allow_proposals": "People may start from a model's prediction",
            "show_gaze": "People may see where observers looked",
        }
        help_texts = {
            "guidelines": "What counts as salient. Annotators can open it in the editor.",
            "adaptive": "Start with two, and add the others only where those two disagree.",
            "all_annotators": "Including those who join later.",
            "min_votes": "",
            "allow_proposals": "Quicker, but raters are then no longer independent.",
            "show_gaze": "Their masks are then no longer independent of the eye tracking.",
        }

    @property
    def settings(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.Meta.fields}


class NewCampaignForm(SettingsForm):
    members = forms.TypedMultipleChoiceField(
        label="Also these people",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="A reviewer or admin who labels can't see a sample's masks until they have.",
    )
    gold = forms.IntegerField(
        label="Hidden gold samples",
        initial=0,
        min_value=0,
        required=False,
        help_text="Drawn from other samples with ground truth. Every annotator labels them.",
    )

    def __init__(self, dataset: Dataset, admin: User, data: QueryDict | None) -> None:
        defaults = Campaign(name=default_name(dataset), raters=default_raters(dataset))
        super().__init__(data, instance=defaults)
        roles = dict(dataset.memberships.values_list("user", "role"))
        members: Any = self.fields["members"]
        people = {str(user.pk): user for user in members_of(dataset, admin)}
        members.coerce = people.get
        members.choices = [
            (pk, f"{user} ({Role(roles.get(user.pk, Role.ADMIN)).label.lower()})")
            for pk, user in people.items()
        ]
