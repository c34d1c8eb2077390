"""Fitting the detectors that have learned parts."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from modeling.detectors import stored
from modeling.detectors.catalogue import info_of
from modeling.training.examples import Example, labelled
from msod_site.errors import UserError
from msod_site.reporting import Reporter

MOST_SAMPLES = 1000  # for LRK and LDS, whose few parameters gain nothing from more


def fit_detector(
    name: str, examples: Sequence[Example], out: Path, reporter: Reporter | None = None
) -> dict[str, Any]:
    """Fit LRK or LDS, or train DCL with its default settings, and write the file `out`.

    Returns JSON values: the `name`, the number of `samples` used, the `forms` that the file serves
    and its `settings`. The same examples give the same file.
    """
    info, reporter = info_of(name), reporter or Reporter()
    if not info.fittable:
        raise UserError(f"{info.label} has no learned parts, so there is nothing to fit.")
    usable = labelled(examples)
    if not usable:
        raise UserError(f"The training subset has no {'ground truth' if examples else 'samples'}.")
    if not info.needs_fitting and len(usable) > MOST_SAMPLES:
        usable = [usable[index * len(usable) // MOST_SAMPLES] for index in range(MOST_SAMPLES)]
    reporter.log(f"Fitting {info.label} on {len(usable):,} of {len(examples):,} samples.")
    settings, arrays = import_module(f"modeling.detectors.{name}_fitting").fit(usable, reporter)
    stored.save(out, name, settings, arrays)
    forms = settings.get("forms", list(info.forms))
    return {"name": name, "samples": len(usable), "forms": forms, "settings": settings}
