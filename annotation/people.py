"""Who labels in a campaign, and what they may not see meanwhile."""

from django.db.models import Exists, OuterRef, QuerySet

from annotation import bulk
from annotation.models import Assignment, Campaign, Item, Seat
from datasets.models import Blindfold, Dataset, Role
from msod_site.accounts.models import User
from msod_site.prepared import first, prepared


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


def seat_of(campaign: Campaign, user: User) -> Seat | None:
    return first(_seat(campaign.pk, user.pk))


@prepared
def _seat(campaign_id: int, user_id: int) -> QuerySet[Seat]:
    return Seat.objects.filter(campaign=campaign_id, user=user_id)


def takes_part(campaign: Campaign, role: Role | None, seat: Seat | None) -> bool:
    if role is None:
        return False
    return seat.active if seat else campaign.all_annotators and role == Role.ANNOTATOR


def open_to(role: Role) -> QuerySet[Item]:
    """Reviewers may have seen the masks of a gold or a reopened sample, so they get neither."""
    items = Item.objects.filter(state=Item.State.LABELLING)
    return items if role == Role.ANNOTATOR else items.filter(gold=False, reopened=False)


def turns_had(user_id: int) -> QuerySet[Assignment]:
    """Nobody gets a sample twice, unless it was released."""
    turns = Assignment.objects.filter(user=user_id, item__isnull=False)
    return turns.exclude(status=Assignment.Status.RELEASED)


def blindfold(seat: Seat, from_batch: int = 0) -> None:
    """Withhold from a reviewer every sample that they could still be given."""
    items = open_to(Role.REVIEWER)
    items = items.filter(campaign=seat.campaign, batch__gte=from_batch)
    samples = items.exclude(pk__in=turns_had(seat.user_id).values("item")).values_list("sample")
    template = Blindfold(user_id=seat.user_id, scope=seat.campaign_id)
    bulk.insert_like(template, ["sample_id"], sorted(samples))
    Seat.objects.filter(pk=seat.pk).update(blindfolded=True)


def lift(campaign_id: int, **which: int) -> None:
    """Take off a campaign's blindfolds, for a `user_id`, a `sample_id` or both."""
    bulk.delete_where(Blindfold, scope=campaign_id, **which)


def lift_all(campaign_id: int, sample_ids: list[int]) -> None:
    """These samples need no more raters, so only those who are still drawing them stay blind."""
    drawing = Assignment.objects.filter(
        user=OuterRef("user"), sample=OuterRef("sample"), status=Assignment.Status.OPEN
    )
    Blindfold.objects.filter(~Exists(drawing), scope=campaign_id, sample__in=sample_ids).delete()
