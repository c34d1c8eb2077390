import base64
import json

import numpy as np
import pytest
from PIL import Image

from datasets.formats.images import encode_png
from datasets.formats.labels.reading import read_labels
from msod_site.errors import UserError
from tests.datasets.formats.labels import writers
from tests.datasets.formats.labels.writers import SQUARE
from tests.factories import box

PERCENT = (np.array(SQUARE) / (0.64, 0.48)).tolist()
CORNER = {"x": 25, "y": 25}


def painted(mask):
    return base64.b64encode(encode_png(np.dstack([mask * 0] * 3 + [mask * 255]))).decode()


def coco_with(**fields):
    content = json.loads(writers.coco({"a.png": {"cat": box()}}))
    content["annotations"][0] |= fields
    return json.dumps(content)


@pytest.fixture
def read(tmp_path):
    def only_drawing(content, encoding="utf-8"):
        path = tmp_path / ("a.xml" if content[0] == "<" else "a.json")
        path.write_text(content, encoding)
        (drawing,) = read_labels(path).drawings
        return drawing

    return only_drawing


def everything(drawing):
    return drawing.labels({region.label for region in drawing.regions})


@pytest.mark.parametrize(
    "content",
    [
        coco_with(),
        coco_with(segmentation={"size": [48, 64], "counts": writers.run_lengths(box().T.ravel())}),
        coco_with(segmentation=[np.ravel(SQUARE).tolist()]),
        coco_with(image_id="0", category_id="0"),
        coco_with(image_id=0.0, category_id=0.0),
        coco_with(segmentation=[], bbox=[16, 12, 20, 20]),
        writers.label_studio({"rle": writers.brush(box()), "brushlabels": ["cat"]}),
        writers.label_studio({"points": PERCENT, "polygonlabels": ["cat"]}, CORNER),
        writers.label_studio(
            {"x": 56.25, "y": 25, "width": 31.25, "height": 2000 / 48, "rotation": 90}
        ),
        json.dumps(
            [
                {
                    "image": "a.png",
                    "annotation_id": 1,
                    "tag": [{"points": PERCENT, "original_width": 64, "original_height": 48}],
                }
            ]
        ),
        writers.labelme(
            {"label": "cat", "points": [[35, 31], [16, 12]], "shape_type": "rectangle"}
        ),
        writers.label_studio({"imageDataURL": f"data:image/png;base64,{painted(box())}"}),
        writers.label_studio({"closed": True, "vertices": [{"x": x, "y": y} for x, y in PERCENT]}),
        writers.cvat('<box label="cat" xtl="16" ytl="12" xbr="36" ybr="32"/>'),
        writers.cvat('<mask label="cat" rle="0, 400" left="16" top="12" width="20" height="20"/>'),
        writers.cvat('<polygon label="cat" points="16,12;36,12;36,32;16,32"/><tag label="day"/>'),
    ],
    ids=lambda content: str(len(content)),
)
def test_every_kind_of_region_gives_its_pixels(read, content):
    assert np.array_equal(everything(read(content)), box())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_are_read_as_windows_saves_them(read, tmp_path, encoding):
    coco = writers.coco({"a.png": {"cat": box()}}).replace('cat"', 'Käfer"')
    cvat = writers.cvat('<polygon label="Käfer" points="16,12;36,12;36,32;16,32"/>')
    for content in (coco, f'<?xml version="1.0" encoding="utf-8"?>\r\n{cvat}'):
        assert np.array_equal(read(content, encoding).labels({"Käfer"}), box())
    (tmp_path / "a.png").write_bytes(writers.palette_png(box()))
    (tmp_path / "Classes.TXT").write_text("background\r\nKäfer\r\n", encoding)
    assert np.array_equal(read_labels(tmp_path).sets()["VOC"][0].labels({"Käfer"}), box())


def test_an_ellipse_has_its_area_and_turns_about_its_centre(read):
    shape = '<ellipse label="cat" cx="32" cy="24" rx="20" ry="10" rotation="90"/>'
    rows, columns = everything(read(writers.cvat(shape))).nonzero()
    assert (np.ptp(rows) + 1, np.ptp(columns) + 1) == (40, 20)
    assert len(rows) == pytest.approx(np.pi * 200, rel=0.02)


