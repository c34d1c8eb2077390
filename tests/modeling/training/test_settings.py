import json
from dataclasses import asdict

import pytest

from modeling.training.settings import RECIPES
from modeling.training.settings.fields import parse_settings
from modeling.training.settings.quick import QuickSettings
from msod_site.errors import UserError


@pytest.mark.parametrize("kind", RECIPES.values())
def test_defaults_are_within_their_own_limits_and_survive_json(kind):
    assert parse_settings(kind, json.loads(json.dumps(asdict(kind())))) == kind()


def test_text_is_read_as_people_type_it():
    given = {"bands": " 5, 3 1,8", "learning_rate": "1e-4", "steps": "", "seed": "7"}
    expected = QuickSettings(bands=(5, 3, 1, 8), learning_rate=1e-4, seed=7)
    assert parse_settings(QuickSettings, given) == expected


def test_numbers_are_read_as_r_and_matlab_write_them():
    read = parse_settings(QuickSettings, {"steps": "1e+05", "seed": 7.0, "bands": "[5 3 1]"})
    assert repr((read.steps, read.seed, read.bands)) == "(100000, 7, (5, 3, 1))"


def test_switches_and_choices_are_read_as_people_type_them():
    given = {"mirror": "False", "literal": "yes", "scaled_skips": "0", "optimiser": " SGD"}
    expected = RECIPES["fcn"](mirror=False, literal=True, optimiser="sgd")
    assert parse_settings(RECIPES["fcn"], given) == expected


@pytest.mark.parametrize(
    ("recipe", "given", "message"),
    [
        ("quick", {"blocks": 3}, "no setting “blocks”"),
        ("quick", {"steps": "0"}, "Steps must be a whole number from 1"),
        ("quick", {"steps": "1.5"}, "Steps must be a whole number"),
        ("quick", {"learning_rate": "nan"}, "Learning rate must be a number"),
        ("quick", {"size": 100}, "multiple of 14"),
        ("quick", {"backbone": "vgg"}, "dinov2-large or scratch"),
        ("quick", {"unfreeze": 13}, "has 12 pretrained blocks"),
        ("quick", {"bands": "0,1,2"}, "counting from 1"),
        ("quick", {"bands": "1,2"}, "three bands"),
        ("fcn", {"mirror": "maybe"}, "must be yes or no"),
        ("cyclegan", {"size": 48}, "crop .64. can't exceed"),
    ],
)
def test_a_bad_setting_is_refused_by_name(recipe, given, message):
    with pytest.raises(UserError, match=message):
        parse_settings(RECIPES[recipe], given)
