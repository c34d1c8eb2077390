"""The log of who changed ground truth, versions and roles."""

from django.db.models import Q, QuerySet

from datasets.models import AuditEntry, Dataset
from msod_site.accounts.models import User

Topic = AuditEntry.Topic


def entry(
    dataset_id: int, user: User | None, topic: Topic, subject: object, change: str
) -> AuditEntry:
    """Unsaved, for writing many at once."""
    return AuditEntry(
        dataset_id=dataset_id,
        actor=user.username if user else "",
        topic=topic,
        subject=str(subject)[:300],
        change=change,
    )


def record(dataset_id: int, user: User | None, topic: Topic, subject: object, change: str) -> None:
    """Call inside the transaction that makes the change."""
    entry(dataset_id, user, topic, subject, change).save()


def entries(dataset: Dataset, topic: str = "", text: str = "") -> QuerySet[AuditEntry]:
    """Newest first. `text` is looked for in who made a change and in what it changed."""
    found = dataset.audit.filter(topic=topic) if topic else dataset.audit.all()
    if text := text.strip():
        found = found.filter(Q(actor__icontains=text) | Q(subject__icontains=text))
    return found.order_by("-pk")
