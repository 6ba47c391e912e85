"""Darknet's C interface, called as its Python wrappers call it."""

import ctypes as ct
import json
import multiprocessing
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

INT, FLOAT, TEXT, ADDRESS = ct.c_int, ct.c_float, ct.c_char_p, ct.c_void_p
FLOATS, INTS = ct.POINTER(FLOAT), ct.POINTER(INT)
THRESHOLD = 0.01


def struct(**fields):
    return type("Struct", (ct.Structure,), {"_fields_": list(fields.items())})


Picture = struct(w=INT, h=INT, c=INT, data=FLOATS)
Candidate = struct(box=FLOAT * 4, classes=INT, best=INT, scores=FLOATS, mask=FLOATS, objectness=FLOAT, rest=INT * 11)
CANDIDATES = ct.POINTER(Candidate)
BATCH = ct.POINTER(struct(count=INT, items=CANDIDATES))
HeapUse = struct(counts=ct.c_size_t * 4, mapped=ct.c_size_t, old=ct.c_size_t * 2, used=ct.c_size_t, end=ct.c_size_t * 2)

# The result, then the arguments.
SIGNATURES = {
    "load_network": (ADDRESS, TEXT, TEXT, INT),
    "load_network_custom": (ADDRESS, TEXT, TEXT, INT, INT),
    "free_network_ptr": (None, ADDRESS),
    "network_width": (INT, ADDRESS),
    "network_height": (INT, ADDRESS),
    "network_predict_ptr": (FLOATS, ADDRESS, FLOATS),
    "network_predict_image": (FLOATS, ADDRESS, Picture),
    "network_predict_image_letterbox": (FLOATS, ADDRESS, Picture),
    "network_predict_batch": (BATCH, ADDRESS, Picture, INT, INT, INT, FLOAT, FLOAT, INTS, INT, INT),
    "get_network_boxes": (CANDIDATES, ADDRESS, INT, INT, FLOAT, FLOAT, INTS, INT, INTS, INT),
    "make_network_boxes": (CANDIDATES, ADDRESS, FLOAT, INTS),
    "do_nms_sort": (None, CANDIDATES, INT, INT, FLOAT),
    "do_nms_obj": (None, CANDIDATES, INT, INT, FLOAT),
    "diounms_sort": (None, CANDIDATES, INT, INT, FLOAT, INT, FLOAT),
    "detection_to_json": (TEXT, CANDIDATES, INT, INT, ct.POINTER(TEXT), ct.c_longlong, TEXT),
    "free_detections": (None, CANDIDATES, INT),
    "free_batch_detections": (None, BATCH, INT),
    "make_image": (Picture, INT, INT, INT),
    "free_image": (None, Picture),
    "copy_image_from_bytes": (None, Picture, TEXT),
    "load_image_color": (Picture, TEXT, INT, INT),
    "letterbox_image": (Picture, Picture, INT, INT),
    "resize_image": (Picture, Picture, INT, INT),
    "rgbgr_image": (None, Picture),
    "get_metadata": (struct(classes=INT, names=ct.POINTER(TEXT)), TEXT),
    "free_ptrs": (None, ADDRESS, INT),
    "set_batch_network": (None, ADDRESS, INT),
    "cuda_set_device": (None, INT),
    "init_cpu": (None,),
    "reset_rnn": (None, ADDRESS),
}


@pytest.fixture(scope="module")
def lib(detector):
    library = ct.CDLL(detector.parent / "libdarknet.so")
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


@pytest.fixture(scope="module")
def files(root):
    return [bytes(root / name) for name in ("cfg/cpuNet.cfg", "weights/cpuNet.weights", "data/stop.jpg")]


@pytest.fixture(scope="module")
def net(lib, files):
    network = lib.load_network_custom(*files[:2], 0, 1)
    yield network
    lib.free_network_ptr(network)


def values_of(picture):
    return np.ctypeslib.as_array(picture.data, (picture.c, picture.h, picture.w))


def rows_of(items, count):
    """Score, class and box, best first."""
    rows = [(item.scores[k], k, *item.box) for item in items[:count] for k in range(item.classes) if item.scores[k]]
    return np.array(sorted(rows, reverse=True))


def boxes(lib, net, size, *, relative=1, letterbox=0, nms=0.45):
    count = INT(-1)
    items = lib.get_network_boxes(net, *size, THRESHOLD, 0.5, None, relative, count, letterbox)
    if nms:
        lib.do_nms_sort(items, count, 80, nms)
    rows = rows_of(items, count.value)
    lib.free_detections(items, count)
    return rows


