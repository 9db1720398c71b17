"""The commands that fill a database, judged through SQLite and pycolmap."""

import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pycolmap
import pytest
from PIL import Image

pytestmark = pytest.mark.usefixtures("here")
FEW = "--SiftExtraction.max_num_features=200"


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def dump(path):
    """The schema, and each table's rows."""
    tables = sql(path, "SELECT name, sql FROM sqlite_master WHERE type = 'table'")
    rows = {name: set(sql(path, f"SELECT * FROM {name}")) for name, _ in tables}
    del rows["sqlite_sequence"]
    return (tables, sql(path, "PRAGMA user_version"), sql(path, "PRAGMA journal_mode")), rows


def keypoints(path, image_id=1):
    with pycolmap.Database.open(path) as database:
        return database.read_keypoints(image_id)


def pairs(path):
    keys = sql(path, "SELECT pair_id FROM two_view_geometries")
    return sorted(divmod(key, 2147483647) for (key,) in keys)


def extract(ours, *arguments, path="new.db", status=0):
    return ours.feature_extractor(
        FEW, *arguments, database_path=path, image_path="images", status=status
    )


def test_stored_geometry_fits_the_stored_matches(ours):
    camera = pycolmap.Reconstruction("0").cameras[1]
    sql("features.db", "UPDATE cameras SET params = ?, prior_focal_length = 1", camera.params.data)
    ours.exhaustive_matcher(database_path="features.db")
    with pycolmap.Database.open("features.db") as database:
        geometry, matches = database.read_two_view_geometry(1, 2), database.read_matches(1, 2)
        first, second = (
            np.insert(database.read_keypoints(i + 1)[geometry.inlier_matches[:, i], :2], 2, 1, 1)
            for i in (0, 1)
        )
    assert 100 < len(first) <= len(matches)
    assert set(map(tuple, geometry.inlier_matches)) <= set(map(tuple, matches))
    lines = first @ geometry.F.T
    assert np.median(abs((lines * second).sum(1)) / np.linalg.norm(lines[:, :2], axis=1)) < 1
    a, b = (pycolmap.Reconstruction("0").images[i].cam_from_world() for i in (1, 2))
    assert geometry.cam2_from_cam1.rotation.angle_to((b * a.inverse()).rotation) < 0.02


def test_guided_matching_adds_matches_that_fit_the_model(ours, shoot):
    def inliers(path):
        return sql(path, "SELECT SUM(rows) FROM two_view_geometries")[0][0]

    ours.exhaustive_matcher("--SiftMatching.guided_matching=1", database_path="features.db")
    assert inliers("features.db") > 1.05 * inliers("matches.db")
    ours.mapper(database_path="features.db", output_path="guided")
    plain = pycolmap.Reconstruction("0").compute_num_observations()
    assert shoot.check("guided/0").compute_num_observations() > 1.02 * plain


def test_a_layout_without_poses_of_pairs_takes_matches(ours):
    for column in ("qvec", "tvec"):
        sql("features.db", f"ALTER TABLE two_view_geometries DROP COLUMN {column}")
    ours.exhaustive_matcher(database_path="features.db")
    stored = "SELECT pair_id, data, config, F, E FROM two_view_geometries"
    assert sql("features.db", stored) == sql("matches.db", stored)


