"""What a freeze is asked for, and how that fits with the versions before it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from fractions import Fraction
from typing import Any, Self

from django.db.models import Exists, OuterRef

from datasets import tags
from datasets.formats.split_lists import SUBSETS
from datasets.models import Dataset, Entry, Version
from datasets.versions.split import fold_subsets, parse_ratio
from msod_site.errors import UserError

DEFAULT_RATIO = "5:1:4"
LARGEST_SEED = 2**63 - 1
MOST_FOLDS = 20
GROUP_FACETS = ("site", "capture site", "group")
"""A facet with one of these names keeps its samples together without being asked."""


@dataclass(frozen=True)
class Choices:
    """What a person asks of a freeze. A split's setting that is None stays as it last was."""

    ratio: str | None = None
    seed: int | None = None
    folds: int | None = None
    stratify: list[str] | None = None
    group_by: list[str] | None = None
    group_duplicates: bool | None = None
    query: str = ""
    """A `SampleFilter`'s."""
    members: dict[str, str] | None = None
    """Each sample's subset by name, in place of a filter. A ratio then guides later versions."""
    unlabelled: bool | None = None
    """Whether samples with no ground truth or fixations join. By default, if all are so."""
    resplit: bool = False


@dataclass(frozen=True)
class SplitRule:
    """How a version was split. The versions from number `since` on share one placing of samples."""

    ratio: str = DEFAULT_RATIO
    seed: int = 0
    folds: int = 0
    stratify: list[str] = field(default_factory=list)
    group_by: list[str] = field(default_factory=list)
    group_duplicates: bool = True
    query: str = ""
    listed: bool = False
    """Its members were given."""
    from_lists: bool = False
    """Its members, or those of a version that it grew from, were given, so leaks are theirs."""
    since: int = 1

    @classmethod
    def of(cls, version: Version) -> Self:
        return cls(version.ratio, version.seed, **version.split)

    def subsets(self, fold: int) -> Sequence[str]:
        """What each part is in the version of this fold, or of none."""
        return fold_subsets(self.folds, fold) if fold else SUBSETS

    def stored(self) -> dict[str, Any]:
        """As a `Version`'s fields."""
        split = asdict(self)
        return {"ratio": split.pop("ratio"), "seed": split.pop("seed"), "split": split}

    @property
    def shares(self) -> list[Fraction]:
        return [Fraction(1, self.folds)] * self.folds if self.folds else parse_ratio(self.ratio)

    @property
    def part_names(self) -> list[str]:
        return [f"fold {number + 1}" for number in range(self.folds)] or list(SUBSETS)

    @property
    def together(self) -> list[str]:
        return ["near-duplicates"] * self.group_duplicates + self.group_by

    def __str__(self) -> str:
        if self.listed:
            return f"by given lists ({self.ratio})"
        return f"{f'in {self.folds} folds' if self.folds else self.ratio} with seed {self.seed}"


def latest_version(dataset: Dataset) -> Version | None:
    return dataset.versions.defer("leaks").order_by("number").last()


def standing_rule(dataset: Dataset, previous: Version | None) -> SplitRule:
    """What a freeze with no choices does."""
    known = tags.vocabulary(dataset)
    rule = SplitRule.of(previous) if previous else SplitRule(stratify=["situation"])
    # Once a frozen sample has a site, its version has settled whether sites are kept together.
    frozen = dataset.samples.filter(Exists(Entry.objects.filter(sample=OuterRef("pk"))))
    fresh = [f for f in site_facets(dataset) if not frozen.filter(tagset__in=tags.sets_with(f))[:1]]
    return replace(
        rule,
        stratify=[facet for facet in rule.stratify if facet in known],
        group_by=[facet for facet in dict.fromkeys(rule.group_by + fresh) if facet in known],
    )


def site_facets(dataset: Dataset) -> list[str]:
    known = tags.vocabulary(dataset)
    return [facet for facet in GROUP_FACETS if len(known.get(facet, [])) > 1]


def carried_rule(header: dict[str, Any]) -> SplitRule:
    """The rule in an export's manifest, if it is one that a freeze could have had."""
    rule, usual = SplitRule(header["ratio"], header["seed"], **header["split"]), SplitRule()
    _check(Choices(rule.ratio, rule.seed))
    _check(Choices(folds=rule.folds or None))
    if (
        any(type(value) is not type(getattr(usual, key)) for key, value in vars(rule).items())
        or any(facet != tags.clean(facet) for facet in rule.stratify + rule.group_by)
        or header["fold"] not in (range(1, rule.folds + 1) if rule.folds else [0])
    ):
        raise UserError("It describes a split that MSOD does not make.")
    return rule


def resolve(dataset: Dataset, previous: Version | None, choices: Choices) -> SplitRule:
    """Check the choices, and fill in what they leave open."""
    _check(choices)
    standing = standing_rule(dataset, previous)
    asked = {one.name: getattr(choices, one.name, None) for one in fields(SplitRule)}
    asked |= {key: _facets(dataset, asked[key]) for key in ("stratify", "group_by")}
    if choices.members is not None:
        ratio = choices.ratio or _ratio_of(list(choices.members.values()))
        asked |= {"ratio": ratio, "folds": 0, "from_lists": True}
    elif choices.folds:
        asked["ratio"] = _ratio_of(fold_subsets(choices.folds, 1))
    elif choices.ratio is not None:
        asked |= {"ratio": "".join(choices.ratio.split()).replace("/", ":"), "folds": 0}
    listed = choices.members is not None
    rule = replace(standing, **{key: value for key, value in asked.items() if value is not None})
    rule = replace(rule, listed=listed)
    if previous is None:
        return rule
    if choices.resplit:
        return replace(rule, since=previous.number + 1, from_lists=listed)
    same = listed or (rule.shares, rule.seed) == (standing.shares, standing.seed)
    if not same or rule.folds != standing.folds:
        raise UserError(
            f"{previous} was split {standing}, and a new version keeps its samples in their "
            f"subsets. To split {rule} instead, choose to re-split (--resplit): samples will "
            "then move, so earlier models may have trained on the new test set."
        )
    return rule


def _check(choices: Choices) -> None:
    if choices.ratio is not None:
        parse_ratio(choices.ratio)
    if not 0 <= (choices.seed or 0) <= LARGEST_SEED:
        raise UserError(f"The seed must be from 0 to {LARGEST_SEED}.")
    if choices.folds is not None and not 2 <= choices.folds <= MOST_FOLDS:
        raise UserError(f"The number of folds must be from 2 to {MOST_FOLDS}.")
    if choices.folds and (choices.ratio is not None or choices.members is not None):
        raise UserError("Folds have their own shares, so give no ratio or lists with them.")
    if choices.members is None:
        return
    if choices.query:
        raise UserError("Lists choose the samples themselves, so clear the filter.")
    if not choices.members:
        raise UserError("The lists name no sample.")
    if wrong := set(choices.members.values()) - set(SUBSETS):
        raise UserError(f'"{wrong.pop()}" is not a subset. Use train, val or test.')


def _facets(dataset: Dataset, asked: list[str] | None) -> list[str] | None:
    if asked is None:
        return None
    known, facets = tags.vocabulary(dataset), sorted(set(map(tags.clean, asked)))
    if wrong := [facet for facet in facets if facet not in known]:
        raise UserError(f'{dataset} has no facet "{wrong[0]}". It has: {", ".join(known)}.')
    return facets


def _ratio_of(subsets: list[str]) -> str:
    return ":".join(str(subsets.count(subset)) for subset in SUBSETS)
