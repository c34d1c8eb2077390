"""Samples, runs and evaluations in the database, made through the product's own functions."""

import io
import json

from django.core.management import call_command

from modeling.evaluating.launch import start_evaluation
from modeling.evaluating.methods import Method
from modeling.launch import start_training
from msod_site.jobs import foreground
from tests.factories import add_sample
from tests.modeling.support import TINY, TINY_GAN, generated

NARROW_VGG = {"weights": "random", "width_divisor": 32, "size": 32, "steps": 1, "batch_size": 1}
SETTINGS = {
    "quick": TINY | {"steps": 2},
    "cyclegan": TINY_GAN | {"steps": 1},
    "paired": {"backbone": "scratch", "size": 16, "width": 2, "steps": 1, "batch_size": 1},
    "fcn": NARROW_VGG,
    "dcl": NARROW_VGG | {"steps": 2, "rounds": 1},
    "fit": {"detector": "lds"},
    "adapt": {"steps": 1, "batch_size": 1},
}


def add_scenes(dataset, seeds, kind="pair", situation="normal", labelled=True):
    for seed in seeds:
        made = generated(seed, situation)
        pixels = {
            "rgb": {"rgb": made.rgb, "nir": None},
            "pair": {"rgb": made.rgb, "nir": made.nir},
            "cube": {"cube": made.cube, "settings": {"wavelengths_nm": made.wavelengths_nm}},
        }[kind]
        mask = made.mask if labelled else None
        add_sample(
            dataset, f"{situation}{seed}", **pixels, mask=mask, tags={"situation": situation}
        )


def train(recipe, source, settings=None, **inputs):
    settings = SETTINGS[recipe] | (settings or {})
    run = start_training(recipe, source, **inputs, settings=settings, foreground=True)
    foreground.run(run.job)
    run.refresh_from_db()
    return run.trained


def evaluate(method, version, **options):
    method = method if isinstance(method, Method) else Method(model=method)
    evaluation = start_evaluation(method, version, **options, foreground=True)
    foreground.run(evaluation.job)
    evaluation.refresh_from_db()
    return evaluation


def printed(*arguments):
    out = io.StringIO()
    call_command(*map(str, arguments), stdout=out)
    return out.getvalue()


def command(*arguments):
    return json.loads(printed(*arguments, "--json"))


def options(recipe):
    return [f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS[recipe].items()]
