"""Box IoU and NMS from Python: dtypes, frameworks, CUDA graphs, and the peers' conventions."""

import math
from fractions import Fraction

import numpy as np
import pytest

import tiepoint as tp


def draw(count, seed=0, side=30):
    """Boxes as cxcywhr, and scores."""
    random = np.random.default_rng(seed)
    boxes = random.uniform([0, 0, 3, 1, -4], [side, side, 9, 5, 4], (count, 5))
    return boxes.astype(np.float32), random.random(count, np.float32)


def sequential(boxes, scores, threshold, labels=None):
    suppresses = tp.box_iou(boxes, boxes, "cxcywhr") > np.float32(threshold)
    if labels is not None:
        suppresses &= labels[:, None] == labels
    kept = []
    for row in np.argsort(-scores, kind="stable"):
        if not suppresses[row, kept].any():
            kept.append(row)
    return kept


def rational_iou(first, second):
    """No rounding but that of the sines and cosines."""

    def corners(x, y, width, height, angle):
        x, y, a, b, c, s = map(Fraction, (x, y, width, height, math.cos(angle), math.sin(angle)))
        halves = [(a / 2, -b / 2), (a / 2, b / 2), (-a / 2, b / 2), (-a / 2, -b / 2)]
        return [np.array([x + c * u - s * v, y + s * u + c * v]) for u, v in halves]

    def edges(polygon):
        return zip(polygon, polygon[1:] + polygon[:1], strict=True)

    def cross(p, q):
        return p[0] * q[1] - p[1] * q[0]

    def area(polygon):
        return sum(cross(p, q) for p, q in edges(polygon))

    a, b = corners(*first.tolist()), corners(*second.tolist())
    common = a
    for start, end in edges(b):
        cut = []
        for p, q in edges(common):
            at_p, at_q = cross(end - start, p - start), cross(end - start, q - start)
            if at_p >= 0:
                cut.append(p)
            if at_p * at_q < 0:
                cut.append(p + (q - p) * (at_p / (at_p - at_q)))
        common = cut
    return float(area(common) / (area(a) + area(b) - area(common)))


def test_iou_of_all_pairs_and_row_by_row(place):
    first, second = draw(9, side=6)[0], draw(7, seed=1, side=6)[0]
    ious = place.get(tp.box_iou(place.put(first), place.put(second), format="cxcywhr"))
    assert ious.dtype == np.float32
    exact = [[rational_iou(a, b) for b in second] for a in first]
    np.testing.assert_allclose(ious, exact, atol=1e-6)
    aligned = tp.box_iou(place.put(first)[:7], place.put(second), "cxcywhr", aligned=True)
    np.testing.assert_array_equal(place.get(aligned), ious.diagonal())


def test_float64_keeps_small_boxes_apart_in_map_coordinates():
    boxes = np.array([[500000.01, 5000000.01, 0.3, 0.1, 0.4], [500000.05, 5000000.04, 0.3, 0.1, 1]])
    assert tp.box_iou(boxes, boxes, "cxcywhr")[0, 1] == pytest.approx(rational_iou(*boxes), 1e-5)


def test_nms_is_sequential(place):
    boxes, scores = draw(600)
    labels = np.arange(600, dtype=np.int32) % 3
    kept = place.get(tp.nms(place.put(boxes), place.put(scores), 0.3, format="cxcywhr"))
    assert kept.dtype == np.int64
    assert kept.tolist() == sequential(boxes, scores, 0.3)

    expected = [row for row in sequential(boxes, scores, 0.3, labels) if scores[row] > 0.5]
    both = place.put(np.c_[boxes, scores])  # As detectors give them: columns of one array.
    for cap in (None, 20):
        options = {"labels": place.put(labels), "score_threshold": 0.5, "max_output": cap}
        kept = tp.nms(both[:, :5], both[:, 5], 0.3, "cxcywhr", **options)
        assert place.get(kept).tolist() == expected[:cap]


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32])
def test_other_dtypes_give_the_answer_of_float32(place, dtype):
    boxes, scores = draw(300)
    boxes, scores = (boxes * [90, 90, 90, 90, 1]).astype(np.float16), scores * 100
    boxes, scores = boxes.astype(dtype), scores.astype(dtype)  # Areas overflow float16.
    wide = boxes.astype(np.float32)
    kept = tp.nms(place.put(boxes), place.put(scores), 0.3, "cxcywhr")
    assert place.get(kept).tolist() == sequential(wide, scores.astype(np.float32), 0.3)
    ious = tp.box_iou(place.put(boxes), place.put(wide), "cxcywhr")
    np.testing.assert_array_equal(place.get(ious), tp.box_iou(wide, wide, "cxcywhr"))


