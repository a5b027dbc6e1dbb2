"""Learning, while a shot plays, what an object looks like against its surroundings.

A small network is trained on the key's own pixels, and then a little on every frame. Nothing is learnt beforehand.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np


class AppearanceLearning(NamedTuple):
    lab_scales: tuple[int, int, int] = (48, 12, 12)
    """8-bit CIELAB levels to a unit of input. Lightness counts less, since shading changes it."""
    near_blur: int = 3
    """Pixels on the side of the box that gives a colour free of grain."""
    context_blur: int = 9
    """And of the one that gives its wider surroundings."""
    context_weight: float = 0.6
    """Those count less, since they change as the object moves."""
    texture_blur: int = 5
    """Pixels on the side of the box over which fine contrast is averaged."""
    texture_floor: float = 0.02
    """Added before its log is taken, so that all flat places look alike."""
    texture_offset: float = 2.5
    """Brings that log to about 0, like the other inputs."""
    place_weight: float = 1.0
    """Of a pixel's place in the object, which tells a brown shoe from brown hair."""
    place_scale: float = 2
    """In the object's own sizes, so that the input saturates only well outside it."""
    on_object: int = 3
    """One example in so many lies on the object. Its surroundings are more varied, and need the rest."""
    hidden_units: tuple[int, ...] = (32, 16)
    """Enough for an object of several colours, and few enough to train on every frame."""
    initial_power: float = 0.5
    """The variance of a fresh weight, times the layer's inputs, so that the first odds are near even."""
    batch: int = 512
    """Large enough for numpy's overhead not to matter."""
    jitter: float = 0.1
    """Noise on the examples, so that the network still knows the object when the light has changed a little."""
    first_steps: int = 400
    """Of training on a key: enough to learn it from nothing."""
    first_rate: float = 0.02
    later_steps: int = 25
    """On each later frame. These are few and gentle, so that one bad frame cannot undo the key."""
    later_rate: float = 0.004
    mean_rate: float = 0.1
    """Adam's 1 - beta1, as usual."""
    power_memory: float = 0.99
    """Adam's beta2, lower than usual since runs are short."""
    surest: float = 4
    """In log odds. The network is far too sure of what it has never seen, and other cues must be able to win."""


TUNING = AppearanceLearning()

Network = list[np.ndarray]
"""Each layer's weights, with its biases as a last row."""
_PLACE = slice(-3, -1)
"""The columns of an example that hold its place in the object."""


def smoothed(field: np.ndarray, size: int) -> np.ndarray:
    """Blurred twice by a box of so many pixels a side: nearly a Gaussian, at a cost that does not grow with it."""
    return cv2.blur(cv2.blur(field, (size, size)), (size, size))


def _places_in(shape: np.ndarray) -> list[np.ndarray]:
    """Each pixel's x and y against the shape's centre, from -1 to 1."""
    moments = cv2.moments(shape.view(np.uint8))
    area = max(moments["m00"], 1)
    y, x = np.indices(shape.shape, np.float32)
    offsets = [x - moments["m10"] / area, y - moments["m01"] / area]
    return [TUNING.place_weight * np.tanh(offset / (TUNING.place_scale * area**0.5)) for offset in offsets]


def colours(rgb: np.ndarray) -> np.ndarray:
    """(height, width, 3) for an 8-bit picture: CIELAB, centred and scaled so that a unit is a plain difference."""
    centred = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB).astype(np.float32) - 128
    return centred / np.array(TUNING.lab_scales, np.float32)


def probability(log_odds: np.ndarray) -> np.ndarray:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def features(rgb: np.ndarray, rough_shape: np.ndarray) -> np.ndarray:
    """(height, width, n) for an 8-bit picture: colour, surroundings, texture, and the place within a boolean shape."""
    lab = colours(rgb)
    near = smoothed(lab, TUNING.near_blur)
    context = TUNING.context_weight * smoothed(lab, TUNING.context_blur)
    lightness_detail = np.abs(lab[..., 0] - near[..., 0])
    contrast = cv2.blur(lightness_detail, (TUNING.texture_blur, TUNING.texture_blur))
    texture = np.log(contrast + TUNING.texture_floor) + TUNING.texture_offset
    return cv2.merge([lab, near, context, texture, *_places_in(rough_shape)])


