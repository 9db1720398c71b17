"""An image's name in a model or a database makes no command write outside its output."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tiepoint as tp

pytestmark = pytest.mark.usefixtures("here")


def outside(out="out"):
    return {
        path: path.is_file() and path.read_bytes()
        for path in Path().rglob("*")
        if path.parts[0] != out
    }


def rename(shoot, name):
    """Gives the first image of the model this name."""
    old = Path("0/images.bin").read_bytes()
    Path("0/images.bin").write_bytes(old.replace(shoot.names[0].encode(), name.encode()))


def undistort(ours, status):
    return ours.image_undistorter(
        image_path="images", input_path="0", output_path="out", status=status
    )


@pytest.mark.parametrize("name", ["../other/a.jpg", "sub/../../other/a.jpg", "{}/other/a.jpg"])
def test_a_name_that_leads_out_is_refused(ours, shoot, here, name):
    for folder in ("other", "images/sub"):
        Path(folder).mkdir()
    shutil.copy(Path("images", shoot.names[0]), "other/a.jpg")
    rename(shoot, name.format(here))
    before = outside()
    assert "is not that of a file below" in undistort(ours, status=1)
    for kind in ("3dgs", "nerfstudio"):
        with pytest.raises(tp.InputError, match="is not that of a file below"):
            tp.export_model(tp.read_model("0"), "images", "out", kind)
    assert outside() == before


@pytest.mark.parametrize("name", ["..\\..\\a.jpg", "a\n../b.jpg"])
def test_a_backslash_is_a_letter_and_a_line_break_is_refused(ours, shoot, name):
    Path("images", name).parent.mkdir(exist_ok=True)
    Path("images", shoot.names[0]).rename(Path("images", name))
    rename(shoot, name)
    before = outside()
    undistort(ours, status=int("\n" in name))
    assert Path("out/images", name).exists() == ("\n" not in name)
    assert outside() == before


@pytest.mark.parametrize("link", ["images", "images/sub", "sparse", "stereo", "stereo/depth_maps"])
def test_a_link_in_the_output_is_not_followed_out(ours, shoot, here, link):
    for folder in ("other", "images/sub", Path("out", link).parent):
        Path(folder).mkdir(parents=True)
    Path("out", link).symlink_to(here / "other")
    Path("images", shoot.names[0]).rename("images/sub/a.jpg")
    rename(shoot, "sub/a.jpg")
    before = outside()
    assert "a link leads out of out" in undistort(ours, status=1)
    if link in ("images", "sparse"):
        with pytest.raises(tp.FileError, match="a link leads out"):
            tp.export_model(tp.read_model("0"), "images", "out", "3dgs")
    assert outside() == before


def test_the_mapper_writes_no_file_by_an_images_name(ours, here):
    with closing(sqlite3.connect("matches.db")) as database, database:
        database.execute("UPDATE images SET name = '../images/' || name WHERE image_id = 1")
        database.execute("UPDATE images SET name = ? || name WHERE image_id = 2", [f"{here}/new/"])
    before = outside()
    ours.mapper(database_path="matches.db", image_path="images", output_path="out")
    assert outside() == before


def test_a_link_in_place_of_the_work_folder_is_not_emptied(ours, here):
    Path("out").mkdir()
    Path("out/.tiepoint-work").symlink_to(here / "0")
    before = outside()
    assert ".tiepoint-work is a link" in ours.reconstruct("images", "out", status=1)
    assert outside() == before
