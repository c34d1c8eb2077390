"""Merging, the editor's requests and review, from 256 px to 24 MP, 2 to 20 raters and 300 bands."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from annotation import queue
from annotation.campaigns import create_campaign
from annotation.consensus import agreement
from annotation.consensus.methods import merge
from annotation.consensus.votes import count_votes
from annotation.editor import runs
from annotation.models import Assignment
from annotation.submissions import submit
from benchmarks.scale.costs import Case, Cost, of_call, of_command, of_request
from datasets.catalogue import create_dataset
from datasets.formats.images import encode_png
from datasets.models import Dataset, Role
from msod_site.accounts import tokens
from msod_site.accounts.models import User
from tests.factories import add_sample, person, run_queued_jobs, texture

Shape = tuple[int, int]
Costs = Iterator[tuple[str, Cost]]
SMALL, MEDIUM, LARGE = (256, 256), (1200, 2000), (4000, 6000)
CUBE = (400, 400)


def cases(scratch: Path) -> Iterator[Case]:
    list(_everything(scratch, "warm-up", SMALL))  # The first calls import libraries.
    for shape in (SMALL, MEDIUM, LARGE):
        for feature, cost in _everything(scratch, str(shape), shape):
            yield Case(feature, round(shape[0] * shape[1] / 1e6, 2), "MP", cost)
    for bands in (30, 300):
        cube = np.random.default_rng(0).integers(0, 99, (bands, *CUBE), np.uint16)
        cube += texture(0, *CUBE).transpose(2, 0, 1)[np.arange(bands) % 3]
        dataset = create_dataset(f"{bands} bands")
        add_sample(dataset, "cube", cube=cube)
        for feature, cost in _aids(_turns(dataset, 1)[0]):
            yield Case(f"{feature}, 0.16 MP cube", bands, "bands", cost)


def _everything(scratch: Path, name: str, shape: Shape) -> Costs:
    rgb = cv2.resize(texture(name), shape[::-1])
    rgb += np.random.default_rng(0).integers(0, 4, rgb.shape, np.uint8)
    dataset = create_dataset(name)
    add_sample(dataset, "pair", rgb=rgb)
    masks = [_drawn(shape, rater) for rater in range(20)]
    for raters in (2, 20):
        turns = _turns(dataset, raters)
        if raters == 2:
            yield from _aids(turns[0])
            yield from _saving(turns[0], masks[2])
        for turn, mask in zip(turns, masks, strict=False):
            submit(turn, mask)
        for feature, cost in (*_merging(scratch, masks[:raters]), *_reviewing(turns[0])):
            yield f"{feature}, {raters} raters", cost


def _drawn(shape: Shape, rater: int) -> np.ndarray:
    """A simulated rater's wavy outline of one object."""
    rng, angles = np.random.default_rng(rater), np.linspace(0, 2 * np.pi, 400)
    waves = sum(np.sin(turns * angles + rng.uniform(0, 7)) / turns for turns in range(2, 12))
    reach = 0.3 + 0.02 * np.asarray(waves)
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) * reach[:, None] + 0.5
    return cv2.fillPoly(np.zeros(shape, np.uint8), [(corners * shape[::-1]).astype(np.int32)], (1,))


def _turns(dataset: Dataset, raters: int) -> list[Assignment]:
    """Of a new campaign on the dataset's one sample."""
    dataset.samples.get().items.update(state="dropped")
    team = [person(f"{n} of {raters} in {dataset}", dataset, Role.ANNOTATOR) for n in range(raters)]
    campaign = create_campaign(dataset, query="", raters=raters, accept_from=0)
    return [queue.upcoming(campaign, user, 1)[0] for user in team]


def _client(user: User) -> Client:
    token = tokens.create_token(user, "benchmark")
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})
    client.force_login(user)
    return client


def _aids(turn: Assignment) -> Costs:
    ask = partial(of_request, _client(turn.user))
    page = reverse("annotation:edit", args=[turn.sample.dataset_id, turn.pk])
    yield "Open the editor", ask(page)
    yield "Wand, first click", ask(f"{page}wand?x=9&y=9")
    yield "Wand, later click", ask(f"{page}wand?x=99&y=99")
    yield "Superpixels", ask(f"{page}superpixels?count=600")
    yield "Full depth for levels", ask(f"{page}planes/rgb")


def _saving(turn: Assignment, mask: np.ndarray) -> Costs:
    post = partial(of_request, _client(turn.user), method="post")
    ids = [turn.sample.dataset_id, turn.pk]
    page, api = reverse("annotation:edit", args=ids), "/api/v1/datasets/{}/assignments/{}/"
    version = {"writer": "tab", "count": 1}
    write = {"runs": runs.encode(mask), "note": "", "aids": [], "seconds": 1, "base": version}
    as_json = {"data": json.dumps(write | version), "content_type": "application/json"}
    following = reverse("annotation:editor_queue", args=[ids[0], turn.campaign_id])
    yield "Save a draft", post(f"{page}draft", **as_json)
    yield "Next samples", post(following)
    yield "Submit", post(f"{page}submit", **as_json)
    for feature, path in [("Save a draft", "draft"), ("Submit", "submissions")]:
        upload = SimpleUploadedFile("mask.png", encode_png(mask[::-1] * 255))
        yield feature, post(api.format(*ids) + path, data={"mask": upload})


def _merging(scratch: Path, masks: list[np.ndarray]) -> Costs:
    paths = [scratch / f"{rater}.png" for rater in range(len(masks))]
    for path, mask in zip(paths, masks, strict=True):
        path.write_bytes(encode_png(mask * 255))
    out = scratch / "merged.png"
    yield "msod merge by STAPLE", of_command("merge", *paths, "--method", "staple", "--out", out)
    yield "Merge by STAPLE", of_call(lambda: merge(count_votes(masks), "staple").labels())
    yield "Boundary F", of_call(lambda: agreement.boundary_f(masks))
    yield "The merge job", of_call(run_queued_jobs, "job")


def _reviewing(turn: Assignment) -> Costs:
    dataset = turn.sample.dataset
    ask = partial(of_request, _client(person(f"reviewer of {turn.pk}", dataset, Role.REVIEWER)))
    page = reverse("annotation:review_sample", args=[dataset.pk, turn.sample_id])
    heat = reverse("annotation:heat_map", args=[dataset.pk, turn.item_id])
    yield "Review a sample, first time", ask(page)
    yield "Review a sample, again", ask(page)
    yield "Disagreement map", ask(f"{heat}?side=1280")
    yield "Quality", ask(reverse("annotation:quality", args=[dataset.pk, turn.campaign_id]))