@pytest.mark.parametrize("maker", ["tiepoint", "colmap", "pycolmap", "migrated"])
def test_a_second_run_adds_what_is_new_and_keeps_all_else(ours, request, shoot, maker):
    if maker == "colmap":
        request.getfixturevalue("colmap").database_creator(database_path="new.db")
    if maker == "pycolmap":
        pycolmap.Database.open("new.db").close()
    Path("list.txt").write_text("\ufeff" + "\r\n".join(shoot.names[:3]) + "\r\n\r\n")
    extract(ours, "--image_list_path=list.txt")
    ours.exhaustive_matcher(database_path="new.db")
    if maker == "migrated":
        pycolmap.Database.open("new.db").close()
    sql("new.db", "CREATE TABLE notes AS SELECT 'mine' AS note")
    sql("new.db", "ALTER TABLE images ADD COLUMN note DEFAULT 'too'")
    schema, before = dump("new.db")

    assert "2 new photos; 3 were there" in extract(ours)
    assert "7 new pairs" in ours.exhaustive_matcher(database_path="new.db")
    after = dump("new.db")
    assert after[0] == schema
    assert all(before[table] <= after[1][table] for table in before)
    assert len(after[1]["cameras"]) == 1
    assert len(after[1].get("frames", range(5))) == 5

    assert "0 new photos" in extract(ours)
    assert "0 new pairs" in ours.exhaustive_matcher(database_path="new.db")
    assert dump("new.db") == after
    with pycolmap.Database.open("new.db") as database:
        assert database.read_descriptors(5).data.shape == (200, 128)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_step_that_was_ended_goes_on_to_the_same_rows(ours, shoot, number):
    for copy in "abc":
        shutil.copytree(shoot.folder, f"images/{copy}")
    for command, arguments in [
        ("feature_extractor", ("--image_path=images", "--SiftExtraction.max_num_features=600")),
        ("exhaustive_matcher", ()),
    ]:
        getattr(ours, command)(*arguments, database_path="whole.db")
        words = ours.words(command, *arguments, database_path="cut.db")
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            # The journal exists while rows are being added.
            while process.poll() is None and not Path("cut.db-journal").exists():
                time.sleep(0.001)
            time.sleep(0.03)
            process.send_signal(number)
        assert sql("cut.db", "PRAGMA integrity_check") == [("ok",)]
        getattr(ours, command)(*arguments, database_path="cut.db")
        assert dump("cut.db") == dump("whole.db")


def test_a_full_disk_leaves_the_database_as_it_was(ours):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    before, size = dump("features.db"), Path("features.db").stat().st_size
    words = ours.words("exhaustive_matcher", database_path="features.db")
    result = subprocess.run(words, preexec_fn=limit_files, capture_output=True, check=False)
    assert result.returncode == 1
    assert b"cannot use the database features.db" in result.stderr
    assert dump("features.db") == before


