"""Setting samples aside, and changing how their files are read."""

from django.db import transaction
from django.db.models import QuerySet

from datasets.imaging.spec import SceneSpec
from datasets.models import Revision, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError


def set_archived(samples: QuerySet[Sample], archived: bool) -> int:
    """An archived sample keeps all its history, but is not labelled or frozen again."""
    return samples.update(archived=archived)


@transaction.atomic
def revise(
    base: Revision,
    spec: SceneSpec,
    reason: str,
    user: User | None,
    *,
    originals: list[dict[str, object]] | None = None,
) -> Revision:
    """Make a changed copy of `base` the sample's current revision.

    The grid stays as it is, so no mask moves, and versions keep the revision that they froze.
    """
    if spec == base.spec:
        return base
    revision = Revision.objects.create(
        sample_id=base.sample_id,
        spec=spec,
        originals=base.originals if originals is None else originals,
        fingerprints=base.fingerprints,
        reason=reason,
        created_by=user,
    )
    if not Sample.objects.filter(pk=base.sample_id, current=base).update(current=revision):
        raise UserError(f"{base.sample} was changed by someone else just now. Try again.")
    return revision
