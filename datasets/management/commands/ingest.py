from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from datasets import cameras, tags
from datasets.catalogue import create_dataset
from datasets.formats.discovery import BAND_FILES
from datasets.formats.refusals import naming
from datasets.formats.roles import ROLES
from datasets.formats.tag_tables import read_tag_table
from datasets.importing import batches
from datasets.importing.rule import EVERY_CUBE, INVERTED_MASKS, CubeChoice, Rule
from datasets.models import Dataset
from datasets.names import fold
from msod_site.commands import SiteCommand
from msod_site.errors import UserError
from msod_site.jobs import foreground


class Command(SiteCommand):
    help = "Import a folder, archive or file of images, pairs or cubes, or an archive export."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("path", type=Path, help="a folder, a zip or tar archive, or one file")
        add("--dataset", required=True, metavar="NAME", help="made if it does not exist")
        add("--synthetic", action="store_true", help="mark the dataset's pictures as generated")
        add("--tags", type=Path, metavar="FILE", help="a CSV or xlsx table of tags")
        add("--tag", action="append", default=[], metavar="FACET=VALUE", help="for every sample")
        add("--prefix-facet", default="", metavar="FACET", help="takes each name's first word")
        add("--folder-facet", default="", metavar="FACET", help="takes each file's folder")
        add(
            "--role",
            action="append",
            default=[],
            metavar="WORD=ROLE",
            help=f"for a folder's name or a file name's ending: {', '.join(ROLES)}",
        )
        add("--keep-unpaired", action="store_true", help="take RGB images that lack their NIR")
        add("--replace-namesakes", action="store_true", help="a same-named sample gets the file")
        add("--inverted-masks", choices=INVERTED_MASKS, default="hold", help="hold leaves them out")
        add("--resize-masks", action="store_true", help="fit masks of another size to the image")
        add("--band-files", choices=BAND_FILES, default="auto", help="how to group numbered images")
        add("--profile", help="a camera profile for the cubes")
        add("--wavelengths", metavar="NM", help='"450,550,?,850" or first:last:step')
        add("--rgb-bands", metavar="R,G,B", help="counted from 1")
        add("--band-axis", type=int, choices=[0, 1, 2], help="of an array that leaves it open")
        add("--variable", help="the array to take from a .mat or .npz file")

    def run(self, **options: Any) -> dict[str, Any]:
        rule = _rule(options)
        if not options["path"].exists():
            raise UserError(f"{options['path']}: There is no such file or folder.")
        known = Dataset.objects.filter(key=fold(options["dataset"].strip())).first()
        if known and options["synthetic"] and not known.synthetic:
            raise UserError(f"{known} is not synthetic. Import generated pictures into a new one.")
        dataset = known or create_dataset(options["dataset"], synthetic=options["synthetic"])
        job = batches.ingest(dataset, options["path"], rule, foreground=True)
        try:
            return foreground.run(job)
        except UserError:
            # An import that took nothing leaves nothing behind.
            for batch in dataset.imports.filter(job=job, changes=None):
                batches.discard(batch)
            if not known and not dataset.imports.exists():
                dataset.delete()
            raise

    def summary(self, result: dict[str, Any]) -> str:
        lines = [
            f"{one['path']}: {one['reason']}" for one in result["notices"] + result["problems"]
        ]
        lines.append(
            "{dataset}: {added:,} added, {updated:,} updated, {unchanged:,} unchanged; "
            "{with_ground_truth:,} with ground truth.".format(**result)
        )
        if "version" in result:
            lines.append(f"It is an archive export, now {result['version']}: {result['hash']}")
        if result["problems"]:
            count = len(result["problems"])
            lines.append(f"Problems, listed above: {count:,}. `--help` shows what you can choose.")
        if result["misaligned"]:
            lines.append(f"Misaligned: {result['misaligned']:,}. Align them in the site.")
        return "\n".join(lines)


def _rule(options: dict[str, Any]) -> Rule:
    words = _pairs("--role", options["role"])
    if wrong := set(words.values()) - set(ROLES):
        raise UserError(f'--role: "{wrong.pop()}" is not one of {", ".join(ROLES)}.')
    if options["tags"]:
        with naming(str(options["tags"])):
            read_tag_table(options["tags"])
    cube = CubeChoice(settings=cameras.parse_settings(options))
    if options["profile"]:
        cube["profile"] = cameras.find_profile(options["profile"]).name
    if options["band_axis"] is not None:
        cube["band_axis"] = options["band_axis"]
    if options["variable"]:
        cube["variable"] = options["variable"]
    switches = (
        "keep_unpaired",
        "replace_namesakes",
        "inverted_masks",
        "resize_masks",
        "band_files",
    )
    return Rule(
        words=words,
        prefix_facet=options["prefix_facet"] and tags.clean(options["prefix_facet"]),
        folder_facet=options["folder_facet"] and tags.clean(options["folder_facet"]),
        table=str(options["tags"].resolve()) if options["tags"] else "",
        tags={tags.clean(k): tags.clean(v) for k, v in _pairs("--tag", options["tag"]).items()},
        cubes={EVERY_CUBE: cube},
        **{name: options[name] for name in switches},
    )


def _pairs(option: str, given: list[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    for text, (key, _, value) in zip(given, pairs, strict=True):
        if not key or not value:
            raise UserError(f'{option} takes two words with "=" between them, not "{text}".')
    return {key: value for key, _, value in pairs}
