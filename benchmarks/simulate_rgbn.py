"""Make a SIMULATED RGB-NIR saliency set, in the RGBN-SOD layout, from labelled photographs.

The NIR view is computed from the clean photograph; the RGB view is then spoiled to match the
situation in the pair's name. Neither step reads the mask. Scores on this set show that a
pipeline works and uses its second view. They say nothing about real NIR.

    python -m benchmarks.simulate_rgbn PHOTOS OUT                  # one pair per photograph
    python -m benchmarks.simulate_rgbn PHOTOS OUT --names LIST...  # the names in split lists

With more names than photographs, photographs repeat: use that form for timing and for testing
leak detection, never for accuracy.
"""

import argparse
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from msod_site.parallel import in_threads

WIDTH, HEIGHT = 640, 480
SITUATIONS = ("normal", "light", "shadow", "similar")


def to_image(values: np.ndarray) -> Image.Image:
    return Image.fromarray((values.clip(0, 1) * 255).round().astype(np.uint8))


def near_infrared(rgb: np.ndarray, rng: np.random.Generator) -> Image.Image:
    """Bright foliage, dark sky, a lamp's fall-off, a softer lens and sensor noise."""
    red, green, blue = np.moveaxis(rgb, -1, 0)
    foliage = (green - (red + blue) / 2).clip(0)
    reflectance = (0.75 * red + 0.45 * green - 0.3 * blue + 1.5 * foliage).clip(0, 1) ** 0.8
    rows, columns = np.linspace(-1, 1, HEIGHT)[:, None], np.linspace(-1, 1, WIDTH)
    lit = reflectance * (1 - 0.3 * (rows**2 + columns**2))
    soft = np.asarray(to_image(lit).filter(ImageFilter.GaussianBlur(1.5))) / 255
    return to_image(soft + rng.normal(0, 0.015, soft.shape))


def spoil(rgb: np.ndarray, situation: str, rng: np.random.Generator) -> Image.Image:
    noise = 0.004
    if situation == "light" and rng.random() < 0.6:
        rgb, noise = rgb * rng.uniform(0.03, 0.08), 0.015
    elif situation == "light":
        rgb = rgb * rng.uniform(3, 5) + 0.25
    elif situation == "shadow":
        shade = Image.new("L", (WIDTH, HEIGHT), 255)
        for _ in range(3):
            corners = rng.uniform(-0.2, 1.2, (4, 2)) * (WIDTH, HEIGHT)
            ImageDraw.Draw(shade).polygon(corners.ravel().tolist(), fill=20)
        rgb = rgb * np.asarray(shade.filter(ImageFilter.GaussianBlur(4)))[..., None] / 255
    elif situation == "similar":
        mean = rgb.mean(axis=(0, 1))
        rgb, noise = mean + (rgb - mean) * rng.uniform(0.04, 0.1), 0.015
    return to_image(rgb + rng.normal(0, noise, rgb.shape))


def simulate(photos: list[Path], names: list[str], out: Path, seed: int = 0) -> None:
    """Each name starts with its situation. Masks are read from `masks/` beside the photographs."""
    for folder in ("images", "gt"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)

    def images() -> Iterator[tuple[Image.Image, str]]:
        for name, photo in zip(names, cycle(photos)):
            rgb = np.asarray(Image.open(photo).convert("RGB").resize((WIDTH, HEIGHT))) / 255
            mask = Image.open(photo.parents[1] / "masks" / f"{photo.stem}.png")
            yield near_infrared(rgb, rng), f"images/{name}_nir.png"
            yield spoil(rgb, name.split("_")[0], rng), f"images/{name}_rgb.png"
            yield mask.resize((WIDTH, HEIGHT), Image.Resampling.NEAREST), f"gt/{name}_rgb.png"

    list(in_threads(lambda made: made[0].save(out / made[1]), images()))


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("source", type=Path, help="folder holding images/ and masks/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--names", type=Path, nargs="+", help="RGBN-SOD split lists")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    photos = sorted((args.source / "images").glob("*.jpg"))
    if not photos:
        parser.error(f"no JPEG files in {args.source / 'images'}")
    if args.names:
        lines = (line for path in args.names for line in path.read_text().split())
        names = sorted({line.rsplit("_", 1)[0] for line in lines})
    else:
        names = [f"{kind}_{photo.stem}" for photo, kind in zip(photos, cycle(SITUATIONS))]

    simulate(photos, names, args.out, args.seed)
    print(f"{len(names)} simulated pairs in {args.out}")


if __name__ == "__main__":
    main()
