"""`tiepoint optimize`, run as users run it, against costs that NumPy and pycolmap work out."""

import json
import subprocess

import numpy as np
import pycolmap
import pytest

PLANAR = """\
VERTEX_SE2 10 0 0 0
VERTEX_SE2 30 1.1 0.9 3.1
VERTEX_SE2 20 1 0.1 1.5
EDGE_SE2 10 20 1 0 1.57 40 3 -2 50 1 90
EDGE_SE2 20 30 1 0 1.65 40 3 -2 50 1 90
EDGE_SE2 30 10 1.2 1 -3.1 10 0 0 10 0 0
"""
INFORMATION = "9 1 0 2 0 0 9 0 0 -1 0 9 0 0 3 40 2 0 40 0 40"
SPATIAL = f"""\
VERTEX_SE3:QUAT 0 0 0 0 0 0 0 1
VERTEX_SE3:QUAT 1 1 0.1 0 0 0.6 0 -0.8
VERTEX_SE3:QUAT 2 1 1 0.3 0.5 0.5 0.5 0.5
EDGE_SE3:QUAT 0 1 1 0 0 0 -0.5 0.1 0.8 {INFORMATION}
EDGE_SE3:QUAT 1 2 0 1 0 0.6 0.7 0.1 0.1 {INFORMATION}
EDGE_SE3:QUAT 0 2 1 1 0 1 1 1 1 {INFORMATION}
"""
BAL = """\
2 2 4
0 0 -10.5 20.25
1 0 -60 21
1 1 30 -41
0 1 80 -40
0.01 0.02 -0.03 0 0 -5 500 0.01 0.001
0 0 0 -0.5 0 -5 510 0 0
-0.1 0.2 0
0.8 -0.4 0.1
"""


