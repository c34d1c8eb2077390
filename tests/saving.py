"""Simulated annotators who save over HTTP as the editor does, and note what was acknowledged."""

import json
import threading
import time
from contextlib import contextmanager
from functools import cache
from http.client import HTTPConnection, HTTPException
from itertools import count

import numpy as np
from django.conf import settings
from django.test import Client
from django.urls import reverse

from annotation.campaigns import create_campaign
from annotation.editor import runs
from annotation.models import Draft, Submission
from datasets.catalogue import create_dataset
from datasets.models import Role, Sample
from tests.factories import add_sample, person, texture

CSRF = "0" * 32


def crowd(name, people, samples, *, shape=(48, 64), raters=1, drafts=2):
    """A new dataset's annotators. Each saves so many drafts of a sample before submitting it."""
    dataset = create_dataset(name)
    first = add_sample(dataset, "0", rgb=texture(0, *shape))
    shared = ("dataset_id", "kind", "height", "width", "tagset_id", "current_id")
    fields = {field: getattr(first, field) for field in shared}
    Sample.objects.bulk_create(Sample(name=n, key=n, **fields) for n in range(1, samples))
    users = [person(f"annotator {n} of {name}", dataset, Role.ANNOTATOR) for n in range(people)]
    campaign = create_campaign(dataset, raters=raters)
    return [Saver(campaign, user, shape, drafts) for user in users]


@cache
def _ellipse(shape):
    rows, columns = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    return runs.encode((np.hypot(rows, columns) < 0.7).astype(np.uint8))


class Saver:
    def __init__(self, campaign, user, shape, drafts):
        client = Client()
        client.force_login(user)
        session = client.cookies[settings.SESSION_COOKIE_NAME]
        self.headers = {
            "Cookie": f"{session.key}={session.value}; {settings.CSRF_COOKIE_NAME}={CSRF}",
            "X-CSRFToken": CSRF,
            "Accept": "application/json",
            "Content-Type": "application/json",
        }
        self.queue = reverse("annotation:editor_queue", args=[campaign.dataset_id, campaign.pk])
        self.user, self.shape, self.drafts, self.numbers = user, shape, drafts, count(1)
        self.acknowledged, self.seconds, self.errors = [], [], []

    def mask(self, number):
        """An ellipse, and a line in the top rows that is this person's and this save's own."""
        _, background, *rest = _ellipse(self.shape)
        gap, line = 1 + number % (background // 2), 1 + self.user.pk % (background // 4)
        return [0, gap, 1, line, 0, background - gap - line, *rest]

    def work(self, port, stop):
        """Go on through any error, as a person would."""
        while not stop.is_set():
            connection = HTTPConnection("127.0.0.1", int(port), timeout=90)
            try:
                while not stop.is_set() and (tasks := self.post(connection, self.queue)["tasks"]):
                    for task in tasks:
                        self._label(connection, task, stop)
                return
            except (OSError, HTTPException) as error:
                self.errors.append(error)
                stop.wait(0.2)
            finally:
                connection.close()

    def post(self, connection, url, content=None):
        connection.request("POST", url, json.dumps(content or {}).encode(), self.headers)
        response = connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise HTTPException(f"{response.status} {answer[:200]}")
        return json.loads(answer)

    def _label(self, connection, task, stop):
        for turn in range(self.drafts + 1):
            if stop.is_set():
                return
            action, number = "draft" if turn < self.drafts else "submit", next(self.numbers)
            version = {"writer": "tab", "count": number}
            write = {"runs": self.mask(number), "note": str(number), "aids": [], "seconds": 1}
            started = time.perf_counter()
            self.post(connection, task["url"] + action, write | version | {"base": version})
            self.seconds.append(time.perf_counter() - started)
            self.acknowledged.append((action, task["id"], number))

    def lost(self):
        """The acknowledged saves that can't be read back. A later draft supersedes an earlier."""
        drafts = {
            row.assignment_id: row for row in Draft.objects.filter(assignment__user=self.user)
        }
        handed_in = Submission.objects.filter(assignment__user=self.user).select_related("mask")
        masks = {(row.assignment_id, int(row.note)): row.mask for row in handed_in}

        def is_kept(action, assignment_id, number):
            if action == "submit":
                mask = masks.get((assignment_id, number))
                return mask and runs.encode(mask.labels()) == self.mask(number)
            draft = drafts.get(assignment_id)
            return draft and draft.count >= number and draft.runs == self.mask(draft.count)

        return [save for save in self.acknowledged if not is_kept(*save)]


@contextmanager
def saving(savers, port):
    """They save flat out while the block runs."""
    stop = threading.Event()
    threads = [threading.Thread(target=saver.work, args=(port, stop)) for saver in savers]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()


def saves(savers):
    return sum(len(saver.acknowledged) for saver in savers)
