from collections.abc import Iterable

from django import template
from django.db.models import QuerySet

from modeling.evaluating.leaderboard import results_table, with_methods
from modeling.evaluating.tables import Table
from modeling.models import Evaluation

register = template.Library()


@register.filter
def as_results(evaluations: Iterable[Evaluation]) -> Table:
    if isinstance(evaluations, QuerySet):
        evaluations = with_methods(evaluations).defer("by_tag")
    return results_table(list(evaluations))
