"""Keypoints, corners and masks, against the JSON that the program writes."""

import pickle

import numpy as np
import pytest
from pycocotools import mask as coco

import dusknet
from heads.test_branches import KEYPOINTS, PHOTO, THRESHOLD, network  # noqa: F401


@pytest.fixture
def both(here, network):  # noqa: F811
    """The program's objects, the package's, and the package's when none passes."""

    def detect(name):
        objects = network.with_head(name).objects()
        detector = dusknet.Detector("net.cfg", "net.weights")
        return (
            objects,
            detector("photo.png", threshold=THRESHOLD, max_overlap=1),
            detector(["photo.png"], threshold=1)[0],
        )

    return detect


def test_keypoints(both):
    objects, found, nothing = both("pose")
    assert found.keypoints / [*PHOTO, 1] == pytest.approx(np.array([each["keypoints"] for each in objects]), abs=1e-5)
    assert (nothing.keypoints.shape, found.corners, found.masks) == ((0, KEYPOINTS, 3), None, None)


def test_corners(both):
    objects, found, nothing = both("angles")
    assert found.corners == pytest.approx(np.array([each["corners"] for each in objects]), abs=0.01)
    assert (nothing.corners.shape, found.keypoints) == ((0, 4, 2), None)


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
def test_masks(both):
    objects, found, nothing = both("masks")
    encoded = [each["segmentation"] for each in objects]
    pixels = coco.decode(encoded).transpose(2, 0, 1).astype(bool)
    masks = pickle.loads(pickle.dumps(found)).masks
    assert masks.coco() == encoded
    assert masks.area.tolist() == pixels.sum((1, 2)).tolist()
    for index in (0, -1, np.int64(2), slice(None), slice(1, 4), [3, 1], found.class_id == 1):
        picked = np.asarray(masks[index])
        assert picked.dtype == bool
        assert np.array_equal(picked, pixels[index])
    assert np.asarray(nothing.masks).shape == (0, PHOTO[1], PHOTO[0])
