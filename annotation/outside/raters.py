"""A mask from elsewhere as one more rater's work, to be merged and reviewed like any other."""

from django.contrib.auth.hashers import make_password
from django.db.models import F, Q, QuerySet

from annotation import campaigns, merging, review, submissions
from annotation.models import Assignment, Campaign, Item
from datasets.models import Dataset, Mask, Sample
from msod_site.accounts.models import User
from msod_site.errors import UserError

CAMPAIGN = "Imported labels"
_LONGEST_NAME = 100


def members(dataset: Dataset) -> QuerySet[User]:
    belongs = Q(pk__in=dataset.memberships.values("user")) | Q(is_superuser=True)
    return User.objects.filter(belongs).order_by("username")


def named(dataset: Dataset, name: str) -> User:
    """The member of this name, or else an account that only holds the name and can't sign in."""
    name = " ".join(name.split())
    if not name or len(name) > _LONGEST_NAME or not name.isprintable():
        raise UserError(f"An annotator's name needs 1 to {_LONGEST_NAME} printable characters.")
    if member := members(dataset).filter(username__iexact=name).first():
        return member
    # Nobody can register a name with brackets, so this never is or blocks a real account.
    username = f"{name.removesuffix(' (imported)')} (imported)"
    locked = {"is_active": False, "password": make_password(None)}
    return User.objects.get_or_create(username=username, defaults=locked)[0]


def hand_in(mask: Mask, note: str, user: User | None) -> bool:
    """Add an unsaved mask as its author's answer. False if they have given it already.

    Call inside a transaction. It joins the campaign that has the sample, and takes no place from
    its people. Other samples wait for review in a campaign of their own.
    """
    sample, author = mask.sample, mask.author
    assert author is not None
    item = review.current_item(sample) or _new_item(sample, user)
    campaign, row = Campaign.lock(item.campaign_id), Item.objects.filter(pk=item.pk)
    turn = item.assignments.select_related("latest__mask").filter(user=author).first()
    if turn and turn.latest and turn.mask.sha256 == mask.sha256:
        return False
    if turn is None:
        if not row.filter(wanted__lt=campaigns.MOST_RATERS).update(
            wanted=F("wanted") + 1, taken=F("taken") + 1
        ):
            raise UserError(f"It has {campaigns.MOST_RATERS} raters already.")
        turn = item.assignments.create(
            campaign=campaign, sample=sample, user=author, status=Assignment.Status.SUBMITTED
        )
    elif turn.status != Assignment.Status.SUBMITTED or turn.mask.origin != Mask.Origin.IMPORTED:
        raise UserError(f"{author} has their own turn at it in {campaign}, which was kept.")
    submissions.record(turn, mask, note)
    merging.votes_changed(campaign, item.pk, submitted=True)
    return True


def _new_item(sample: Sample, user: User | None) -> Item:
    # It has no item of this sample, or `current_item` would have found it, unless that is gold.
    campaign = sample.dataset.campaigns.filter(name=CAMPAIGN, ended=False).exclude(
        items__sample=sample
    ).first() or sample.dataset.campaigns.create(
        name=CAMPAIGN,
        query=campaigns.UNLABELLED,
        raters=1,
        accept_from=None,
        all_annotators=False,
        created_by=user,
    )
    return campaign.items.create(sample=sample, batch=0, wanted=0, state=Item.State.REVIEW)
