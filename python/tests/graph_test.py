"""The factor graph, against dense linear algebra in NumPy."""

import gc
import weakref

import numpy as np
import pytest

import tiepoint as tp


def turn(vectors):
    angle = np.linalg.norm(vectors, axis=1)[:, None, None]
    k = np.cross(np.eye(3), (vectors / angle[:, 0])[:, None])
    return np.eye(3) + np.sin(angle) * k + (1 - np.cos(angle)) * k @ k


def transforms(rng, count, size, scaled=False):
    result = np.tile(np.eye(4), (count, 1, 1))
    result[:, :3, :3] = turn(rng.normal(0, size, (count, 3)))
    result[:, :3, :3] *= np.exp(rng.normal(0, size * scaled, (count, 1, 1)))
    result[:, :3, 3] = rng.normal(0, size, (count, 3))
    return result


def decay(samples, curve):
    return curve[:, 0] * np.exp(curve[:, 1] * samples[:, 0]) - samples[:, 1]


def decay_slopes(samples, curve):
    power = np.exp(curve[:, 1] * samples[:, 0])
    return np.stack([power, curve[:, 0] * samples[:, 0] * power], 1)


@pytest.fixture
def samples():
    x = np.linspace(0, 5, 50)
    return np.stack([x, 3 * np.exp(-x / 2)], 1)


@pytest.mark.parametrize("kind", ["so3", "se3", "sim3"])
def test_a_ring_of_transforms_closes(kind):
    rng = np.random.default_rng(1)
    truth = transforms(rng, 20, 0.7, kind == "sim3")
    start = truth @ transforms(rng, 20, 0.05, kind == "sim3")
    if kind == "so3":
        truth, start = truth[:, :3, :3], start[:, :3, :3]
    graph = tp.Graph()
    nodes = graph.add_variables(kind, start)
    a, b = np.arange(20), np.roll(np.arange(20), 1)
    graph.add_relative(nodes[a], nodes[b], np.linalg.inv(truth[a]) @ truth[b])
    graph.add_priors(nodes[3], truth[3])
    assert graph.solve()
    np.testing.assert_allclose(graph.states(nodes), truth[:, :3], atol=1e-9)


def test_the_chordal_start_closes_a_square_in_the_plane():
    graph = tp.Graph()
    nodes = graph.add_variables("se2", np.zeros((4, 3)))
    graph.add_relative(
        nodes, nodes[[1, 2, 3, 0]], [1, 0, np.pi / 2], information=np.diag([1, 2, 3])
    )
    assert graph.initialize_chordal()
    np.testing.assert_allclose(
        graph.states(nodes)[:, :2], [[0, 0], [1, 0], [1, 1], [0, 1]], atol=1e-9
    )


@pytest.mark.parametrize("jacobians", ["auto", "recomputed"])
@pytest.mark.parametrize("place", ["numpy", "cupy"], indirect=True)
def test_a_bundle_recovers_its_camera_and_shows_its_outlier(jacobians, place):
    rng = np.random.default_rng(2)
    truth = transforms(rng, 6, 0.2)
    xyz = rng.uniform(-2, 2, (200, 3)) + np.array([0, 0, 6])
    view, point = np.divmod(np.arange(1200), 200)
    local = np.einsum("nba,nb->na", truth[view, :3, :3], xyz[point] - truth[view, :3, 3])
    pixels = 800 * local[:, :2] / local[:, 2:] + 500
    pixels[77] += 90

    graph = tp.Graph()
    views = graph.add_variables("se3", truth @ transforms(rng, 6, 0.003))
    camera = graph.add_variables("SIMPLE_PINHOLE", [810, 500, 500])
    points = graph.add_variables("vector", xyz + rng.normal(0, 0.01, xyz.shape))
    graph.fix(camera, [1, 2])
    seen = graph.add_reprojections(views[view], camera, points[point], pixels, loss=("cauchy", 1))
    options = {"device": "cuda" if place.on_gpu else "cpu", "jacobians": jacobians}
    assert graph.solve(**options).elimination == "landmarks"
    wrong = graph.chi2(seen) > 9
    assert np.flatnonzero(wrong).tolist() == [77]
    graph.set_level(seen[wrong], 1)
    graph.set_active(1, False)
    assert graph.solve(**options).final_cost == pytest.approx(0, abs=1e-5)
    np.testing.assert_allclose(graph.states(camera), [[800, 500, 500]], atol=1e-2)


