from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.outside.importing import Choice, import_path
from datasets.catalogue import find_dataset
from msod_site.commands import SiteCommand
from msod_site.jobs import foreground


class Command(SiteCommand):
    help = "Import labels from COCO, labelme, Label Studio, CVAT or VOC onto a dataset's samples."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a label file, or a folder or archive of them")
        parser.add_argument("--dataset", required=True)
        parser.add_argument(
            "--class",
            action="append",
            dest="classes",
            metavar="NAME",
            help="a salient class; repeat it (default: all but backgrounds, stuff and boxes)",
        )
        parser.add_argument("--annotator", default="", help="import as this person's work")
        parser.add_argument("--set", default="", help="which labels, if there are several kinds")
        parser.add_argument("--replace", action="store_true", help="replace ground truth")
        parser.add_argument(
            "--empty", action="store_true", help="an image without the classes has nothing salient"
        )

    def run(self, **options: Any) -> dict[str, Any]:
        choice = Choice(**{name: options[name] for name in Choice.__dataclass_fields__})
        result = foreground.run(
            import_path(find_dataset(options["dataset"]), options["path"], choice)
        )
        return {key: value for key, value in result.items() if key != "url"}

    def summary(self, result: dict[str, Any]) -> str:
        lines = [f"Salient: {', '.join(result['classes'])}"]
        lines.append(f"{result['added']:,} added, {result['unchanged']:,} already here")
        if result["kept"]:
            lines.append(f"{result['kept']:,} kept their ground truth; see --replace")
        if result["empty"]:
            lines.append(f"{result['empty']:,} have none of the classes; see --empty")
        lines += [f"Left out {each['path']}: {each['reason']}" for each in result["problems"]]
        if more := result["problem_count"] - len(result["problems"]):
            lines.append(f"Left out {more:,} more")
        return "\n".join(lines)
