import pytest
from django.core.management import CommandError

from modeling.models import TrainedModel
from tests.modeling.rows import command, options, printed

SCORES = {"images", "mae", "adaptive_f", "max_f", "max_f_pr", "weighted_f", "s_measure", "mean_e"}


def test_the_three_recipes_and_evaluation_follow_one_another(photographs, version):
    quick = command("train", "photographs", *options("quick"))["model"]
    across = ["train", "photographs@1", "--target", "orchard@1", "--recipe"]
    translator = command(*across, "cyclegan", *options("cyclegan"))["model"]
    adapted = command(*across, "adapt", "--literal", *options("adapt"))
    assert (adapted["from"], adapted["translator"]) == (quick, translator)
    assert TrainedModel.objects.get(name=adapted["model"]).run.settings["literal"]

    scores = command("evaluate", adapted["model"], "orchard@1")
    assert scores.keys() >= SCORES
    assert scores["by_tag"]["situation"]["shadow"].keys() >= SCORES
    assert (scores["images"], scores["by_tag"]["situation"]["shadow"]["images"]) == (4, 2)


def test_people_get_the_models_name_and_a_table(version):
    said = printed("train", "orchard", *options("quick"))
    name = TrainedModel.objects.get().name
    assert f"msod evaluate {name}" in said
    heading, *rows = printed("evaluate", name, "orchard").splitlines()
    assert set(heading.split()) == SCORES
    assert [row.split("  ")[0] for row in rows] == ["all", "situation: normal", "situation: shadow"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "orchard", "--blocks", "3"], "no setting “blocks”"),
        (["train", "orchard", "--steps", "many"], "Steps must be a whole number"),
        (["train", "orchard", "--from", "quick-0"], 'no model called "quick-0"'),
        (["evaluate", "best", "orchard"], "Make one with `msod train`"),
    ],
)
def test_bad_arguments_are_named(version, arguments, message):
    with pytest.raises(CommandError, match=message):
        command(*arguments)
