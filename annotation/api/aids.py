"""The editor's aids, in the compact forms that its page reads."""

from typing import Annotated, Any, Literal

from pydantic import Field

from annotation.editor import embedding, pixels, segmenting
from datasets.access import MemberRequest
from datasets.api.base import ADMIN, ANNOTATOR, Job, dataset_area
from msod_site.api.routing import BINARY, relay
from msod_site.api.schemas import Count, In, Out

area = dataset_area("Labelling aids")
_ONE = "/assignments/{id:assignment_id}"


class Readiness(Out):
    state: Literal["ready", "waiting", "no-weights"]
    message: str = ""


class Corner(In):
    x: float
    y: float


class Click(Corner):
    inside: bool


class Prompt(In):
    clicks: list[Click]
    box: tuple[Corner, Corner] | None = None


class Segment(Out):
    runs: list[int] | None
    """Label, length, label, length… over the rows. Null until the image is embedded."""


@area.route(f"GET {_ONE}/planes/{{slug:view}}", ANNOTATOR, BINARY)
def get_planes(request: MemberRequest) -> Any:
    """Little-endian uint16: the usual black and white, then the view at its full depth."""
    return relay(request, pixels.planes)


@area.route(f"GET {_ONE}/wand", ANNOTATOR, BINARY)
def get_wand(request: MemberRequest, x: Count, y: Count) -> Any:
    """A byte a pixel: the tolerance at which it counts as the same as the pixel at x, y."""
    return relay(request, pixels.wand, x=x, y=y)


@area.route(f"GET {_ONE}/superpixels", ANNOTATOR, BINARY)
def get_superpixels(request: MemberRequest, count: Annotated[int, Field(ge=50, le=5000)]) -> Any:
    """Gzipped little-endian uint16: each pixel's cell, then cell, cell, tolerance by border."""
    return relay(request, pixels.superpixels, count=count)


@area.route(f"POST {_ONE}/embed", ANNOTATOR, Readiness)
def embed_image(request: MemberRequest) -> Any:
    """Get the image ready for `segment_image`. Ask again while it is `waiting`."""
    return relay(request, segmenting.embed)


@area.route(f"POST {_ONE}/segment", ANNOTATOR, Segment)
def segment_image(request: MemberRequest, body: Prompt) -> Any:
    """SAM's mask for some clicks, a box or both."""
    return relay(request, segmenting.segment)


@area.route("POST /segmenter", ADMIN, Job, 202)
def download_segmenter(request: MemberRequest) -> Any:
    """Have the server fetch SAM's weights."""
    return embedding.start_download(request.dataset, request.user)
