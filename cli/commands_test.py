"""COLMAP's options, and the commands that write models."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pycolmap
import pytest

import tiepoint as tp

pytestmark = pytest.mark.usefixtures("here")
MATCHERS = ["exhaustive", "sequential", "spatial", "transitive", "vocab_tree"]
COMMANDS = [
    *("feature_extractor", "matches_importer", "mapper", "point_triangulator", "image_registrator"),
    *("bundle_adjuster", "image_undistorter", "model_converter", "model_analyzer"),
    *(f"{kind}_matcher" for kind in MATCHERS),
]


def poses(model):
    return {image.name: image.cam_from_world().matrix() for image in model.images.values()}


def assert_kept(before, after):
    for name, pose in poses(before).items():
        np.testing.assert_allclose(poses(after)[name], pose, rtol=0, atol=1e-12)
    assert list(after.cameras[1].params) == list(before.cameras[1].params)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_of_colmap_3_8_is_known(ours, colmap, command):
    text = subprocess.run([colmap.name, command, "-h"], capture_output=True, text=True, check=False)
    names = re.findall(r"^ +(--\S+) arg", text.stdout + text.stderr, re.MULTILINE)
    assert len(names) > 4
    given = [f"{name}=1" for name in names if name != "--project_path"]
    assert "Usage: tiepoint" in getattr(ours, command)(*given, "--help")


def test_options_are_obeyed_listed_or_refused(ours):
    def match(*arguments, status=0):
        return ours.exhaustive_matcher("--database_path", "matches.db", *arguments, status=status)

    for group in ("SiftMatching", "FeatureMatching"):
        output = match(f"--{group}.use_gpu", "False", f"--{group}.num_threads=1")
        assert "device: cpu (as asked), 1 CPU thread" in output
        assert "no effect" not in output
    output = match("--SiftMatching.confidence=1", "--log_level", "-1", "--log_level=2")
    assert output.count("no effect") == output.count("--log_level") == 1
    assert "--SiftMatching.confidence" in output
    assert "as asked" in match("--SiftMatching.use_g=0")

    for arguments, message in [
        (["--SiftMatcher.use_gpu=1"], "the nearest is --SiftMatching.use_gpu"),
        (["--block_size=1"], "the nearest is --ExhaustiveMatching.block_size"),
        (["--SiftMatching.max=1"], "has no option"),
        (["--SiftMatching.use_gpu=maybe"], "is 'maybe': expected 1, 0"),
        (["--SiftMatching.num_threads=2x"], "expected a whole number"),
        (["--SiftMatching.use_gpu"], "needs a value"),
        (["--FeatureMatching.type=ALIKED_LIGHTGLUE"], "only SIFT or"),
        (["stray"], "belongs to no option"),
    ]:
        assert message in match(*arguments, status=2)
    assert "only 1 is" in ours.global_mapper("--GlobalMapper.ba_refine_points3D=off", status=2)
    assert "needs --database_path" in ours.exhaustive_matcher(status=2)
    assert "the nearest is exhaustive_matcher" in ours.exhaustive_match(status=2)


def test_asking_for_a_gpu_that_is_not_there_runs_on_the_cpu(ours, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    asked = ("--SiftMatching.use_gpu=1", "--SiftMatching.gpu_index=1,2")
    assert "device: cpu (" in ours.exhaustive_matcher(*asked, database_path="matches.db")


def test_a_project_file_gives_options_and_the_command_line_overrides_it(ours):
    Path("project.ini").write_text(
        "database_path=matches.db\nimage_path=images\n[Mapper]\nnum_threads=7\n"
        "[SiftMatching]\nuse_gpu=false\nnum_threads=2\n"
    )
    output = ours.exhaustive_matcher("--SiftMatching.num_threads=1", project_path="project.ini")
    assert "device: cpu (as asked), 1 CPU thread" in output


def test_the_steps_give_the_model_of_reconstruct(ours):
    ours.reconstruct("images", "out", "--max-features=1500")
    whole, stepped = pycolmap.Reconstruction("out/sparse/0"), pycolmap.Reconstruction("0")
    assert stepped.num_points3D() == pytest.approx(whole.num_points3D(), rel=0.01)
    np.testing.assert_allclose(stepped.cameras[1].params[:3], whole.cameras[1].params[:3], 1e-3)


@pytest.mark.parametrize("name", ["SIMPLE_PINHOLE", "PINHOLE", "FULL_OPENCV", "THIN_PRISM_FISHEYE"])
def test_the_mapper_keeps_the_cameras_model(ours, shoot, name):
    ours.feature_extractor(
        f"--ImageReader.camera_model={name}",
        "--SiftExtraction.max_num_features=800",
        database_path="new.db",
        image_path="images",
    )
    ours.exhaustive_matcher(database_path="new.db")
    ours.mapper(database_path="new.db", output_path="out")
    assert shoot.check("out/0", degrees=2).cameras[1].model.name == name


@pytest.mark.parametrize("name", ["SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL"])
def test_simple_cameras_keep_a_central_principal_point_unless_asked(ours, name):
    """Of a capture that constrains it, and whose true one is 6 pixels off."""
    options = pycolmap.SyntheticDatasetOptions(
        num_rigs=1, num_frames_per_rig=10, num_points3D=300, camera_width=1000, camera_height=800
    )
    options.camera_model_id = pycolmap.CameraModelId.SIMPLE_PINHOLE
    options.camera_params = [900, 506, 400]
    pycolmap.set_random_seed(1)
    with pycolmap.Database.open("off.db") as database:
        pycolmap.synthesize_dataset(options, database)
        database.update_camera(pycolmap.Camera.create_from_model_name(1, name, 900, 1000, 800))

    def centre(*options):
        ours.mapper(*options, database_path="off.db", output_path="out")
        return pycolmap.Reconstruction("out/0").cameras[1].principal_point_x

    assert centre() == (pytest.approx(506, abs=1) if name == "RADIAL" else 500)
    assert centre("--Mapper.ba_refine_principal_point=1") == pytest.approx(506, abs=1)


def test_the_mapper_leaves_a_calibration_alone_when_told_to(ours):
    Path("ids.txt").write_text("1\n")
    with pycolmap.Database.open("matches.db") as database:
        camera = pycolmap.Reconstruction("0").cameras[1]
        camera.focal_length += 1
        database.update_camera(camera)
    for options in [
        ["--Mapper.ba_refine_focal_length=0", "--Mapper.ba_refine_extra_params=0"],
        ["--Mapper.constant_camera_list_path=ids.txt"],
    ]:
        ours.mapper(*options, database_path="matches.db", output_path="out")
        assert list(pycolmap.Reconstruction("out/0").cameras[1].params) == list(camera.params)


def test_points_are_found_for_poses_that_a_user_wrote(ours, shoot):
    camera = pycolmap.Reconstruction("0").cameras[1]
    Path("known").mkdir()
    Path("known/points3D.txt").touch()
    Path("known/cameras.txt").write_text(
        f"1 SIMPLE_RADIAL {camera.width} {camera.height} {' '.join(map(str, camera.params))}\n"
    )
    with Path("known/images.txt").open("w") as file:
        for image in pycolmap.Reconstruction("0").images.values():
            pose = image.cam_from_world()
            numbers = [*np.roll(pose.rotation.quat, 1), *pose.translation]
            print(9 - image.image_id, *numbers, 1, image.name, end="\n\n", file=file)
    paths = {"database_path": "matches.db", "image_path": "images", "output_path": "out"}
    ours.point_triangulator(input_path="known", **paths)
    model = shoot.check("out")
    assert_kept(pycolmap.Reconstruction("known"), model)
    assert model.images[1].name == shoot.names[0]
    assert model.num_points3D() > 0.95 * pycolmap.Reconstruction("0").num_points3D()
    assert np.std([point.color for point in model.points3D.values()]) > 10

    ours.point_triangulator(input_path="known", refine_intrinsics=1, **paths)
    assert 0 < abs(shoot.check("out").cameras[1].focal_length - camera.focal_length) < 1
    text = Path("known/images.txt").read_text()
    Path("known/images.txt").write_text(text.replace(shoot.names[0], "other.jpg"))
    output = ours.point_triangulator(input_path="known", status=1, **paths)
    assert "other.jpg is not in the database" in output


@pytest.mark.parametrize("command", ["image_registrator", "mapper"])
@pytest.mark.parametrize("sharing", [1, 0])
def test_a_model_takes_more_images_and_stays_as_it_was(ours, shoot, command, sharing):
    Path("list.txt").write_text("\n".join(shoot.names[:4]))
    ours.mapper(
        database_path="matches.db",
        image_path="images",
        output_path="few",
        image_list_path="list.txt",
    )
    before = pycolmap.Reconstruction("few/0")
    assert before.num_images() == 4
    before.add_point3D([1, 2, 3], pycolmap.Track())  # As from a scanner.
    before.write("few/0")
    if not sharing:
        with pycolmap.Database.open("matches.db") as database:
            image = database.read_image(5)
            own = pycolmap.Image(shoot.names[4], camera_id=2, image_id=image.image_id)
            database.write_camera(database.read_camera(1))
            database.update_image(own)
    getattr(ours, command)(
        "--Mapper.fix_existing_images=1",
        database_path="matches.db",
        image_path="images",
        input_path="few/0",
        output_path="out",
    )
    after = shoot.check("out", degrees=2)
    assert_kept(before, after)
    focal = after.images[5].camera.focal_length
    assert focal == pytest.approx(before.cameras[1].focal_length, rel=0.02)
    if command == "mapper":
        assert after.num_points3D() > before.num_points3D()
        return
    assert set(after.points3D) == set(before.points3D)
    for key, point in before.points3D.items():
        assert list(after.points3D[key].xyz) == list(point.xyz)
        assert list(after.points3D[key].color) == list(point.color)


def test_a_model_without_points_places_no_images(ours):
    model = pycolmap.Reconstruction("0")
    model.delete_all_points2D_and_points3D()
    model.write("0")
    paths = {"database_path": "matches.db", "input_path": "0", "output_path": "out"}
    assert "run point_triangulator first" in ours.image_registrator(status=1, **paths)


def test_the_undistorter_keeps_its_input_and_counts_what_it_writes(ours, shoot):
    model = pycolmap.Reconstruction("0")
    camera = model.cameras[1]
    camera.params = [camera.focal_length, camera.width / 2 + 9, camera.height / 2]
    camera.model = pycolmap.CameraModelId.SIMPLE_PINHOLE
    Path("work/sparse").mkdir(parents=True)
    model.write("work/sparse")
    Path("list.txt").write_text(f"{shoot.names[0]}\nnever placed.jpg")
    paths = {"image_path": "images", "input_path": "work/sparse", "image_list_path": "list.txt"}
    assert "would be lost" in ours.image_undistorter(output_path="work", status=1, **paths)
    for _ in range(2):
        assert "out: 1 pinhole" in ours.image_undistorter(output_path="out", **paths)


@pytest.mark.parametrize("fault", ["signal=KILL", "error=EIO"])
def test_no_kill_or_error_leaves_a_mix_of_two_models(ours, fault):
    def contents():
        return {path.name: path.read_bytes() for path in Path("0").glob("*.bin")}

    if not shutil.which("strace") or subprocess.run(["strace", "true"], check=False).returncode:
        pytest.skip("needs strace")
    old = contents()
    words = ours.words("bundle_adjuster", input_path="0", output_path="0", device="cpu")
    for step in range(1, 12):  # Five files go aside, and five take their places.
        tracing = ["strace", "-f", "-etrace=/^rename", f"-einject=/^rename:{fault}:when={step}"]
        subprocess.run([*tracing, *words], capture_output=True, check=False)
        if fault == "signal=KILL" and 1 < step < 11:
            assert "was cut off" in ours.model_analyzer(path="0", status=1)
            for path in Path("0").glob("*.before-write"):
                path.replace(path.with_suffix(""))
        assert (contents() == old) == (step < 11)
        assert not list(Path("0").glob("*.before-write"))


def test_a_model_of_other_keypoints_is_refused(ours):
    ours.image_undistorter(image_path="images", input_path="0", output_path="u", max_image_size=300)
    output = ours.mapper(
        database_path="matches.db", input_path="u/sparse", output_path="o", status=1
    )
    assert "are not the same in the model and in the database" in output


def test_the_adjuster_frees_a_whole_lens_when_asked_or_when_it_pays(ours):
    def adjusted(folder, *options):
        ours.bundle_adjuster(*options, input_path=folder, output_path="out")
        return pycolmap.Reconstruction("out").cameras[1].params

    model = pycolmap.Reconstruction("0")
    camera = model.cameras[1]
    camera.params = [camera.params[0], *camera.params, 0, 0, 0]
    camera.model = pycolmap.CameraModelId.OPENCV
    Path("full").mkdir()
    model.write("full")
    assert adjusted("full")[6] == 0
    assert adjusted("full", "--BundleAdjustment.refine_extra_params=1")[6] != 0
    for image in model.images.values():
        for point in image.points2D:
            flat = camera.cam_from_img(point.xy)
            shift = [2 * flat[0] * flat[1], flat[0] ** 2 + 3 * flat[1] ** 2]
            point.xy = point.xy + 0.02 * camera.params[0] * np.array(shift)
    model.write("full")
    assert adjusted("full")[6] == pytest.approx(0.02, abs=0.003)


def test_the_adjuster_fits_poses_to_points_that_it_must_not_move(ours):
    model = tp.read_model("0")
    truth = tp.adjust_model(model, refine_points=False).images[2].center
    model.images[2].cam_from_world[:, 3] += 0.05
    model.write("moved")
    ours.bundle_adjuster(
        "--BundleAdjustment.refine_points3D=0", input_path="moved", output_path="o"
    )
    for adjusted in tp.read_model("o"), tp.adjust_model(model, refine_points=False):
        np.testing.assert_array_equal(adjusted.points, model.points)
        np.testing.assert_allclose(adjusted.images[2].center, truth, atol=0.005)


@pytest.mark.parametrize("command", ["mapper", "point_triangulator", "image_registrator"])
def test_a_folder_that_cannot_be_written_is_refused_before_the_work(ours, command):
    start = {} if command == "mapper" else {"input_path": "0"}
    run = getattr(ours, command)
    output = run(database_path="matches.db", output_path="matches.db/out", status=1, **start)
    assert "cannot write" in output
    assert "device:" not in output
    run(database_path="absent.db", output_path="new/out", status=1, **start)
    assert not Path("new").exists()


def test_converter_and_analyzer(ours):
    ours.model_converter(input_path="0", output_path="points.ply", output_type="ply")
    cloud, model = pycolmap.Reconstruction(), pycolmap.Reconstruction("0")
    cloud.import_PLY("points.ply")
    assert cloud.num_points3D() == model.num_points3D()
    figures = dict(line.split(": ") for line in ours.model_analyzer(path="0").splitlines())
    assert int(figures["Observations"]) == model.compute_num_observations()
    assert float(figures["Mean reprojection error"][:-2]) == pytest.approx(
        model.compute_mean_reprojection_error(), abs=1e-5
    )
    output = ours.model_converter(input_path="0", output_path="x", output_type="NVM", status=2)
    assert "only BIN, TXT or PLY" in output
