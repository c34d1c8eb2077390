from argparse import BooleanOptionalAction
from dataclasses import Field, fields
from typing import Any

from django.core.management.base import CommandParser

from datasets.versions.manifest import find_version
from modeling.catalogue import find_model
from modeling.launch import start_training
from modeling.training.settings import PRESET_LABELS, PRESETS, RECIPES
from msod_site.commands import SiteCommand
from msod_site.jobs import foreground


def _settings() -> dict[str, dict[str, Field[Any]]]:
    """Each setting's name, with its definition in each recipe that has it."""
    found: dict[str, dict[str, Field[Any]]] = {}
    for recipe, kind in RECIPES.items():
        for setting in fields(kind):
            found.setdefault(setting.name, {})[recipe] = setting
    return found


def _help(by_recipe: dict[str, Field[Any]]) -> str:
    def describe(setting: Field[Any]) -> str:
        choices = " or ".join(setting.metadata.get("choices", ()))
        default = f"Default {setting.default}." if setting.default else ""
        return " ".join(
            filter(None, [setting.metadata["help"], choices and f"{choices}.", default])
        )

    recipes: dict[str, list[str]] = {}
    for recipe, setting in by_recipe.items():
        recipes.setdefault(describe(setting), []).append(recipe)
    return " ".join(f"[{', '.join(names)}] {text}" for text, names in recipes.items())


class Command(SiteCommand):
    help = "Train a model on a version."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("source", metavar="VERSION", help="such as name@3; a name alone is its latest version")
        add("--recipe", default="quick", help=f"{', '.join(RECIPES)} (default: quick)")
        add("--target", metavar="VERSION", help="the other domain, for cyclegan, adapt and fcn")
        add("--transductive", action="store_true", help="also see the target's test images")
        add("--preset", help=f"{', '.join(PRESET_LABELS)}; for {', '.join(PRESETS)}")
        add(
            "--from",
            dest="start",
            metavar="MODEL",
            help="the model to fine-tune or adapt (adapt defaults to the source's latest)",
        )
        add(
            "--translator", metavar="MODEL", help="makes pseudo-NIR (default: the latest that fits)"
        )
        group = parser.add_argument_group("settings")
        for name, by_recipe in _settings().items():
            is_flag = any(setting.type is bool for setting in by_recipe.values())
            group.add_argument(
                f"--{name.replace('_', '-')}",
                action=BooleanOptionalAction if is_flag else "store",
                default=None,
                help=_help(by_recipe),
            )

    def run(self, **options: Any) -> dict[str, Any]:
        run = start_training(
            options["recipe"],
            find_version(options["source"]),
            target=find_version(options["target"]) if options["target"] else None,
            start=find_model(options["start"]) if options["start"] else None,
            translator=find_model(options["translator"]) if options["translator"] else None,
            transductive=options["transductive"],
            preset=options["preset"],
            settings={name: options[name] for name in _settings() if options[name] is not None},
            foreground=True,
        )
        return foreground.run(run.job)

    def summary(self, result: dict[str, Any]) -> str:
        use = (
            "predict {} INPUT --out DIR"
            if result["kind"] == "translator"
            else "evaluate {} VERSION"
        )
        return f"Trained {result['model']}. Try: msod {use.format(result['model'])}"
