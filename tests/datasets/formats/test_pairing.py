import pytest

from datasets.formats.discovery import discover
from datasets.names import unique_names
from tests.factories import box, save, texture


def found_in(folder, paths, **options):
    for path in paths.split():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()
    return discover(folder, **options)


@pytest.mark.parametrize(
    ("stem", "paths"),
    [
        ("01", "RGB/01.jpg T/01.jpg GT/01.png"),
        ("01", "images/01.JPG nir/01.TIF Masks/01.PNG"),
        ("light_01", "images/light_01_rgb.png images/light_01_nir.png gt/light_01_rgb.png"),
        ("a_01", "RGB-Registered/a_01_rgb_reg.png NIR/a_01_nir.png ground_truth/a_01.png"),
        ("Test_1", "Test_1_RGB_reg.png test_1_nir_reg.png TEST_1-mask.png"),
        ("01", "RGB/01_rgb.png NIR/01_rgb.png GT/01_rgb.png"),
        ("img_01", "img_01.png nir_01.png mask_01.png"),
        ("face_mask", "images/face_mask.jpg T/face_mask.png masks/face_mask.png"),
        ("01", "labels/RGB/01.png labels/NIR/01.png labels/GT/01.png"),
        ("01", "thermal/images/01.png thermal/ir/01.png thermal/masks/01.png"),
        ("01", "rgb/images/01.png nir/images/01.png gt/images/01.png"),
        ("01", "rgb_01.png nir_01.png mask_01.png"),
        ("pond", "rgb_pond.png nir_pond.png gt_pond.png"),
        ("01", "01rgb.png 01nir.png 01_rgb_gt.png"),
        ("scene7", "scene7/rgb.png scene7/nir.png scene7/mask.png"),
        ("01", "images/train/01.png thermal/train/01.png labels/train/01.png"),
        ("01", "train_rgb/01.png train_nir/01.png train_masks/01.png"),
        ("01", "DUTS-Image/01.jpg DUTS-NIR/01.png DUTS-Mask/01.png"),
        ("01", "my-shots/01.jpg NIR/01.png GT/01.png"),
        ("01", "Images/RGB/01.jpg Images/NIR/01.png masks/rgb/01.png"),
        ("01", "face-mask/01_rgb.jpg face-mask/01_nir.jpg face-mask/01_gt.png"),
        ("caf\u00e9", "rgb/caf\u00e9.png nir/cafe\u0301.png gt/CAF\u00c9.png"),
    ],
)
def test_usual_layouts_give_one_capture(tmp_path, stem, paths):
    found = found_in(tmp_path, paths)
    (capture,) = found.captures
    assert capture.files == dict(zip(("rgb", "nir", "mask"), paths.split(), strict=True))
    assert (capture.stem, found.problems) == (stem, [])


def test_litter_is_passed_over_and_other_files_are_listed(tmp_path):
    litter = "__MACOSX/._a.png ._a.png .DS_Store Thumbs.db sub/desktop.ini .git/x.png"
    found = found_in(tmp_path, f"a.png notes.pdf more.zip {litter}")
    assert [capture.stem for capture in found.captures] == ["a"]
    assert [problem.path for problem in found.problems] == ["more.zip", "notes.pdf"]


def test_an_id_never_pairs_across_subfolders(tmp_path):
    found = found_in(tmp_path, "field/01_rgb.png forest/01_nir.png")
    assert [list(capture.files) for capture in found.captures] == [["rgb"], ["nir"]]


def test_pictures_whose_names_differ_only_in_case_keep_their_own_masks(tmp_path):
    found = found_in(tmp_path, "rgb/A.png rgb/a.png gt/A.png gt/a.png")
    assert [capture.paths for capture in found.captures] == [
        ["rgb/A.png", "gt/A.png"],
        ["rgb/a.png", "gt/a.png"],
    ]


def test_a_png_beside_a_jpeg_is_its_mask_only_if_it_is_black_and_white(tmp_path):
    for name, second in (("a", box() * 255), ("b", texture(1))):
        save(tmp_path / f"{name}.jpg", texture(name))
        save(tmp_path / f"{name}.png", second)
    found = discover(tmp_path)
    assert [capture.files.get("mask") for capture in found.captures] == ["a.png", None]
    assert [problem.path for problem in found.problems] == ["b.png"]


def test_numbered_grey_images_with_a_mask_each_are_samples_and_not_bands(tmp_path):
    for number in (1, 2, 3):
        for folder in ("images", "NIR", "GT"):
            save(tmp_path / folder / f"B0{number}.png", texture(number)[..., 0])
    assert [len(capture.files) for capture in discover(tmp_path).captures] == [3, 3, 3]


def test_a_person_can_name_the_role_of_a_folder_or_an_ending(tmp_path):
    words = {"_cam2": "nir", "Truth": "mask", "depth": "ignore"}
    found = found_in(tmp_path, "01.png 01_CAM2.png truth/01.png depth/01.png", words=words)
    (capture,) = found.captures
    assert capture.files == {"rgb": "01.png", "nir": "01_CAM2.png", "mask": "truth/01.png"}


def test_links_out_of_a_confined_folder_are_not_followed(tmp_path):
    save(tmp_path / "private/secret.png", texture(0))
    (tmp_path / "open").mkdir()
    (tmp_path / "open/link").symlink_to(tmp_path / "private")
    (tmp_path / "open/loop").symlink_to(tmp_path / "open")
    assert len(discover(tmp_path / "open").captures) == 1
    confined = discover(tmp_path / "open", confined=True)
    assert (confined.captures, [problem.path for problem in confined.problems]) == ([], ["link"])


def test_a_folder_prefix_is_added_only_on_a_collision():
    places = [("x/field", "01"), ("x/forest", "01"), ("x/field", "02"), ("y", "A"), ("y", "a")]
    assert unique_names(places) == ["field_01", "forest_01", "02", "A", "a-2"]
    assert unique_names([("day2", "02"), ("", "b:c")], {"02"}) == ["day2_02", "b_c"]
