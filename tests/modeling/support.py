"""Small scenes, and a reporter that remembers."""

import shutil
from functools import cache

import numpy as np

from datasets.formats.images import encode_png
from datasets.imaging.scene import Scene
from datasets.imaging.synthetic import make_scene
from modeling.training.examples import Example
from modeling.training.settings.paper import CycleGANSettings
from modeling.training.settings.quick import QuickSettings
from msod_site.reporting import Reporter

HEIGHT, WIDTH = 60, 80
TINY = {"backbone": "scratch", "size": 56, "steps": 10, "batch_size": 2}
TINY_GAN = {"size": 32, "crop": 32, "width": 2, "blocks": 1, "steps": 4}


def tiny(**changes):
    return QuickSettings(**TINY | changes)


def tiny_gan(**changes):
    return CycleGANSettings(**TINY_GAN | changes)


@cache
def generated(seed, situation="normal"):
    return make_scene(situation, seed, height=HEIGHT, width=WIDTH)


def example(folder, seed, kind="pair", situation="normal"):
    made = generated(seed, situation)
    name = f"{situation}{seed}"
    if kind == "cube":
        settings = {"wavelengths_nm": made.wavelengths_nm}
        return Example(
            name, lambda: Scene.from_arrays({"cube": made.cube}, settings), lambda: made.mask
        )
    files = {slot: f"{name}_{slot}.png" for slot in (["rgb", "nir"] if kind == "pair" else ["rgb"])}
    for slot, file in files.items():
        (folder / file).write_bytes(encode_png(getattr(made, slot)))
    spec = {"kind": kind, "height": HEIGHT, "width": WIDTH, "bands": 2 + len(files), "files": files}
    return Example(name, lambda: Scene(spec, folder.joinpath), lambda: made.mask)


def overlap(saliency, mask):
    chosen, truth = saliency > 127, mask > 0
    return np.sum(chosen & truth) / np.sum(chosen | truth)


class Killed(BaseException):
    pass


class Recorder(Reporter):
    """Keeps checkpoints in `folder`, and dies on reaching training step `die_at`."""

    def __init__(self, folder, die_at=None):
        self.kept, self.die_at = folder / "kept", die_at
        self.lines, self.points, self.pictures = [], [], []

    def progress(self, done, total, message=""):
        if message == "Training" and done == self.die_at:
            raise Killed

    def log(self, text):
        self.lines.append(text)

    def scalars(self, step, values):
        self.points.append((step, values))

    def picture(self, caption, png):
        self.pictures.append(png)

    def save_checkpoint(self, path):
        shutil.copy(path, self.kept)

    def load_checkpoint(self):
        return self.kept if self.kept.exists() else None

    def curve(self, name):
        return {step: values[name] for step, values in self.points if name in values}
