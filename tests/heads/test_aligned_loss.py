"""One step of `train` on an [anchor_free] head, against the loss written again in NumPy and its finite differences."""

import re
import struct
import subprocess

import numpy as np
import pytest
from PIL import Image

WIDTH, HEIGHT, BINS, CLASSES = 48, 32, 4, 3
STRIDES = (4, 8)
# The pools give the head two scales of the picture itself. A step of plain SGD at a rate of 1 subtracts the gradient.
CFG = f"""[net] width={WIDTH} height={HEIGHT} channels=3 batch=1 learning_rate=1 momentum=0 decay=0 flip=0
    [local_avgpool] size=4 stride=4 padding=0 [local_avgpool] size=2 stride=2 padding=0
    [anchor_free] layers=0,1 classes={CLASSES} bins={BINS} jitter=0"""
LABELS = {
    "overlapping": [(0, 0.41, 0.52, 0.44, 0.61), (2, 0.52, 0.47, 0.35, 0.72), (1, 0.83, 0.24, 0.21, 0.33)],
    "beyond the bins": [(1, 0.49, 0.51, 0.95, 0.9)],
    "between the centres": [(2, 0.51, 0.49, 0.03, 0.05)],
}


def shapes_of_branch(filters, outputs):
    """In the order of the weights file: bias, scale, mean, variance and weights twice, then bias and weights."""
    norm = [(filters,)] * 4
    return [*norm, (filters, 3, 3, 3), *norm, (filters, filters, 3, 3), (outputs,), (outputs, filters)]


def hidden_features(image, stride, arrays):
    """[cell][filter], after the two 3×3 convolutions of a branch, with the statistics of this image."""
    x = image.reshape(3, HEIGHT // stride, stride, WIDTH // stride, stride).mean(axis=(2, 4))
    for bias, scale, _, _, weights in (arrays[:5], arrays[5:10]):
        patches = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1))), (3, 3), axis=(1, 2))
        x = np.einsum("cyxij,fcij->yxf", patches, weights)
        x = (x - x.mean(axis=(0, 1))) / np.sqrt(x.var(axis=(0, 1)) + 1e-5) * scale + bias
        x = (x / (1 + np.exp(-x))).transpose(2, 0, 1)
    return x.reshape(len(x), -1).T


