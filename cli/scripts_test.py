"""The calls that users' scripts make to COLMAP, word for word, and what each then needs."""

import shlex
import struct
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pycolmap
import pytest

pytestmark = pytest.mark.usefixtures("here")


def run(script):
    """Each line as arguments of `tiepoint`. Returns the last one's standard output."""
    for line in script.strip().splitlines():
        words = ["tiepoint", *shlex.split(line)]
        result = subprocess.run(words, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
    return result.stdout


def test_gaussian_splatting(shoot):
    Path("distorted/sparse").mkdir(parents=True)
    run("""
        feature_extractor --database_path distorted/database.db --image_path images \
            --ImageReader.single_camera 1 --ImageReader.camera_model OPENCV \
            --SiftExtraction.use_gpu 1
        exhaustive_matcher --database_path distorted/database.db --SiftMatching.use_gpu 1
        mapper --database_path distorted/database.db --image_path images \
            --output_path distorted/sparse --Mapper.ba_global_function_tolerance=0.000001
        image_undistorter --image_path images --input_path distorted/sparse/0 \
            --output_path out --output_type COLMAP""")
    assert shoot.check("distorted/sparse/0").cameras[1].model.name == "OPENCV"
    model = shoot.check("out/sparse")
    (camera,) = model.cameras.values()
    assert camera.model.name == "PINHOLE"
    assert list(camera.params[2:]) == [camera.width / 2, camera.height / 2]

    # The points fall on pixels of their own colour in the undistorted images.
    for image in model.images.values():
        photo = cv2.imread(f"out/images/{image.name}")[..., ::-1].astype(int)
        assert photo.shape == (camera.height, camera.width, 3)
        points = [model.points3D[each.point3D_id] for each in image.get_observation_points2D()]
        pixels = np.array([image.project_point(point.xyz) for point in points]).astype(int)
        x, y = pixels.clip(0, [camera.width - 1, camera.height - 1]).T
        colours = np.array([point.color for point in points])
        miss = np.median(abs(photo[y, x] - colours))
        assert miss < 0.6 * np.median(abs(photo[y, x - 3] - colours))


def test_nerfstudio(shoot):
    versions = [line.split(" ")[1] for line in run("-h").split("\n") if line.startswith("COLMAP")]
    assert versions == ["3.8"]
    mask = np.full_like(cv2.imread(f"images/{shoot.names[0]}", cv2.IMREAD_GRAYSCALE), 255)
    mask[:40] = 0
    cv2.imwrite("mask.png", mask)
    run("""
        feature_extractor --database_path database.db --image_path images \
            --ImageReader.single_camera 1 --ImageReader.camera_model OPENCV \
            --SiftExtraction.use_gpu 1 --ImageReader.camera_mask_path mask.png
        vocab_tree_matcher --database_path database.db --SiftMatching.use_gpu 1 \
            --VocabTreeMatching.vocab_tree_path "no such/vocab_tree.fbow"
        mapper --database_path database.db --image_path images --output_path sparse \
            --Mapper.ba_global_function_tolerance=1e-6
        bundle_adjuster --input_path sparse/0 --output_path sparse/0 \
            --BundleAdjustment.refine_principal_point 1""")
    model = shoot.check("sparse/0")
    assert list(model.cameras) == [1]
    assert model.cameras[1].model.name == "OPENCV"
    assert model.cameras[1].principal_point_x != model.cameras[1].width / 2
    assert min(each.xy[1] for image in model.images.values() for each in image.points2D) >= 40


def test_instant_ngp(shoot):
    run("""
        feature_extractor --ImageReader.camera_model OPENCV --ImageReader.camera_params "" \
            --SiftExtraction.estimate_affine_shape=true --SiftExtraction.domain_size_pooling=true \
            --ImageReader.single_camera 1 --database_path colmap.db --image_path images
        sequential_matcher --SiftMatching.guided_matching=true --database_path colmap.db
        mapper --database_path colmap.db --image_path images --output_path sparse
        bundle_adjuster --input_path sparse/0 --output_path sparse/0 \
            --BundleAdjustment.refine_principal_point 1
        model_converter --input_path sparse/0 --output_path text --output_type TXT""")
    shoot.check("text")
    # It counts lines, and splits them at single blanks.
    lines = [line for line in Path("text/images.txt").read_text().splitlines() if line[0] != "#"]
    assert [line.split(" ")[9] for line in lines[::2]] == shoot.names
    assert Path("text/cameras.txt").read_text().splitlines()[-1].split(" ")[1] == "OPENCV"


@pytest.mark.parametrize("matcher", ["exhaustive", "transitive", "vocab_tree"])
def test_instant_ngp_may_choose_another_matcher(matcher):
    assert "10 new pairs" in run(f"""
        {matcher}_matcher --SiftMatching.guided_matching=true --database_path features.db \
            --VocabTreeMatching.vocab_tree_path tree.bin""")


def test_llff(shoot):
    Path("images/0.jpg").touch()  # It sorts first, and must not take an id.
    run("""
        feature_extractor --database_path database.db --image_path images \
            --ImageReader.single_camera 1
        exhaustive_matcher --database_path database.db
        mapper --database_path database.db --image_path images --output_path sparse \
            --Mapper.num_threads 16 --Mapper.init_min_tri_angle 4 --Mapper.multiple_models 0 \
            --Mapper.extract_colors 0""")
    camera = shoot.check("sparse/0").cameras[1]
    assert list(camera.params[1:3]) == [camera.width / 2, camera.height / 2]
    data, at, records = Path("sparse/0/images.bin").read_bytes(), 8, []
    while at < len(data):
        end = data.index(0, at + 64)
        records.append((struct.unpack_from("<I", data, at)[0], data[at + 64 : end].decode()))
        at = end + 9 + 24 * struct.unpack_from("<Q", data, end + 1)[0]
    assert records == list(enumerate(shoot.names, 1))


FEW = "--SiftExtraction.max_num_features=1000"


def test_colmap_3_8_maps_our_matches(colmap, shoot):
    Path("sparse").mkdir()
    colmap.mapper(database_path="matches.db", image_path="images", output_path="sparse")
    shoot.check("sparse/0", degrees=2)


def test_we_map_the_matches_of_colmap_3_8(ours, colmap, shoot):
    colmap.feature_extractor(
        *("--SiftExtraction.use_gpu=0", "--SiftExtraction.first_octave=0", FEW),
        "--ImageReader.single_camera=1",
        database_path="theirs.db",
        image_path="images",
    )
    colmap.exhaustive_matcher("--SiftMatching.use_gpu=0", database_path="theirs.db")
    ours.mapper(database_path="theirs.db", image_path="images", output_path="sparse")
    shoot.check("sparse/0", degrees=2)
    assert "Registered images: 5" in colmap.model_analyzer(path="sparse/0")


@pytest.mark.parametrize("mapping", [pycolmap.incremental_mapping, pycolmap.global_mapping])
def test_pycolmap_maps_our_matches(ours, shoot, mapping):
    # Its global mapper rests on the stored geometry, and so on a focal length.
    camera = pycolmap.Reconstruction("0").cameras[1]
    ours.feature_extractor(
        f"--ImageReader.camera_params={camera.params_to_string()}",
        FEW,
        database_path="known.db",
        image_path="images",
    )
    ours.exhaustive_matcher(database_path="known.db")
    Path("sparse").mkdir()
    mapping("known.db", "images", "sparse")
    shoot.check("sparse/0", degrees=2)


def test_we_match_and_map_the_features_of_pycolmap_and_it_goes_on(ours, shoot):
    options = pycolmap.FeatureExtractionOptions()
    options.sift.first_octave = 0
    pycolmap.extract_features(
        "theirs.db",
        "images",
        image_names=shoot.names[:3],
        camera_mode=pycolmap.CameraMode.SINGLE,
        extraction_options=options,
    )
    pycolmap.match_exhaustive("theirs.db")
    ours.feature_extractor(FEW, database_path="theirs.db", image_path="images")
    assert "7 new pairs" in ours.exhaustive_matcher(database_path="theirs.db")
    ours.global_mapper(database_path="theirs.db", image_path="images", output_path="sparse")
    model = shoot.check("sparse/0", degrees=2)
    assert len(model.cameras) == 1
    Path("again").mkdir()
    pycolmap.triangulate_points(model, "theirs.db", "images", "again")
    shoot.check("again", degrees=2)