def run(*arguments):
    command = ["tiepoint", "optimize", *arguments]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def optimize(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def optimize_text(folder, text, *options):
    (folder / "in").write_bytes(text.encode())
    summary = optimize(folder / "in", folder / "out", *options)
    return summary, (folder / "out").read_text()


def rigid(numbers):
    if len(numbers) == 3:
        x, y, angle = numbers
        numbers = np.array([x, y, 0, 0, 0, np.sin(angle / 2), np.cos(angle / 2)])
    turn = pycolmap.Rotation3d(numbers[3:] / np.linalg.norm(numbers[3:]))
    return pycolmap.Rigid3d(turn, numbers[:3])


def g2o_cost(text):
    records = [(tag, np.array(rest, float)) for tag, *rest in map(str.split, text.splitlines())]
    poses = {row[0]: rigid(row[1:]) for tag, row in records if tag.startswith("VERTEX")}
    cost = 0
    for row in (row for tag, row in records if tag.startswith("EDGE")):
        size, end = (3, 5) if len(row) == 11 else (6, 9)
        miss = rigid(row[2:end]).inverse() * poses[row[0]].inverse() * poses[row[1]]
        *vector, w = miss.rotation.quat * np.sign(miss.rotation.quat[3])
        planar = [*miss.translation[:2], 2 * np.arctan2(vector[2], w)]
        error = np.array(planar if size == 3 else [*miss.translation, *vector])
        upper = np.zeros((size, size))
        upper[np.triu_indices(size)] = row[end:]
        cost += error @ (upper + np.triu(upper, 1).T) @ error / 2
    return cost


def bal_cost(text):
    numbers = np.array(text.split(), float)
    cameras, _, count = numbers[:3].astype(int)
    seen, lenses, points = np.split(numbers[3:], [4 * count, 4 * count + 9 * cameras])
    cost = 0
    for camera, point, *pixel in seen.reshape(-1, 4):
        turn, shift, (f, k1, k2) = lenses.reshape(-1, 3, 3)[int(camera)]
        local = pycolmap.Rotation3d(turn) * points.reshape(-1, 3)[int(point)] + shift
        flat = -local[:2] / local[2]
        r2 = flat @ flat
        cost += np.sum((f * (1 + k1 * r2 + k2 * r2**2) * flat - pixel) ** 2) / 2
    return cost


@pytest.mark.parametrize(
    ("text", "cost"),
    [(PLANAR, g2o_cost), (SPATIAL, g2o_cost), (BAL, bal_cost)],
    ids=["2D", "3D", "BAL"],
)
def test_reports_the_costs_of_the_files_however_they_were_saved(tmp_path, text, cost):
    summary, written = optimize_text(tmp_path, text)
    assert summary["initial_cost"] == pytest.approx(cost(text), rel=1e-9)
    assert summary["final_cost"] == pytest.approx(cost(written), rel=1e-9, abs=1e-12)
    assert summary["final_cost"] < 0.9 * summary["initial_cost"]
    assert summary["device"] == "cpu"
    for variant in (
        text.replace("\n", "\r\n"),
        "\ufeff" + text,
        text.replace(" ", "\t"),
        "\n# a comment\n" + text.replace("\n", " \n\n"),
        text.replace(" 0 ", " +0 "),
        text.rstrip(),
    ):
        assert optimize_text(tmp_path, variant)[1].replace("+0", "0").split() == written.split()


def test_keeps_fixed_vertices_ids_and_edges(tmp_path):
    summary, written = optimize_text(tmp_path, "FIX 20 30\n" + PLANAR)
    lines = written.splitlines()
    vertices = np.array([line.split()[1:] for line in lines[:3]], float)
    assert vertices[1:] == pytest.approx(np.array([[20, 1, 0.1, 1.5], [30, 1.1, 0.9, 3.1]]), 1e-15)
    assert vertices[0, 0] == 10
    assert vertices[0, 1:].all()
    assert lines[3:] == ["FIX 20 30", *PLANAR.splitlines()[3:]]
    assert summary["converged"]


def test_places_vertices_that_the_file_leaves_out(tmp_path):
    summary, written = optimize_text(tmp_path, PLANAR[PLANAR.index("EDGE") :])
    assert g2o_cost(written) == pytest.approx(summary["final_cost"])
    assert summary["final_cost"] == pytest.approx(optimize_text(tmp_path, PLANAR)[0]["final_cost"])


def test_warns_of_negative_information(tmp_path):
    (tmp_path / "in").write_text(PLANAR.replace("10 0 0 10", "10 20 0 10"))
    done = run(tmp_path / "in", tmp_path / "out")
    assert done.returncode == 0
    assert "1 of 3 edges has negative eigenvalues" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1: the file holds no vertex and no edge"),
        ("BZh9\0", "not UTF-8 text"),
        (PLANAR + "VERTEX_XY 4 0 0", "line 7: the record 'VERTEX_XY' is not supported"),
        (PLANAR + SPATIAL, "line 7: 2D and 3D records are mixed"),
        (PLANAR + "VERTEX_SE2 20 0 0 0", "line 7: vertex 20 is given twice"),
        ("FIX 11\n" + PLANAR, "line 1: the file has no vertex 11"),
        (PLANAR.replace("SE2 20 30", "SE2 20 31"), "line 5: the file has no vertex 31"),
        (PLANAR.replace("1.57", "nan"), "line 4: the pose needs a finite number, not 'nan'"),
        (PLANAR.replace("1.57", "1,57"), "line 4: the pose needs a finite number, not '1,57'"),
        (PLANAR.replace(" 1.57", ""), "line 4: the line ends before the information matrix"),
        (PLANAR.replace(" 1.57", " 1 2"), "line 4: '90' is one field too many"),
        (PLANAR.replace("1.1", "1e200"), "is not finite"),
        (SPATIAL.replace("1 1 1 1 ", "0 0 0 0 "), "line 6: the quaternion cannot be normalised"),
        (BAL.replace("2 2 4", "2 2 400000000"), "line 1: it announces 2 cameras"),
        (BAL.replace("1 1 30", "1 2 30"), "line 4: an observation's point is 2"),
        (BAL[:-5], "line 9: the file ends before a point is complete"),
        (BAL.replace("-0.03", "1e307"), "line 6: a camera's pose is too large"),
        (BAL + "1", "line 10: more follows the last point"),
        (BAL.replace("0.2 0\n", "0.2 5\n"), "is not finite"),
    ],
)
def test_refuses_by_file_and_line_and_keeps_the_old_output(tmp_path, text, cause):
    (tmp_path / "in").write_text(text)
    earlier = BAL if text[:1].isdigit() else PLANAR
    (tmp_path / "out").write_text(earlier)
    done = run(tmp_path / "in", tmp_path / "out", "--json")
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert str(tmp_path / "in") in done.stderr
    assert (tmp_path / "out").read_text() == earlier
    assert len(list(tmp_path.iterdir())) == 2


def write_colmap_model(folder, cameras_in_rig=1):
    """With gaps in its ids, noise in its keypoints, and its points moved off."""
    pycolmap.set_random_seed(1)
    model = pycolmap.synthesize_dataset(
        pycolmap.SyntheticDatasetOptions(
            num_rigs=2, num_cameras_per_rig=cameras_in_rig, num_frames_per_rig=4, num_points3D=80
        )
    )
    pycolmap.synthesize_noise(
        pycolmap.SyntheticNoiseOptions(point2D_stddev=0.5, point3D_stddev=0.02), model
    )
    model.delete_point3D(3)
    model.deregister_frame(2)
    folder.mkdir()
    model.write(folder)
    return pycolmap.Reconstruction(folder)


def colmap_cost(model):
    return sum(
        np.sum((image.project_point(model.points3D[seen.point3D_id].xyz) - seen.xy) ** 2) / 2
        for image in model.images.values()
        for seen in image.get_observation_points2D()
    )


