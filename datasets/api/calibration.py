"""How cubes are read, and the lab's camera profiles."""

from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import File, Query, UploadedFile
from pydantic import Field

from datasets import calibration, cameras
from datasets.access import MemberRequest
from datasets.api.base import ADMIN, Job, dataset_area
from datasets.models import Sample
from msod_site.api.schemas import Count, In, Out, Page, Paging
from msod_site.errors import UserError

area = dataset_area("Calibration")
Slot = Literal["dark", "white"]


class CubeSettings(In):
    """Bands count from 0, in stored order."""

    wavelengths_nm: list[float | None] | None = None
    rgb_bands: list[Count] | None = None
    nir_band: Count | None = None
    gains: list[float] | None = None


class Calibration(In):
    profile: str = ""
    """The name of a camera profile to start from."""
    settings: CubeSettings = CubeSettings()
    """A setting that is left out stays, and one that is null is cleared."""
    all_like: bool = False
    """Also change the dataset's other cubes with as many bands."""


class CameraProfile(Out):
    name: str
    bands: int
    band_axis: int | None
    settings: dict[str, Any]


class NewCameraProfile(In):
    name: str = Field(min_length=1, max_length=80)
    bands: int = Field(ge=1, le=100_000)
    band_axis: int | None = Field(None, ge=0, le=3)
    settings: CubeSettings


def _cube(request: MemberRequest, sample_id: int) -> Sample:
    return get_object_or_404(request.dataset.samples.filter(kind="cube"), pk=sample_id)


def _with_reference(request: MemberRequest, cube: Sample, files: Any, all_like: bool) -> Any:
    return calibration.start_calibration(
        cube, request.user, settings={}, references=files, all_like=all_like
    )


@area.route("POST /samples/{id:sample_id}/calibration", ADMIN, Job, 202)
def calibrate(request: MemberRequest, sample_id: int, body: Calibration) -> Any:
    """It adds a revision, whose `spec` has the settings."""
    cube, settings = _cube(request, sample_id), {}
    if body.profile:
        profile = cameras.find_profile(body.profile)
        if profile.bands != cube.revision.spec["bands"]:
            raise UserError(f"{profile} is for cubes of {profile.bands} bands.")
        settings = profile.settings
    merged: Any = settings | body.settings.given()
    cleared = sorted(body.settings.model_fields_set - merged.keys())
    return calibration.start_calibration(
        cube, request.user, settings=merged, cleared=cleared, all_like=body.all_like
    )


@area.route("POST /samples/{id:sample_id}/references/{slug:slot}", ADMIN, Job, 202)
def set_reference(
    request: MemberRequest,
    sample_id: int,
    slot: Slot,
    files: File[list[UploadedFile]],
    all_like: bool = False,
) -> Any:
    """A dark or white reference, as the files of one cube."""
    return _with_reference(request, _cube(request, sample_id), {slot: files}, all_like)


@area.route("DELETE /samples/{id:sample_id}/references/{slug:slot}", ADMIN, Job, 202)
def remove_reference(
    request: MemberRequest, sample_id: int, slot: Slot, all_like: bool = False
) -> Any:
    return _with_reference(request, _cube(request, sample_id), {slot: []}, all_like)


@area.route("GET /camera-profiles", ADMIN, Page[CameraProfile])
def list_camera_profiles(request: MemberRequest, paging: Query[Paging]) -> Any:
    """They are shared by all datasets."""
    return paging.of(request, cameras.all_profiles())


@area.route("POST /camera-profiles", ADMIN)
def save_camera_profile(request: MemberRequest, body: NewCameraProfile) -> None:
    if not body.name.isprintable() or body.name != body.name.strip():
        raise UserError("A profile's name needs printable characters, with no space at its ends.")
    settings: Any = body.settings.given()
    cameras.save_profile(body.name, body.bands, body.band_axis, settings)