def test_parts_share_a_number_and_what_is_in_front_hides_them(read):
    def part(label, left, right, group=None):
        corners = [[left, 0], [right, 9]]
        return {"label": label, "points": corners, "shape_type": "rectangle", "group_id": group}

    parts = part("cat", 0, 1, 0), part("cat", 3, 5, 0), part("cat", 7, 8), part("post", 5, 7)
    assert read(writers.labelme(*parts)).labels({"cat"})[0, :9].tolist() == [
        *(1, 1, 0, 1, 1),
        *(0, 0, 0, 2),
    ]


def test_voc_takes_classes_from_one_png_and_objects_from_the_other(tmp_path):
    classes, objects = np.array([[[0, 1, 1, 2, 255]], [[0, 1, 2, 3, 255]]], np.uint8)
    for folder, values in (("SegmentationClass", classes), ("SegmentationObject", objects)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.png").write_bytes(writers.palette_png(values))
    (tmp_path / "class_names.txt").write_text("_background_\ncat\ndog\n")
    for given in ("", "SegmentationClass", "SegmentationClass/a.png"):
        (drawing,) = read_labels(tmp_path / given).drawings
        assert drawing.labels({"cat"}).tolist() == [[0, 1, 2, 0, 0]]


def test_each_label_studio_annotator_is_a_set(tmp_path):
    (tmp_path / "a.json").write_text(writers.label_studio({"points": PERCENT}, people=(4, 7)))
    assert {name: len(each) for name, each in read_labels(tmp_path).sets().items()} == {
        "Label Studio": 2,
        "Label Studio, annotator 4": 1,
        "Label Studio, annotator 7": 1,
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (coco_with(segmentation={"size": [48, 64], "counts": [5, 5]}), "add up to 10 pixels"),
        (coco_with(segmentation={"size": [64, 48], "counts": [3072]}), "not its image's"),
        (coco_with().replace("file_name", "file"), "has no 'file_name'"),
        (coco_with()[:-20], "truncated or damaged"),
        (writers.cvat("").replace("64", "64000000"), "the limit is"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><annotations>&e;</annotations>', "entities"),
        ("<annotations><track/></annotations>", "CVAT for images"),
        ('{"name": "something else"}', "no labels"),
    ],
    ids=lambda content: content[:12],
)
def test_a_faulty_file_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)


@pytest.mark.parametrize("name", ["panoptic_coco_detection_format", "panoptic_examples"])
def test_real_coco_masks_equal_the_reference_pngs(real_data, name):
    folder = real_data / "annotations/coco-rle"
    for drawing in read_labels(folder / f"{name}.json").drawings:
        colours = Image.open(folder / "panoptic_examples" / drawing.image.replace("jpg", "png"))
        reference, labels = np.asarray(colours) @ [1, 256, 65536], everything(drawing)
        assert np.array_equal(labels > 0, reference > 0)
        assert len(np.unique(reference * 256 + labels)) == len(np.unique(reference))
        assert len(np.unique(labels)) == len(np.unique(reference))


@pytest.mark.parametrize("name", ["01_brush_polygon", "03_exif6_brush_polygon"])
def test_real_label_studio_brushes_equal_its_own_pngs(real_data, name):
    folder = real_data / "annotations/label-studio" / name
    (drawing,) = read_labels(folder).drawings
    reference = np.asarray(Image.open(next(folder.glob("project-*.png")))) >= 128
    assert np.array_equal(drawing.labels({"salient"}) > 0, reference)


def test_real_labelme_polygons_agree_with_its_own_pngs(real_data):
    folder = real_data / "annotations/labelme/instance_segmentation"
    sets = read_labels(folder).sets()
    assert {name: len(each) for name, each in sets.items()} == {"labelme": 3, "COCO": 3, "VOC": 3}
    for drawing, from_png in zip(sets["labelme"], sets["VOC"], strict=True):
        classes = {region.label for region in drawing.regions if region.likely_salient}
        reference = np.asarray(Image.open(folder / from_png.image))
        ours, theirs = drawing.labels(classes) > 0, (reference > 0) & (reference < 255)
        assert (ours & theirs).sum() / (ours | theirs).sum() >= 0.99
        assert np.array_equal(from_png.labels(classes) > 0, theirs)


def test_every_real_labelme_primitive_is_drawn(real_data):
    (drawing,) = read_labels(real_data / "annotations/labelme/primitives").drawings
    assert np.unique(everything(drawing)).tolist() == list(range(9))


def test_the_real_malformed_cvat_file_is_refused_with_the_cause(real_data):
    with pytest.raises(UserError, match=r"annotations.xml: .*pest_tubeworm: .*run lengths add up"):
        read_labels(real_data / "annotations/cvat-malformed-rle")
