"""A simulated study of one scene with two objects."""

from annotation import review
from datasets.models import Sample
from tests.factories import box

FIRST, SECOND = box(top=4, left=4, size=16), box(top=24, left=40, size=16)
TWO_OBJECTS = FIRST + 2 * SECOND
LOOKS = [
    ("participant-x", "scene.png", 10.25, 11.75, 500),
    ("participant-x", "scene.png", 45, 30, 200),
    ("participant-y", "scene.png", 12, 12, 300),
]
"""The first object has 80% of the time."""


def fresh(sample):
    return Sample.objects.get(pk=sample.pk)


def gaze_turn(sample):
    return review.current_item(sample, gaze=True).handed_in().get(from_gaze=True)
