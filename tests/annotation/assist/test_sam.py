import cv2
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from annotation.assist.prompts import Click, Prompt, pictures_of
from annotation.assist.sam import Sam
from msod_site.errors import UserError
from tests.annotation.assist.scenes import OBJECT, camouflaged, cube, pair, shaded_cube
from tests.annotation.assist.tiny import save_tiny_sam
from tests.factories import texture


@pytest.fixture(scope="module")
def sam(tmp_path_factory):
    return Sam(save_tiny_sam(tmp_path_factory.mktemp("weights")))


def test_our_faster_decoding_gives_the_librarys_masks(sam, tmp_path, monkeypatch):
    monkeypatch.setattr("annotation.assist.sam.bf16_is_fast", lambda device: False)
    pictures = pictures_of(pair(tmp_path, texture(1, 128, 128), texture(2, 128, 128)[..., 0]))
    prompt = Prompt((Click(30.5, 90.5, True), Click(80.5, 20.5, False)), (10.5, 20.5, 99.5, 110.5))
    logits, scores = sam._decode(sam.load(sam.embed(pictures)), prompt)

    views = [(view - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225) for view in pictures.views]
    expected = sam.model(
        pixel_values=torch.tensor(np.array(views)).float().permute(0, 3, 1, 2).to(sam.device),
        input_points=torch.tensor([[[[30.0, 90], [80, 20]]]] * 2, device=sam.device),
        input_labels=torch.tensor([[[1, 0]]] * 2, device=sam.device),
        input_boxes=torch.tensor([[[10.0, 20, 99, 110]]] * 2, device=sam.device),
    )
    assert expected.pred_masks.std() > 0.1
    torch.testing.assert_close(logits[:, 1:], expected.pred_masks[:, 0], atol=0.01, rtol=0)
    torch.testing.assert_close(scores[:, 1:], expected.iou_scores[:, 0], atol=0.01, rtol=0)


def test_when_views_disagree_the_confident_one_stands_unless_it_defies_a_click(
    sam, tmp_path, monkeypatch
):
    embedding = sam.load(sam.embed(pictures_of(pair(tmp_path, *camouflaged()))))
    found = cv2.resize(np.where(OBJECT, 9.0, -9.0), (32, 32), interpolation=cv2.INTER_AREA)
    logits = torch.tensor(np.array([np.full_like(found, 9), found]), dtype=torch.float32)

    def segment(colour_score, *clicks):
        scores = torch.tensor([[colour_score] * 4, [0.8] * 4])
        monkeypatch.setattr(sam, "_decode", lambda *_: (logits[:, None].repeat(1, 4, 1, 1), scores))
        return sam.segment(embedding, Prompt((Click(70, 40, True), *clicks))) > 0

    assert (segment(0.5) != OBJECT).sum() < 0.05 * OBJECT.sum()
    assert segment(0.9).all()
    assert_array_equal(segment(0.9, Click(128, 96, False)), segment(0.5))


def test_a_nearly_black_view_is_stretched_and_trusted_less_for_its_noise(tmp_path):
    dark = np.random.default_rng(0).normal(8 + 8 * OBJECT[..., None], 3, (*OBJECT.shape, 3))
    pictures = pictures_of(pair(tmp_path, dark.clip(0).astype(np.uint8), camouflaged()[1]))
    assert pictures.views[0][OBJECT].mean() - pictures.views[0][~OBJECT].mean() > 0.6
    assert pictures.trust[0] < 0.3 and pictures.trust[1] == 1


def test_a_cubes_second_view_shows_what_its_colour_bands_miss():
    colour, second = pictures_of(cube(shaded_cube(), rgb_bands=[9, 5, 1])).views
    inside, outside = (40, 70), (90, 70)
    assert_array_equal(colour[inside], colour[outside])
    assert np.abs(second[inside] - second[outside]).max() > 0.5


def test_damaged_weights_are_refused_plainly(tmp_path):
    folder = save_tiny_sam(tmp_path)
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match="damaged"):
        Sam(folder)