@pytest.mark.parametrize(
    ("option", "cameras"),
    [
        ("--ImageReader.single_camera=0", [1, 1, 1, 1, 1, 1, 2]),
        ("--ImageReader.single_camera=true", [1, 1, 1, 1, 1, 1]),
        ("--ImageReader.single_camera_per_folder=1", [1, 1, 1, 1, 1, 2, 3]),
        ("--camera_mode=3", [1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_photos_share_cameras_as_asked(ours, shoot, option, cameras):
    for name in shoot.names:  # Without any EXIF.
        photo = cv2.imread(f"images/{name}")
        cv2.imwrite(f"images/{name}", photo)
    for folder, pixels in [("same size", photo), ("smaller", photo[:200])]:
        Path("images", folder).mkdir()
        cv2.imwrite(f"images/{folder}/it's.png", pixels)
    output = extract(ours, option)
    assert sql("new.db", "SELECT camera_id FROM images") == [(each,) for each in cameras]
    assert ("skipped: images/smaller/it's.png is" in output) == (len(cameras) == 6)


def test_given_cameras_are_stored_and_can_be_used_again(ours, shoot):
    Path("list.txt").write_text(shoot.names[0])
    given = ("--ImageReader.camera_model=FOV", "--ImageReader.camera_params=500, 501,300,200,0.9")
    extract(ours, *given, "--image_list_path=list.txt")
    extract(ours, "--ImageReader.existing_camera_id=1")
    with pycolmap.Database.open("new.db") as database:
        (camera,) = database.read_all_cameras()
        assert database.num_images() == 5
    assert (camera.model.name, camera.has_prior_focal_length) == ("FOV", True)
    assert list(camera.params) == [500, 501, 300, 200, 0.9]
    assert "5 photos keep the camera" in extract(ours, "--ImageReader.camera_model=OPENCV")
    assert "keep the camera" not in extract(ours, *given)
    assert "no camera 7" in extract(ours, "--ImageReader.existing_camera_id=7", status=1)
    assert "4 parameters, but 5" in extract(ours, given[1], status=1)
    assert "EUCM is not supported" in extract(ours, "--ImageReader.camera_model=EUCM", status=1)


def test_masks_and_a_size_limit_leave_keypoints_in_the_photos_own_pixels(ours, shoot):
    Path("masks").mkdir()
    mask = np.ones_like(cv2.imread(f"images/{shoot.names[0]}", cv2.IMREAD_GRAYSCALE))
    mask[:, :301] = 0
    cv2.imwrite(f"masks/{shoot.names[0]}.png", mask)
    cv2.imwrite(f"masks/{Path(shoot.names[1]).stem}.png", 1 - mask)
    cv2.imwrite(f"masks/{shoot.names[4]}.png", mask[:50])
    output = extract(
        ours, "--ImageReader.mask_path=masks", "--FeatureExtraction.max_image_size=350"
    )
    assert f"not masked: {shoot.names[2]}" in output
    assert f"skipped: images/{shoot.names[4]}: its mask" in output
    assert keypoints("new.db", 1)[:, 0].min() >= 301 >= keypoints("new.db", 2)[:, 0].max()
    small, full = keypoints("new.db", 3), keypoints("features.db", 3)
    misses = np.linalg.norm(small[:, None, :2] - full[:, :2], axis=2)
    assert np.median(misses.min(1)) < 0.5
    scales = [np.hypot(each[:, 2], each[:, 4]) for each in (small, full[misses.argmin(1)])]
    assert np.median(scales[0] / scales[1]) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("maker", ["tiepoint", "pycolmap"])
def test_gps_is_stored_and_chooses_pairs(ours, shoot, maker):
    if maker == "pycolmap":
        pycolmap.Database.open("new.db").close()
    for seconds, name in enumerate(shoot.names[:4]):  # 31 m apart.
        exif = Image.Exif()
        exif[0x8825] = {1: "S", 2: (33, 30, seconds), 3: "W", 4: (70, 15, 0), 5: b"\0", 6: 500}
        Image.open(shoot.folder / name).save(f"images/{name}", exif=exif)
    extract(ours)
    output = ours.spatial_matcher("--SpatialMatching.max_distance=40", database_path="new.db")
    assert "1 images that have no position" in output
    assert pairs("new.db") == [(1, 2), (2, 3), (3, 4)]
    with pycolmap.Database.open("new.db") as database:
        prior = database.read_all_pose_priors()[0]
    assert list(prior.position) == [-33.5, -70.25, 500]
    assert prior.coordinate_system.name == "WGS84"
    assert "no image has a GPS" in ours.spatial_matcher(database_path="features.db", status=1)


def test_listed_sequential_and_transitive_pairs(ours, shoot):
    a, b, c = shoot.names[:3]
    sql("features.db", "UPDATE images SET name = 'with blank.jpg' WHERE name = ?", c)
    Path("list.txt").write_text(
        f"# Two.\n{b}\t{a}\n{a} {a}\nwith blank.jpg  {b} 0.9\n{a} gone.jpg\n"
    )
    assert "gone.jpg" in ours.matches_importer(
        database_path="features.db", match_list_path="list.txt"
    )
    assert pairs("features.db") == [(1, 2), (2, 3)]
    ours.transitive_matcher(database_path="features.db")
    assert pairs("features.db") == [(1, 2), (1, 3), (2, 3)]
    ours.sequential_matcher("--SequentialMatching.overlap=1", database_path="features.db")
    assert pairs("features.db") == [(1, 2), (1, 3), (2, 3), (2, 4), (3, 5), (4, 5)]


def test_images_that_look_alike_are_found_among_others(ours):
    for seed in (1, 2, 3):
        ours.render(f"scenes/{seed}", images=4, seed=seed, width=320, height=240)
    ours.feature_extractor(database_path="new.db", image_path="scenes")
    choice = "--VocabTreeMatching.num_images=2"
    ours.vocab_tree_matcher(choice, database_path="new.db")
    assert len(pairs("new.db")) <= 24
    verified = sql("new.db", "SELECT pair_id FROM two_view_geometries WHERE rows > 0")
    scenes = [{(i - 1) // 4 for i in divmod(key, 2147483647)} for (key,) in verified]
    assert all(scenes.count({scene}) >= 3 for scene in range(3))
    assert "0 new pairs" in ours.vocab_tree_matcher(choice, database_path="new.db")


def test_hlocs_keypoints_and_matches_are_verified_and_mapped(ours, shoot):
    with (
        pycolmap.Database.open("matches.db") as source,
        pycolmap.Database.open("hloc.db") as database,
    ):
        camera = source.read_camera(1)
        camera.camera_id = 4
        database.write_camera(camera, use_camera_id=True)
        for i, name in enumerate(shoot.names, 1):  # Ids with gaps, against the order of the names.
            image = pycolmap.Image(name=name, camera_id=4, image_id=20 - 2 * i)
            database.write_image(image, use_image_id=True)
            database.write_keypoints(20 - 2 * i, source.read_keypoints(i)[:, :2])
        for i, j in pairs("matches.db")[:-1]:
            database.write_matches(20 - 2 * i, 20 - 2 * j, source.read_matches(i, j))
    lines = [f"{shoot.names[i - 1]} {shoot.names[j - 1]}" for i, j in pairs("matches.db")[:-1]]
    Path("list.txt").write_text("\n".join(lines))
    ours.matches_importer(database_path="hloc.db", match_list_path="list.txt")
    assert "has no descriptors" in ours.exhaustive_matcher(database_path="hloc.db", status=1)
    before = Path("hloc.db").read_bytes()
    ours.mapper(database_path="hloc.db", image_path="images", output_path="sparse")
    assert Path("hloc.db").read_bytes() == before
    model = shoot.check("sparse/0")
    assert list(model.cameras) == [4]
    assert model.images[18].name == shoot.names[0]


@pytest.mark.parametrize(
    ("command", "damage", "message"),
    [
        ("mapper", "INSERT INTO rig_sensors VALUES (1, 2, 0, NULL)", "rig 1 has 2 sensors"),
        ("mapper", "UPDATE cameras SET model = 11", "camera 1: camera model RAD_TAN"),
        ("mapper", "UPDATE cameras SET params = zeroblob(24)", "has 4 parameters"),
        ("mapper", "UPDATE cameras SET params = zeroblob(32)", "its focal length is 0"),
        ("mapper", "UPDATE images SET camera_id = 9", "has camera 9"),
        ("mapper", "UPDATE keypoints SET rows = rows + 1", "expected 2, 4 or 6 columns"),
        ("mapper", "DELETE FROM keypoints WHERE image_id = 2", "is matched to keypoint"),
        ("mapper", "UPDATE two_view_geometries SET cols = 3", "expected 2 columns"),
        ("mapper", "DELETE FROM two_view_geometries", "run a matcher first"),
        ("mapper", "DROP TABLE keypoints", "not a sound COLMAP database"),
        ("exhaustive_matcher", "UPDATE descriptors SET cols = 512", "are not SIFT's"),
        ("exhaustive_matcher", "UPDATE descriptors SET rows = 3", "but 3 descriptors"),
        ("exhaustive_matcher", "DELETE FROM keypoints", "run feature_extractor first"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(ours, command, damage, message):
    path, out = (
        ("matches.db", ["--output_path=out"]) if command == "mapper" else ("features.db", [])
    )
    sql(path, damage)
    before = Path(path).read_bytes()
    assert message in getattr(ours, command)(*out, database_path=path, status=1)
    assert Path(path).read_bytes() == before
    assert not Path("out").exists()


def test_deleted_keypoints_are_found_again_unless_matches_rest_on_them(ours, shoot):
    for path in ("features.db", "matches.db"):
        sql(path, "DELETE FROM keypoints WHERE image_id = 2")
    assert "1 new photos" in extract(ours, path="features.db")
    counts = "SELECT k.rows, d.rows FROM keypoints k JOIN descriptors d USING (image_id)"
    assert sql("features.db", counts + " WHERE image_id = 2") == [(200, 200)]
    before = dump("matches.db")
    message = extract(ours, path="matches.db", status=1)
    assert f"matches.db: {shoot.names[1]} has matches but no keypoints" in message
    assert dump("matches.db") == before


def test_other_files_are_not_taken_for_databases(ours, shoot):
    photo = Path("images", shoot.names[0])
    before = photo.read_bytes()
    assert "not a sound COLMAP database" in extract(ours, path=photo, status=1)
    assert photo.read_bytes() == before
    assert "does not exist" in ours.exhaustive_matcher(database_path="absent.db", status=1)
    assert "cannot open" in extract(ours, path="absent/new.db", status=1)
    assert not list(Path().glob("absent*"))
