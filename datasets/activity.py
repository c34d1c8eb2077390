"""Jobs that belong to datasets."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse

from datasets.access import datasets_of, withheld_from
from datasets.models import Dataset, Entry, Role, Version
from msod_site.accounts.models import User
from msod_site.jobs import lifecycle
from msod_site.jobs.models import Job, Picture, Status


@transaction.atomic
def start_job(
    datasets: Sequence[Dataset], function: str, title: str, params: dict[str, Any], **options: Any
) -> Job:
    """`lifecycle.create`, for a job that reads these datasets and shows in each of them."""
    job = lifecycle.create(function, title, params, **options)
    job.datasets.add(*datasets)
    return job


def jobs_for(dataset: Dataset, user: User, at_least: Role = Role.REVIEWER) -> QuerySet[Job]:
    """A job can show pictures from every dataset it reads, so it needs the role in them all."""
    barred = Dataset.objects.exclude(pk__in=datasets_of(user, at_least))
    return dataset.jobs.exclude(pk__in=Job.objects.filter(datasets__in=barred))


def pictures_for(user: User) -> QuerySet[Picture]:
    """A job's pictures can show any frozen mask of its datasets, so none may be withheld."""
    withheld = withheld_from(user).filter(pk=OuterRef("sample"))
    frozen = Entry.objects.filter(Exists(withheld), ground_truth__isnull=False)
    barred = Version.objects.filter(Exists(frozen.filter(version=OuterRef("pk"))))
    return Picture.objects.exclude(Exists(barred.filter(dataset__jobs=OuterRef("job"))))


def listed_jobs(dataset: Dataset, user: User) -> QuerySet[Job]:
    worth_listing = Q(routine=False) | Q(status=Status.FAILED)
    return (
        jobs_for(dataset, user).filter(worth_listing).select_related("created_by").order_by("-pk")
    )


def follow_url(dataset: Dataset, job: Job) -> str:
    """A page that shows the job's progress, then goes on to the `url` in its result."""
    return reverse("datasets:job", args=[dataset.pk, job.pk]) + "?follow"
