from typing import Any

from django import forms

from annotation.outside.importing import Choice


class ChoiceForm(forms.Form):
    """What becomes of one set of labels. The page draws `classes` itself, as a table."""

    role = forms.ChoiceField(
        label="Import them as",
        choices=[("truth", "Ground truth"), ("work", "An annotator's work, to merge and review")],
        initial="truth",
        widget=forms.RadioSelect,
    )
    annotator = forms.CharField(
        required=False,
        max_length=100,
        help_text="A member, or any name for someone who has no account.",
        widget=forms.TextInput({"list": "members", "autocomplete": "off"}),
    )
    replace = forms.BooleanField(
        required=False,
        label="Replace ground truth that exists",
        help_text="The old mask stays in the sample's history.",
    )
    empty = forms.BooleanField(
        required=False,
        label="An image without these classes has nothing salient",
        help_text="Otherwise it is left unlabelled.",
    )

    def __init__(self, found: dict[str, Any], data: Any) -> None:
        usual = [each["name"] for each in found["classes"] if each["salient"]]
        super().__init__(data, initial={"classes": usual})
        self.set = found["name"]
        names = [(each["name"],) * 2 for each in found["classes"]]
        self.fields["classes"] = forms.MultipleChoiceField(required=False, choices=names)

    def clean_annotator(self) -> str:
        name, role = self.cleaned_data["annotator"], self.cleaned_data.get("role")
        if role == "work" and not name:
            raise forms.ValidationError("Say whose work it is.")
        return name if role == "work" else ""

    def choice(self) -> Choice:
        return Choice(self.set, **{k: v for k, v in self.cleaned_data.items() if k != "role"})