def test_adjusts_a_colmap_model_as_colmap_does_and_keeps_its_ids(tmp_path):
    before = write_colmap_model(tmp_path / "in")
    summary = optimize(tmp_path / "in", tmp_path / "out")
    after = pycolmap.Reconstruction(tmp_path / "out")
    assert summary["initial_cost"] == pytest.approx(colmap_cost(before), rel=1e-4)
    assert summary["final_cost"] == pytest.approx(colmap_cost(after), rel=1e-4)
    assert set(after.points3D) == set(before.points3D)
    for image_id, image in before.images.items():
        assert after.images[image_id].name == image.name
        assert after.images[image_id].points2D == image.points2D
    centre = before.cameras[1].principal_point_x
    assert after.cameras[1].principal_point_x == centre
    stated_error = after.compute_mean_reprojection_error()
    after.update_point_3d_errors()
    assert stated_error == pytest.approx(after.compute_mean_reprojection_error(), rel=1e-3)
    pycolmap.bundle_adjustment(before)
    assert summary["final_cost"] == pytest.approx(colmap_cost(before), rel=1e-3)

    freed = optimize(tmp_path / "out", tmp_path / "out", "--free-principal-point")
    assert freed["final_cost"] < summary["final_cost"]
    assert pycolmap.Reconstruction(tmp_path / "out").cameras[1].principal_point_x != centre
    robust = optimize(tmp_path / "in", tmp_path / "out", "--loss-scale", "1")
    assert robust["initial_cost"] < summary["initial_cost"] / 2


def test_a_text_model_stays_text_and_is_not_hidden_behind_a_binary_one(tmp_path):
    (text := tmp_path / "text").mkdir()
    write_colmap_model(tmp_path / "binary").write_text(text)
    assert "another format" in run(text, tmp_path / "binary").stderr
    summary = optimize(text, text)
    assert {path.suffix for path in text.iterdir()} == {".txt"}
    assert summary["final_cost"] == pytest.approx(colmap_cost(pycolmap.Reconstruction(text)), 1e-4)


def test_refuses_what_it_cannot_honour(tmp_path):
    rigs, plain, graph, out = (tmp_path / name for name in ("rigs", "plain", "graph", "out"))
    write_colmap_model(rigs, cameras_in_rig=2)
    write_colmap_model(plain)
    (plain / "rigs.bin").unlink()
    (plain / "frames.bin").unlink()
    graph.write_text(PLANAR)
    for arguments, cause in (
        ((rigs, out), "has a rig of 2 sensors, which is not supported"),
        ((plain, rigs), "has a rig of 2 sensors, which would be lost"),
        ((plain, graph), "it is not a folder"),
        ((graph, plain), "it is not a regular file"),
        ((tmp_path / "missing", out), "No such file"),
        ((graph, out, "--free-principal-point"), "has no principal point"),
        ((graph, out, "--loss-scale", "-1"), "loss_scale is -1"),
        ((graph, out, "--device", "tpu"), "tpu"),
    ):
        done = run(*arguments)
        assert done.returncode == 1
        assert cause in done.stderr
        assert not out.exists()


def test_fixed_vertices_without_poses_are_not_pinned_together(tmp_path):
    chain = tmp_path / "chain.g2o"
    edges = "".join(f"EDGE_SE2 {i} {i + 1} 1 0 0 100 0 0 100 0 100\n" for i in range(3))
    chain.write_text(edges + "FIX 0 3\n")
    assert json.loads(run(chain, chain, "--json").stdout)["final_cost"] < 1e-12


@pytest.mark.parametrize("content", [BAL, "my notes"])
def test_a_file_of_another_format_is_not_replaced(tmp_path, content):
    (tmp_path / "in").write_text(PLANAR)
    (tmp_path / "out").write_text(content)
    assert "will not be replaced" in run(tmp_path / "in", tmp_path / "out").stderr
    assert (tmp_path / "out").read_text() == content


def test_a_model_of_other_images_is_not_replaced(tmp_path):
    for name, frames in (("in", 3), ("out", 4)):
        (tmp_path / name).mkdir()
        options = pycolmap.SyntheticDatasetOptions(num_frames_per_rig=frames, num_points3D=20)
        pycolmap.synthesize_dataset(options).write(tmp_path / name)
    before = (tmp_path / "out/images.bin").read_bytes()
    assert "other images" in run(tmp_path / "in", tmp_path / "out").stderr
    assert (tmp_path / "out/images.bin").read_bytes() == before


def test_writing_in_place_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "private.g2o", tmp_path / "link.g2o"
    target.write_text(PLANAR)
    target.chmod(0o600)
    link.symlink_to(target)
    assert run(link, link).returncode == 0
    assert link.is_symlink()
    assert target.read_text() != PLANAR
    assert target.stat().st_mode & 0o777 == 0o600
