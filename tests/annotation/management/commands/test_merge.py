import json

import numpy as np
import pytest
import SimpleITK
from django.core.management import CommandError, call_command
from PIL import Image

from datasets.imaging.synthetic import simulate_rater
from tests.factories import box, save
from tests.live import msod


def test_staple_from_files_agrees_with_simpleitk_and_needs_no_home(tmp_path):
    masks = [simulate_rater(box(120, 160, 30, 40, 60), seed, care=seed / 6) for seed in range(5)]
    # As people save them: 0/255, 0/1, and a grey background.
    styles = [masks[0] * 255, masks[1], masks[2] * 250 + 5, masks[3] * 255, masks[4] * 255]
    paths = [save(tmp_path / f"{index}.png", pixels) for index, pixels in enumerate(styles)]
    out, soft, home = tmp_path / "new/out.png", tmp_path / "soft.png", tmp_path / "home"
    done = msod(home, "merge", *paths, "--method", "staple", "--out", out, "--soft", soft, "--json")
    images = [SimpleITK.GetImageFromArray(mask) for mask in masks]
    expected = SimpleITK.GetArrayFromImage(SimpleITK.STAPLE(images))
    assert len(json.loads(done.stdout)["sensitivity"]) == 5
    assert np.abs(np.asarray(Image.open(soft)) / 65535 - expected).max() < 1e-4
    assert (np.asarray(Image.open(out)) == 255 * (expected > 0.5)).all()
    assert not home.exists()


def test_majority_is_the_default(tmp_path):
    paths = [save(tmp_path / f"{size}.png", box(size=size) * 255) for size in (10, 20, 30)]
    call_command("merge", *map(str, paths), out=tmp_path / "out.png")
    assert (np.asarray(Image.open(tmp_path / "out.png")) == box(size=20) * 255).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.png small.png --out o.png", "small.png: its size is 30×30, but a.png is 64×48"),
        ("a.png a.png negative.png --out o.png", "negative.png: it looks inverted"),
        ("a.png text.png --out o.png", "text.png: "),
        ("a.png missing.png --out o.png", "missing.png"),
        ("a.png --out a.png", "would replace a mask"),
        ("a.png --out o.jpg", "must end in .png"),
        ("a.png --method at-least --out o.png", "Give -k"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "a.png", box() * 255)
    save(tmp_path / "small.png", box(30, 30) * 255)
    save(tmp_path / "negative.png", 255 - box(size=22) * 255)
    (tmp_path / "text.png").write_text("not a picture")
    with pytest.raises(CommandError, match=cause):
        call_command("merge", *arguments.split())
    assert not (tmp_path / "o.png").exists()