def test_several_images_and_the_fixed_form(place):
    boxes, scores = (a.reshape(3, 100, *a.shape[1:]) for a in draw(300))
    expected = [sequential(*image, 0.1) for image in zip(boxes, scores, strict=True)]
    boxes, scores = place.put(boxes), place.put(scores)
    assert [place.get(k).tolist() for k in tp.nms(boxes, scores, 0.1, "cxcywhr")] == expected

    kept = tp.nms_fixed(boxes, scores, 0.1, "cxcywhr", max_output=120)
    assert place.get(kept.indices).tolist() == [e + [-1] * (120 - len(e)) for e in expected]
    assert place.get(kept.counts).tolist() == [len(e) for e in expected]
    assert place.get(kept.bad_row) == -1

    scores[1, 8] = np.nan
    indices, count, bad_row = tp.nms_fixed(boxes[1], scores[1], 0.1, "cxcywhr")
    assert (indices.shape, count.shape, int(bad_row)) == ((100,), (), 8)
    with pytest.raises(tp.InputError, match="scores: row 8 of image 1 is NaN"):
        tp.nms(boxes, scores, 0.1, "cxcywhr")


def test_no_boxes(place):
    none, two = place.put(np.zeros((0, 4))), place.put(np.ones((2, 4)))
    assert place.get(tp.nms(none, none[:, 0], 0.5)).shape == (0,)
    assert place.get(tp.box_iou(none, two)).shape == (0, 2)
    assert place.get(tp.nms_fixed(none, none[:, 0], 0.5, max_output=2).indices).tolist() == [-1, -1]
    assert tp.nms([], [], 0.5).tolist() == tp.nms([], [], 0.5, labels=[]).tolist() == []


@pytest.mark.parametrize("count", [500, 20000])
@pytest.mark.parametrize("place", ["torch-cuda", "cupy"], indirect=True)
def test_a_cuda_graph_captures_the_fixed_form(place, count):
    boxes, scores = map(place.put, draw(count))
    cuda = place.module.cuda
    tp.nms(boxes, scores, 0.3, "cxcywhr")
    if place.name == "cupy":
        with cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            kept = tp.nms_fixed(boxes, scores, 0.3, "cxcywhr")
            replay = stream.end_capture().launch
    else:
        with cuda.graph(graph := cuda.CUDAGraph()):
            kept = tp.nms_fixed(boxes, scores, 0.3, "cxcywhr")
        replay = graph.replay
    for seed in (1, 2):
        fresh = draw(count, seed, side=100)
        boxes[...], scores[...] = map(place.put, fresh)
        replay()
        found = place.get(kept.indices)[: int(kept.counts)]
        np.testing.assert_array_equal(found, tp.nms(*fresh, 0.3, "cxcywhr"))


def test_opencv_keeps_the_same_boxes():
    cv2 = pytest.importorskip("cv2")
    boxes, scores = draw(300)
    boxes[:, 2:4] = 7, 3  # So none lies within another, which OpenCV takes for an IoU of 1.
    boxes[:, 4] = np.degrees(boxes[:, 4])
    rects = [((x, y), (w, h), angle) for x, y, w, h, angle in boxes.tolist()]
    theirs = cv2.dnn.NMSBoxesRotated(rects, scores, 0.2, 0.3)
    np.testing.assert_array_equal(tp.nms(boxes, scores, 0.3, "opencv", score_threshold=0.2), theirs)
    theirs = cv2.dnn.NMSBoxes(boxes[:, :4].tolist(), scores, 0, 0.3)
    np.testing.assert_array_equal(tp.nms(boxes[:, :4], scores, 0.3, "xywh"), theirs)


@pytest.mark.parametrize("place", ["torch-cpu", "torch-cuda"], indirect=True)
def test_torchvision_gives_the_same_bits(place):
    ops = pytest.importorskip("torchvision.ops")
    boxes, scores = draw(3000, side=100)
    boxes = place.put(np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]])
    scores = place.put(scores)
    assert tp.box_iou(boxes, boxes).equal(ops.box_iou(boxes, boxes))
    assert tp.nms(boxes, scores, 0.5).equal(ops.nms(boxes, scores, 0.5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "xyxy"}, r"boxes: expected shape \(N, 4\) or .* for format='xyxy', .*\(9, 5\)"),
        ({"format": "xywhr"}, "format: expected one of xyxy, "),
        ({"scores": np.ones(8)}, r"scores: expected shape \(9,\)"),
        ({"scores": np.ones(9, bool)}, "scores: expected real numbers"),
        ({"labels": np.ones(9)}, "labels: expected integers"),
        ({"labels": np.ones(8, int)}, r"labels: expected shape \(9,\)"),
        ({"iou_threshold": 50}, "iou_threshold: expected a number from 0 to 1"),
        ({"max_output": -1}, "max_output"),
        ({"boxes": -np.eye(9, 5)}, r"boxes: row 2 is \(.*-1.*\): its size is negative"),
    ],
)
def test_mistakes_are_named(change, message):
    boxes, scores = draw(9)
    arguments = {"boxes": boxes, "scores": scores, "iou_threshold": 0.5, "format": "cxcywhr"}
    with pytest.raises(tp.InputError, match=message):
        tp.nms(**arguments | change)
