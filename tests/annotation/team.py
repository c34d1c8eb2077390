"""Working through a campaign."""

from annotation import queue
from annotation.submissions import submit


def label_next(campaign, user, labels, **details):
    """Submit for the person's next sample, and return the assignment; None if they have none.

    `labels` is an array, or a function of the sample.
    """
    for assignment in queue.upcoming(campaign, user, 1):
        submit(assignment, labels(assignment.sample) if callable(labels) else labels, **details)
        return assignment
    return None


def label_all(campaign, user, labels, **details):
    return list(iter(lambda: label_next(campaign, user, labels, **details), None))
