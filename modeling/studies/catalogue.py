"""Finding studies, and their reports."""

from dataclasses import replace

from django.db.models import QuerySet

from datasets.access import datasets_of
from datasets.models import Dataset, Role
from modeling.models import Study
from modeling.studies import martinez, song
from modeling.studies.report import Report, Results
from msod_site.accounts.models import User
from msod_site.jobs.models import Status

_UNFINISHED = "The study had not finished, so rows are missing."


def studies_for(user: User, dataset: Dataset) -> QuerySet[Study]:
    """Newest first. Seeing one needs the reviewer role in its source and its target."""
    barred = Dataset.objects.exclude(pk__in=datasets_of(user, Role.REVIEWER))
    studies = Study.objects.filter(job__datasets=dataset).exclude(job__datasets__in=barred)
    return studies.select_related("job", "version__dataset", "source__dataset").order_by("-pk")


def report_of(results: Results) -> Report:
    report = (song if results.study.paper == Study.Paper.SONG else martinez).report(results)
    if results.study.job.status != Status.DONE:
        for stem, table in report.tables.items():
            report.tables[stem] = replace(table, notes=[*table.notes, _UNFINISHED])
    return report
