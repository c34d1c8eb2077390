"""Trained models: their weights, and what can be done with them."""

from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import File, Query, UploadedFile

from datasets.access import MemberRequest
from datasets.api.base import ADMIN, Job, dataset_area
from modeling import uploads
from modeling.api import inputs
from modeling.api.runs import Model, Run
from modeling.catalogue import usable_models
from modeling.models import TrainedModel
from modeling.proposals import start_proposing
from modeling.pseudo import start_pseudo
from modeling.views import weights
from msod_site.api.routing import BINARY, PNG, relay
from msod_site.api.schemas import Id, In, Out, Page, Paging

area = dataset_area("Models")
_ONE = "/models/{id:model_id}"


class ProposalRequest(In):
    model_id: Id


class PseudoRequest(In):
    version: inputs.VersionName
    """Of RGB images."""


class PseudoDataset(Out):
    dataset_id: int
    """The new dataset, in which the job is found."""
    job: Job


def _model(request: MemberRequest, model_id: int) -> TrainedModel:
    own = usable_models(request.user).filter(run__job__datasets=request.dataset)
    return get_object_or_404(own, pk=model_id)


@area.route("GET /models", ADMIN, Page[Model])
def list_models(request: MemberRequest, paging: Query[Paging], everywhere: bool = False) -> Any:
    """Newest first. `everywhere` adds those of your other datasets, which can be used here too."""
    usable = usable_models(request.user)
    here = usable.filter(run__job__datasets=request.dataset)
    return paging.of(request, usable if everywhere else here)


@area.route("POST /models", ADMIN, Run, 202)
def upload_model(request: MemberRequest, file: File[UploadedFile]) -> Any:
    """A .safetensors file from any MSOD installation. The run has the model once it is checked."""
    upload: Any = (file.name or "", file)
    return uploads.start_upload(request.dataset, upload, request.user)


@area.route(f"GET {_ONE}/weights", ADMIN, BINARY)
def download_weights(request: MemberRequest, model_id: int) -> Any:
    """A .safetensors file, for `msod predict` or another installation."""
    return weights.download(request, request.dataset.pk, run_id=_model(request, model_id).run_id)


@area.route(f"POST {_ONE}/predictions", ADMIN, Job, 202)
def try_model(request: MemberRequest, model_id: int, files: File[list[UploadedFile]]) -> Any:
    """On a few images, pairs or cubes, which join no dataset. The result lists the `scenes`."""
    named: Any = [(file.name or "", file) for file in files]
    return uploads.start_trying(_model(request, model_id), request.dataset, named, request.user)


@area.route("GET /predictions/{id:job_id}/{id:index}/{slug:view}", ADMIN, PNG)
def get_tried_picture(request: MemberRequest, view: Literal["map", "rgb", "nir"]) -> Any:
    """Of one of the scenes of `try_model`, counted from 0."""
    return relay(request, weights.tried_picture)


@area.route(f"POST {_ONE}/pseudo-nir", ADMIN, PseudoDataset, 202)
def make_pseudo_nir(request: MemberRequest, model_id: int, body: PseudoRequest) -> Any:
    """Copy a version into a new dataset, in which this translator has made each NIR view."""
    model = _model(request, model_id)
    return start_pseudo(inputs.version_named(request, body.version), model, request.user)


@area.route("POST /proposals", ADMIN, Job, 202)
def propose_masks(request: MemberRequest, body: ProposalRequest) -> Any:
    """For annotators to start from, where their campaign allows it."""
    return start_proposing(inputs.model_of(request, body.model_id), request.dataset, request.user)