@pytest.mark.parametrize("letterbox", [0, 1])
def test_the_boxes_are_those_of_the_test_command(lib, net, files, detector, tmp_path, letterbox):
    Image.open(files[2]).resize((500, 300)).save(tmp_path / "wide.png")
    flags = ["-thresh", str(THRESHOLD), "-out", "out.json", *["-letter_box"] * letterbox]
    subprocess.run([detector, "test", *files[:2], "wide.png", *flags], cwd=tmp_path, check=True, capture_output=True)
    objects = json.loads((tmp_path / "out.json").read_text())[0]["objects"]
    expected = [(each["confidence"], each["class_id"], *each["relative_coordinates"].values()) for each in objects]
    assert len(expected) > 1

    picture = lib.load_image_color(bytes(tmp_path / "wide.png"), 0, 0)
    assert (lib.network_predict_image_letterbox if letterbox else lib.network_predict_image)(net, picture)
    found = boxes(lib, net, (500, 300), letterbox=letterbox)
    # Scores that nearly tie may come in either order.
    nearest = np.abs(found[:, None] - expected).max(axis=2).argmin(axis=0)
    assert sorted(nearest) == list(range(len(found)))
    np.testing.assert_allclose(found[nearest], expected, atol=1e-4)
    in_pixels = boxes(lib, net, (500, 300), letterbox=letterbox, relative=0)
    np.testing.assert_allclose(in_pixels, found * [1, 1, 500, 300, 500, 300], rtol=1e-6)


def test_the_preprocessing_of_the_cfg_is_followed(lib, files, detector, tmp_path):
    keys = b"[net]\nfit=letterbox\nalign=top_left\nresize=opencv\nchannel_order=bgr\nmean=9\nbest_class_only=1"
    (tmp_path / "own.cfg").write_bytes(Path(files[0].decode()).read_bytes().replace(b"[net]", keys))
    own = [bytes(tmp_path / "own.cfg"), *files[1:]]
    net = lib.load_network(*own[:2], 0)
    test_the_boxes_are_those_of_the_test_command(lib, net, own, detector, tmp_path, 1)
    lib.free_network_ptr(net)


@pytest.mark.parametrize("twice", [False, True])
def test_an_onnx_file_needs_no_weights(lib, shared, twice):
    model = bytes(shared / "onnx/models/yolox-nano.onnx")
    net = lib.load_network(model, model if twice else None, 0)
    picture = lib.load_image_color(bytes(shared / "data/coco-val2017/images/000000104455.jpg"), 0, 0)
    assert lib.network_predict_image_letterbox(net, picture)
    score, class_id = boxes(lib, net, (picture.w, picture.h), letterbox=1)[0, :2]
    assert (score > 0.8, class_id) == (True, 22)  # a zebra
    lib.free_image(picture)
    lib.free_network_ptr(net)


def test_a_batch_gives_what_its_images_give_alone(lib, net, files):
    size = lib.network_width(net), lib.network_height(net)
    first = values_of(lib.load_image_color(files[2], *size))
    pair = np.ascontiguousarray([first, first[:, :, ::-1]])
    batch = lib.network_predict_batch(
        net, Picture(*size, 3, pair.ctypes.data_as(FLOATS)), 2, 9, 7, THRESHOLD, 0, None, 0, 0
    )
    for result, values in zip(batch[:2], pair, strict=True):
        assert result.count > 0
        lib.network_predict_ptr(net, values.ctypes.data_as(FLOATS))
        np.testing.assert_array_equal(rows_of(result.items, result.count), boxes(lib, net, (9, 7), relative=0, nms=0))
    lib.free_batch_detections(batch, 2)

    count = INT()
    blanks = lib.make_network_boxes(net, THRESHOLD, count)
    assert count.value > 0
    assert len(rows_of(blanks, count.value)) == 0


def test_a_warm_network_works_in_a_forked_child(lib, net, files):
    picture = lib.load_image_color(files[2], 0, 0)

    def found():
        lib.network_predict_image(net, picture)
        return boxes(lib, net, (1, 1)).tolist()

    def check_and_free():
        assert found() == expected
        lib.free_network_ptr(net)

    expected = found()
    child = multiprocessing.get_context("fork").Process(target=check_and_free, daemon=True)
    child.start()
    child.join(900)
    assert child.exitcode == 0
    assert found() == expected != []