def overlaps(a, b):
    """IoU, and CIoU's penalties for distance and aspect, of boxes given by their corners."""
    size_a, size_b = a[..., 2:] - a[..., :2], b[..., 2:] - b[..., :2]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    hull = np.maximum(a[..., 2:], b[..., 2:]) - np.minimum(a[..., :2], b[..., :2])
    gap = (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
    angle = np.arctan2(size_a[..., 0], size_a[..., 1]) - np.arctan2(size_b[..., 0], size_b[..., 1])
    iou = shared / (size_a.prod(-1) + size_b.prod(-1) - shared)
    return iou, (gap**2).sum(-1) / (hull**2).sum(-1), (2 * angle / np.pi) ** 2


class Loss:
    """In pixels. The assignment and CIoU's alpha are those of the first logits, since no gradient goes through them."""

    def __init__(self, labels, bins, scores):
        cells = [(x, y, s) for s in STRIDES for y in range(HEIGHT // s) for x in range(WIDTH // s)]
        self.strides = np.array(cells)[:, 2:]
        self.centres = (np.array(cells)[:, :2] + 0.5) * self.strides
        self.targets = np.zeros_like(scores)
        _, self.truths = self.decode(bins)  # for a cell with no label, any box will do
        self.assign(np.array(labels), self.truths.copy(), 1 / (1 + np.exp(-scores)))
        iou, _, aspect = overlaps(self.decode(bins)[1], self.truths)
        self.alpha = aspect / (1 - iou + aspect + 1e-6)

    def decode(self, bins):
        logs = bins.reshape(-1, 4, BINS)
        logs = logs - np.log(np.exp(logs).sum(-1, keepdims=True))
        reach = np.exp(logs) @ np.arange(BINS) * self.strides
        return logs, np.hstack([self.centres - reach[:, :2], self.centres + reach[:, 2:]])

    def assign(self, labels, boxes, scores):
        kinds, middles, sizes = labels[:, 0].astype(int), labels[:, 1:3], labels[:, 3:]
        truths = np.hstack([middles - sizes / 2, middles + sizes / 2]) * ([WIDTH, HEIGHT] * 2)
        inside = ((self.centres > truths[:, None, :2]) & (self.centres < truths[:, None, 2:])).all(-1)
        for label in np.flatnonzero(~inside.any(1)):
            x, y = (middles[label] * [WIDTH, HEIGHT] // STRIDES[0]).astype(int)
            inside[label, y * WIDTH // STRIDES[0] + x] = True
        iou = overlaps(boxes, truths[:, None])[0] * inside
        merit = scores.T[kinds] ** 0.5 * iou**6
        taken = inside & (merit >= np.sort(merit)[:, -10, None])
        owners = (iou * taken).argmax(0)
        for label, kind in enumerate(kinds):
            mine = taken[label] & (owners == label)
            self.targets[mine, kind] = merit[label, mine] / merit[label, mine].max() * iou[label, mine].max()
            self.truths[mine] = truths[label]

    def __call__(self, bins, scores):
        logs, boxes = self.decode(bins)
        iou, distance, aspect = overlaps(boxes, self.truths)
        sides = np.hstack([self.centres - self.truths[:, :2], self.truths[:, 2:] - self.centres]) / self.strides
        shares = (1 - np.abs(sides.clip(0, BINS - 1.01)[..., None] - np.arange(BINS))).clip(0)
        of_boxes = 7.5 * (1 - iou + distance + self.alpha * aspect) - 1.5 * (shares * logs).sum(-1).mean(-1)
        of_classes = 0.5 * (np.logaddexp(0, scores) - self.targets * scores).sum()
        return (of_boxes @ self.targets.sum(1) + of_classes) / max(self.targets.sum(), 1)


def slopes(function, array):
    """Central differences by each element of `array`, which `function` reads."""
    result = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        for sign in (1, -1):
            array[index] += sign * 1e-5
            result[index] += sign * function() / 2e-5
            array[index] -= sign * 1e-5
    return result


@pytest.mark.parametrize("name", LABELS)
def test_the_cost_and_its_gradient(detector, tmp_path, name):
    random = np.random.default_rng(3)
    pixels = random.integers(0, 256, (HEIGHT // 4, WIDTH // 4, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    shapes = [shapes_of_branch(4 * BINS, 4 * BINS), shapes_of_branch(3, CLASSES)] * len(STRIDES)
    branches = [[random.normal(0, 0.5, shape) for shape in branch] for branch in shapes]
    for branch in branches:
        branch[3][:] = branch[8][:] = 1  # variances
    before = np.concatenate([array.ravel() for branch in branches for array in branch]).astype(np.float32)

    Image.fromarray(pixels).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text("".join(" ".join(map(str, label)) + "\n" for label in LABELS[name]))
    (tmp_path / "list.txt").write_text("a.png\n")
    (tmp_path / "net.names").write_text("a\nb\nc\n")
    (tmp_path / "net.data").write_text(f"classes={CLASSES}\nnames=net.names\ntrain=list.txt\nbackup=.\n")
    (tmp_path / "net.cfg").write_text("\n".join(CFG.split()))
    (tmp_path / "start.weights").write_bytes(struct.pack("<3iq", 0, 2, 5, 0) + before.tobytes())
    command = [detector, "train", "net.data", "net.cfg", "start.weights", "-steps", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    step = before - np.fromfile(tmp_path / "net_final.weights", np.float32, offset=20)

    image = pixels.transpose(2, 0, 1) / 255
    features = [hidden_features(image, STRIDES[i // 2], branch) for i, branch in enumerate(branches)]

    def logits():
        outputs = [hidden @ branch[-1].T + branch[-2] for hidden, branch in zip(features, branches, strict=True)]
        return np.vstack(outputs[::2]), np.vstack(outputs[1::2])

    loss = Loss(LABELS[name], *logits())
    assert float(re.search(r" 1: ([\d.]+),", done.stdout)[1]) == pytest.approx(loss(*logits()), rel=1e-4)
    ends = np.cumsum([sum(array.size for array in branch) for branch in branches])
    for branch, end in zip(branches, ends, strict=True):
        expected = np.concatenate([slopes(lambda: loss(*logits()), array).ravel() for array in branch[-2:]])
        np.testing.assert_allclose(step[end - len(expected) : end], expected, rtol=1e-3, atol=2e-5)
