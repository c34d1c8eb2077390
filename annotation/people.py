"""Who labels in a campaign, and what they may not see meanwhile."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.models import Assignment, Campaign, Item, Seat
from datasets.models import Blindfold, Role
from msod_site.accounts.models import User


def raters_of(campaign: Campaign) -> QuerySet[User]:
    members = campaign.dataset.memberships
    in_dataset = Q(pk__in=members.values("user")) | Q(is_superuser=True)
    seated = in_dataset & Q(pk__in=campaign.seats.filter(active=True).values("user"))
    if campaign.all_annotators:
        annotators = members.filter(role=Role.ANNOTATOR, user__is_superuser=False)
        seated |= Q(
            pk__in=annotators.exclude(user__in=campaign.seats.values("user")).values("user")
        )
    return User.objects.filter(seated, is_active=True).order_by("username")


def takes_part(campaign: Campaign, role: Role | None, seat: Seat | None) -> bool:
    """As `raters_of`, for one person."""
    if role is None:
        return False
    return seat.active if seat else campaign.all_annotators and role == Role.ANNOTATOR


def blindfold(seat: Seat, from_batch: int = 0) -> None:
    """Withhold from a reviewer every sample that they could still be given.

    The queue gives a reviewer only samples that are withheld from them, so one that they have
    since been shown never comes their way.
    """
    had = Assignment.objects.filter(item=OuterRef("pk"), user=seat.user_id)
    items = seat.campaign.items.filter(
        state=Item.State.LABELLING, gold=False, reviewed=False, batch__gte=from_batch
    )
    samples = items.exclude(Exists(had.exclude(status=Assignment.Status.RELEASED)))
    Blindfold.objects.bulk_create(
        (
            Blindfold(user_id=seat.user_id, sample_id=sample, scope=seat.campaign_id)
            for sample in samples.values_list("sample", flat=True)
        ),
        ignore_conflicts=True,
    )
    Seat.objects.filter(pk=seat.pk).update(blindfolded=True)


def lift(campaign_id: int, **which: object) -> None:
    """Take off a campaign's blindfolds, for a `user`, a `sample` or both."""
    Blindfold.objects.filter(scope=campaign_id, **which).delete()