def examples(described: np.ndarray, on: np.ndarray, off: np.ndarray, count: int, seed: int) -> np.ndarray:
    """(count, n + 1): `features` and then 1 or 0, from the pixels that are known to lie on the object and off it."""
    rng = np.random.default_rng(seed)
    inputs = described.shape[-1]
    flat = described.reshape(-1, inputs)
    count_on = count // TUNING.on_object
    rows = [np.empty((0, inputs + 1), np.float32)]
    for label, where, share in ((1, on, count_on), (0, off, count - count_on)):
        if where.any():
            chosen = flat[rng.choice(np.flatnonzero(where), share)]
            rows.append(np.column_stack([chosen, np.full(share, label, np.float32)]))
    return np.vstack(rows)


def in_places_of(examples: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The same examples, as if each lay where one of the `known` examples of the object does."""
    own = known[known[:, -1] == 1]
    moved = examples.copy()
    moved[:, _PLACE] = own[np.random.default_rng(0).integers(len(own), size=len(moved)), _PLACE]
    return moved


def _activations(network: Network, inputs: np.ndarray) -> list[np.ndarray]:
    """The inputs, and each layer's outputs. All but the last are rectified."""
    values = [inputs]
    for layer in network:
        sums = values[-1] @ layer[:-1]
        sums += layer[-1]
        if layer is not network[-1]:
            np.maximum(sums, 0, out=sums)
        values.append(sums)
    return values


def odds(network: Network, described: np.ndarray) -> np.ndarray:
    """(height, width): the log of the odds that each pixel lies on the object, from its `features`."""
    height, width, inputs = described.shape
    *_, output = _activations(network, described.reshape(-1, inputs))
    return output.reshape(height, width).clip(-TUNING.surest, TUNING.surest)


def _loss_gradients(network: Network, inputs: np.ndarray, labels: np.ndarray) -> Network:
    """Of the mean cross-entropy, by back-propagation."""
    *layer_inputs, output = _activations(network, inputs)
    error = (probability(output) - labels) / len(labels)
    gradients = []
    for layer, layer_input in zip(network[::-1], layer_inputs[::-1], strict=True):
        gradients.append(np.vstack([layer_input.T @ error, error.sum(axis=0)]))
        error = (error @ layer[:-1].T) * (layer_input > 0)
    return gradients[::-1]


def retrained(
    network: Network, examples: np.ndarray, steps: int = TUNING.later_steps, rate: float = TUNING.later_rate
) -> Network:
    """By Adam's rule on random batches, at a rate that falls to 0."""
    rng = np.random.default_rng(len(examples))
    network = [layer.copy() for layer in network]
    means = [np.zeros_like(layer) for layer in network]
    powers = [np.zeros_like(layer) for layer in network]
    for step in range(1, steps + 1):
        batch = examples[rng.integers(len(examples), size=TUNING.batch)]
        inputs = batch[:, :-1]
        labels = batch[:, -1:]
        noise = TUNING.jitter * rng.standard_normal(inputs.shape, np.float32)
        gradients = _loss_gradients(network, inputs + noise, labels)
        current_rate = rate * (1 - step / (steps + 1))
        power_bias = 1 - TUNING.power_memory**step
        for layer, gradient, mean, power in zip(network, gradients, means, powers, strict=True):
            mean += TUNING.mean_rate * (gradient - mean)
            power += (1 - TUNING.power_memory) * (gradient**2 - power)
            layer -= current_rate * mean / (np.sqrt(power / power_bias) + 1e-6)
    return network


def trained(examples: np.ndarray, steps: int = TUNING.first_steps) -> Network:
    """A new network."""
    rng = np.random.default_rng(0)
    sizes = (examples.shape[1] - 1, *TUNING.hidden_units, 1)
    fresh = [
        rng.normal(0, (TUNING.initial_power / inputs) ** 0.5, (inputs + 1, outputs)).astype(np.float32)
        for inputs, outputs in pairwise(sizes)
    ]
    return retrained(fresh, examples, steps, TUNING.first_rate)
