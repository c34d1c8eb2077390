from dataclasses import dataclass

import pytest
from django.urls import reverse
from playwright.sync_api import Page

from annotation import queue
from annotation.campaigns import create_campaign
from annotation.editor import runs
from annotation.models import Assignment, Draft
from tests.annotation.editor import driving
from tests.factories import add_sample


@dataclass
class Desk:
    """A person's browser, with the editor open."""

    page: Page
    assignment: Assignment

    def stored(self):
        """The pixels that the server has, once the page says that it is saved."""
        driving.wait_until_saved(self.page)
        sample = self.assignment.sample
        draft = Draft.objects.get(assignment=self.assignment)
        return runs.decode(draft.runs, sample.height, sample.width)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)


@pytest.fixture
def assign(dataset, annotator):
    """Starts a campaign on the dataset's samples, or on one new one, and returns the first turn."""

    def assigned(**settings):
        if not dataset.samples.exists():
            add_sample(dataset, "scene")
        campaign = create_campaign(dataset, **{"raters": 2} | settings)
        return queue.upcoming(campaign, annotator, 1)[0]

    return assigned


@pytest.fixture
def sit_down(page_of, assign):
    def opened(assignment=None, **options):
        assignment = assignment or assign()
        page = page_of(assignment.user, **options)
        page.goto(reverse("annotation:edit", args=[assignment.sample.dataset_id, assignment.pk]))
        driving.wait_until_editable(page)
        return Desk(page, assignment)

    return opened
