"""The log of who changed ground truth, versions and roles."""

from collections.abc import Iterable

from datasets.models import AuditEntry
from msod_site.accounts.models import User

Topic = AuditEntry.Topic


def record(dataset_id: int, user: User | None, topic: Topic, subject: object, change: str) -> None:
    """Call inside the transaction that makes the change."""
    record_many(dataset_id, user, topic, [(subject, change)])


def record_many(
    dataset_id: int, user: User | None, topic: Topic, changes: Iterable[tuple[object, str]]
) -> None:
    common = {"dataset_id": dataset_id, "actor": user.username if user else "", "topic": topic}
    AuditEntry.objects.bulk_create(
        AuditEntry(subject=str(subject), change=change, **common) for subject, change in changes
    )