@pytest.mark.parametrize("jacobian", [None, decay_slopes])
def test_a_callback_fits_a_curve_with_its_covariance(samples, jacobian):
    graph = tp.Graph()
    curve = graph.add_variables("vector", [1, 1])
    weights = np.linspace(1, 9, 50)[:, None, None]
    fit = graph.add_factors(decay, [curve], samples, jacobian=jacobian, information=weights)
    costs = []
    summary = graph.solve(on_iteration=lambda step: costs.append(step.cost))
    assert summary
    assert len(costs) == summary.iterations
    np.testing.assert_allclose(graph.states(curve), [[3, -0.5]], atol=1e-10)
    slopes = decay_slopes(samples, np.array([[3, -0.5]]))
    np.testing.assert_allclose(graph.linearizations(fit)[1][:, 0], slopes, atol=1e-8)
    weighted = slopes * np.sqrt(weights[:, 0])
    hessian = weighted.T @ weighted
    np.testing.assert_allclose(graph.covariances(curve)[0], np.linalg.inv(hessian), rtol=1e-7)

    model = graph.linearize()
    values, places = model.hessian()
    np.testing.assert_allclose(values, hessian[places], rtol=1e-7)
    product = model.multiply([1, 2])
    np.testing.assert_allclose(product[model.rows_of(fit)], weighted @ [1, 2], atol=1e-7)
    np.testing.assert_allclose(model.multiply_transposed(product), hessian @ [1, 2], rtol=1e-7)


def test_a_callback_gets_poses_as_matrices_far_from_the_origin():
    beacons = np.array([4e6, -5e6, 0]) + 10 * np.vstack([np.eye(3), -np.ones(3)])
    truth = np.array([4e6 + 1, -5e6 + 2, 3])
    graph = tp.Graph()
    body = graph.add_variables("se3", np.c_[np.eye(3), truth + 1])
    anchors = graph.add_variables("vector", beacons)
    graph.fix(anchors)
    graph.add_factors(
        lambda length, pose, beacon: np.linalg.norm(pose[:, :, 3] - beacon, axis=1) - length,
        [body, anchors],
        np.linalg.norm(beacons - truth, axis=1),
    )
    assert graph.solve()
    np.testing.assert_allclose(graph.states(body)[0], np.c_[np.eye(3), truth], rtol=0, atol=1e-7)


def test_the_checker_finds_a_wrong_derivative(samples):
    graph = tp.Graph()
    curve = graph.add_variables("vector", [2, -1])
    assert abs(graph.check_jacobian(decay, [curve], samples, jacobian=decay_slopes)).max() < 1e-8
    miss = graph.check_jacobian(
        decay, [curve], samples, jacobian=lambda *a: decay_slopes(*a) * [1, 2]
    )
    assert (abs(miss).max(axis=(0, 1)) > 0.1).tolist() == [False, True]
    assert repr(graph) == "<Graph: 1 variables, 0 factors>"


def test_a_callback_may_stop_or_raise_but_not_edit(samples):
    graph = tp.Graph()
    curve = graph.add_variables("vector", [1, 1])
    graph.add_factors(decay, [curve], samples)
    with pytest.raises(ZeroDivisionError):
        graph.solve(on_iteration=lambda step: 1 / (step.number - 2), threads=1)
    with pytest.raises(tp.InputError, match="callbacks"):
        graph.solve(on_iteration=lambda _: graph.clear())
    assert graph.states(curve).tolist() == [[1, 1]]
    assert graph.solve(on_iteration=lambda step: step.number < 2).outcome == "stopped"
    graph.add_factors(lambda _, curve: curve[:1], [curve[[0, 0]]])
    with pytest.raises(tp.InputError, match="residual: expected it to return shape"):
        graph.solve()