def test_images_are_planar_floats(lib):
    picture = lib.make_image(2, 1, 3)
    assert not values_of(picture).any()
    lib.copy_image_from_bytes(picture, bytes([0, 51, 255, 102, 51, 0]))
    lib.rgbgr_image(picture)
    np.testing.assert_allclose(values_of(picture)[:, 0], [[1, 0], [0.2, 0.2], [0, 0.4]], atol=1e-6)
    np.testing.assert_allclose(values_of(lib.resize_image(picture, 3, 1))[0], [[1, 0.5, 0]])
    np.testing.assert_allclose(values_of(lib.letterbox_image(picture, 2, 3))[0], [[0.5, 0.5], [1, 0], [0.5, 0.5]])


@pytest.mark.parametrize(
    ("function", "more", "best"),
    [("do_nms_sort", (), [0, -1, 1]), ("do_nms_obj", (), [0, -1, -1]), ("diounms_sort", (2, 0.1), [0, 0, 1])],
)
def test_each_kind_of_nms(lib, function, more, best):
    assert ct.sizeof(Candidate) == 88
    items = (Candidate * 3)()
    for i, scores in enumerate([(0.9, 0), (0.8, 0), (0, 0.7)]):
        items[i] = Candidate((100 + i, 100, 10, 10), 2, 0, (FLOAT * 2)(*scores), None, max(scores))
    getattr(lib, function)(items, 3, 2, 0.45, *more)
    assert [item.best for item in items] == best
    assert [any(item.scores[:2]) for item in items] == [k >= 0 for k in best]


def test_json_has_each_score_that_is_shown(lib):
    items = (Candidate * 2)()
    for i, scores in enumerate([(0.5, 0.004, 0.9), (0, 0.75, 0)]):
        items[i] = Candidate((0.5, 0.25, 0.125, i), 3, 0, (FLOAT * 3)(*scores))
    names = (TEXT * 3)(b'a "b"', b"c", b"dont_show d")
    frame = json.loads(lib.detection_to_json(items, 2, 3, names, 7, b"C:\\x.jpg"))
    assert (frame["frame_id"], frame["filename"]) == (7, "C:\\x.jpg")
    assert [(each["name"], each["confidence"]) for each in frame["objects"]] == [("c", 0.75), ('a "b"', 0.5)]
    assert list(frame["objects"][0]["relative_coordinates"].values()) == [0.5, 0.25, 0.125, 1]
    assert json.loads(lib.detection_to_json(None, 0, 3, names, 1, None)) == {"frame_id": 1, "objects": []}


def test_metadata_has_the_names(lib, tmp_path):
    (tmp_path / "set.names").write_bytes(b"cat\r\ndog\r\n")
    (tmp_path / "set.data").write_text(f"classes = 2\nnames = {tmp_path}/set.names\n")
    metadata = lib.get_metadata(bytes(tmp_path / "set.data"))
    assert metadata.names[: metadata.classes] == [b"cat", b"dog"]
    lib.free_ptrs(metadata.names, metadata.classes)


def test_a_failure_is_printed_and_gives_nothing(lib, net, files, capfd):
    assert lib.load_network(b"no.cfg", None, 0) is None
    assert lib.network_width(None) == 0
    assert lib.get_metadata(b"no.data").classes == 0
    assert not lib.make_image(-1, 5, 3).data
    assert lib.network_predict_image(net, lib.load_image_color(files[2], 0, 0))
    for bad in (lib.load_image_color(b"no.jpg", 0, 0), lib.make_image(8, 8, 1)):
        assert not lib.network_predict_image(net, bad)
        assert len(boxes(lib, net, (8, 8))) == 0
    printed = capfd.readouterr().err
    assert all(cause in printed for cause in ("no.cfg", "no network", "no.data", "-1x5", "no.jpg", "1 channels"))


def test_loading_and_detecting_leave_the_heap_flat(lib, files):
    heap_use = ct.CDLL(None).mallinfo2
    heap_use.restype = HeapUse

    def used_after(rounds):
        for _ in range(rounds):
            network = lib.load_network(*files[:2], 0)
            picture = lib.load_image_color(files[2], 64, 64)
            lib.network_predict_image(network, picture)
            count = INT()
            lib.free_detections(lib.get_network_boxes(network, 1, 1, 0, 0, None, 1, count, 0), count)
            assert count.value > 100
            lib.free_image(picture)
            lib.free_network_ptr(network)
        use = heap_use()
        return use.used + use.mapped

    # The least that could leak is the scores of over 100 boxes, at 32 bytes each, in every round.
    warm = used_after(20)
    assert used_after(40) - warm < 40 * 100 * 32
