"""Who labels in a campaign, and what they may not see meanwhile."""

from django.db.models import Exists, OuterRef, QuerySet

from annotation.models import Assignment, Campaign, Item, Seat
from datasets.models import Blindfold, Dataset, Role
from msod_site.accounts.models import User


def teams(dataset: Dataset, campaigns: list[Campaign]) -> dict[int, set[int]]:
    """The ids of the people who label in each of a dataset's campaigns."""
    members = dataset.memberships.filter(user__is_active=True).values_list("user", "role")
    admins = User.objects.filter(is_superuser=True, is_active=True).values_list("pk", flat=True)
    roles = {pk: Role(role) for pk, role in members} | dict.fromkeys(admins, Role.ADMIN)
    found = Seat.objects.filter(campaign__in=campaigns)
    seats = {(seat.campaign_id, seat.user_id): seat for seat in found}
    return {
        one.pk: {pk for pk, role in roles.items() if takes_part(one, role, seats.get((one.pk, pk)))}
        for one in campaigns
    }


def raters_of(campaign: Campaign) -> QuerySet[User]:
    team = teams(campaign.dataset, [campaign])[campaign.pk]
    return User.objects.filter(pk__in=team).order_by("username")


def takes_part(campaign: Campaign, role: Role | None, seat: Seat | None) -> bool:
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


def lift_all(item: Item) -> None:
    """The sample needs no more raters, so only those who are still drawing it stay blind."""
    drawing = item.assignments.filter(status=Assignment.Status.OPEN).values("user")
    withheld = Blindfold.objects.filter(scope=item.campaign_id, sample=item.sample_id)
    withheld.exclude(user__in=drawing).delete()
