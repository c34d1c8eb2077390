import json

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from datasets.formats.images import encode_png
from datasets.imaging.synthetic import make_scene
from datasets.management.commands.align import Command


@pytest.fixture
def pair(tmp_path):
    scene = make_scene("normal", 1)
    rgb, nir = tmp_path / "rgb.png", tmp_path / "nir.png"
    rgb.write_bytes(encode_png(scene.rgb))
    nir.write_bytes(encode_png(np.roll(scene.nir, (4, -9), (0, 1)).astype(np.uint16) * 16))
    return rgb, nir


def test_the_matrix_takes_rgb_to_a_twelve_bit_nir(pair, capsys):
    call_command(Command(), *pair, "--json")
    result = json.loads(capsys.readouterr().out)
    assert result["confident"] is True
    assert np.allclose(result["matrix"], [[1, 0, -9], [0, 1, 4], [0, 0, 1]], atol=0.3)


def test_a_blank_view_is_reported_as_not_confident(pair, capsys):
    pair[1].write_bytes(encode_png(np.zeros((90, 120), np.uint8)))
    call_command(Command(), *pair)
    assert "Not confident" in capsys.readouterr().out


def test_a_file_that_is_no_image_is_named(pair):
    pair[1].write_text("notes")
    with pytest.raises(CommandError, match=r"nir\.png"):
        call_command(Command(), *pair)