def test_a_graph_that_its_own_callback_refers_to_is_collected():
    graph = tp.Graph()
    graph.add_factors(lambda _, x, own=graph: x, [graph.add_variables("vector", [1])])
    watcher = weakref.ref(graph)
    del graph
    gc.collect()
    assert watcher() is None


def test_a_loop_that_makes_a_function_each_time_does_not_pile_them_up():
    graph = tp.Graph()
    x = graph.add_variables("vector", [1])
    watchers = []
    for target in range(100):

        def pull(_, x, target=target):
            return x - target

        watchers.append(weakref.ref(pull))
        factor = graph.add_factors(pull, [x])
        graph.solve()
        graph.remove(factor)
    assert graph.states(x) == pytest.approx(99)
    assert sum(watcher() is not None for watcher in watchers) < 10


def test_semi_definite_information_may_be_in_single_precision():
    roots = np.random.default_rng(3).normal(size=(200, 3, 2)).astype(np.float32)
    graph = tp.Graph()
    x = graph.add_variables("vector", np.ones((200, 3)))
    priors = graph.add_priors(x, np.zeros(3), information=roots @ roots.transpose(0, 2, 1))
    np.testing.assert_allclose(graph.chi2(priors), (roots.sum(1) ** 2).sum(1), atol=1e-4)


def test_bad_input_is_named_and_changes_nothing():
    graph = tp.Graph()
    poses = graph.add_variables("se3", np.tile(np.eye(4), (3, 1, 1)))
    angles = graph.add_variables("so2", [0.1, 0.2])
    gone = graph.add_priors(poses[2], np.eye(4))
    graph.remove(poses[2])
    for message, call in {
        "kind": lambda: graph.add_variables("se4", [1]),
        "1 to 32": lambda: graph.add_variables("vector", np.zeros((1, 33))),
        "expected shape": lambda: graph.add_variables("se2", np.zeros((2, 4))),
        "matrix 1 does not hold a rotation": lambda: graph.add_variables(
            "so3", [np.eye(3), -np.eye(3)]
        ),
        "last row": lambda: graph.add_variables("se3", np.ones((4, 4))),
        "stale": lambda: graph.remove(poses),
        "one of its variables was removed": lambda: graph.chi2(gone),
        "not of the type": lambda: graph.add_relative(poses[:2], angles, np.eye(4)),
        "as many": lambda: graph.add_priors(angles, [1, 2, 3]),
        "semi-definite": lambda: graph.add_priors(angles, 0, information=[[[1]], [[-1]]]),
        "loss": lambda: graph.add_priors(angles, 0, loss=("l1", 1)),
        "camera model": lambda: graph.add_reprojections(poses[0], angles, angles, [0, 0]),
        "solver": lambda: graph.solve(solver="qr"),
    }.items():
        with pytest.raises(tp.InputError, match=message):
            call()
    assert len(graph.add_priors(angles[:0], np.zeros(0))) == 0
    assert repr(graph) == "<Graph: 4 variables, 0 factors>"


def test_handles_are_indexed_as_an_array_is():
    graph, numbers = tp.Graph(), np.arange(300.0)
    variables = graph.add_variables("vector", numbers[:, None])
    keys = [0, -1, np.int8(-3), slice(None, None, -7), slice(5, 2), [], [4, -300, 4], numbers > 9]
    for key in [*keys, np.array([[1, -2]], np.int8), np.nonzero(numbers < 3)]:
        for chosen in variables[key], variables[:][key]:
            np.testing.assert_array_equal(graph.states(chosen)[:, 0], np.ravel(numbers[key]))
    for key in 300, -301, [0, 300], [-301], 0.5:
        with pytest.raises(IndexError):
            variables[key]
