"""How near a kernel of matrix products runs to NumPy's best rate."""

import timeit
from functools import cache, partial
from itertools import pairwise

import numpy as np

from peers.job import Job


@cache
def numpy_rate() -> float:
    """Operations a second in a float32 product, at the size that suits NumPy best."""
    rates = []
    for size in (256, 512, 1024):
        a, b, out = np.random.default_rng(0).random((3, size, size), np.float32)
        seconds = min(timeit.repeat(partial(np.matmul, a, b, out=out), number=1, repeat=10))
        rates.append(2 * size**3 / seconds)
    return max(rates)


def layer_products(job: Job) -> list[int]:
    """The multiplications of each layer in one sample's forward pass."""
    settings, width = job.settings, job.x.shape[1]
    widths, products = [*settings["layers"], 1], []
    if job.kernel == "autoencoder":
        widths = [*settings["layers"], settings["latent"], *reversed(settings["layers"]), width]
    elif job.kernel == "cnn":
        filters, kernel = settings["filters"], settings["kernel"]
        first = settings["window"] - kernel + 1
        second = first // 2 - kernel + 1
        products = [first * kernel * width * filters, second * kernel * filters * filters]
        width = second * filters
    elif job.kernel == "lstm":
        for units in settings["units"]:
            gates = 2 * settings["window"] * 4 * units
            products += [gates * width, gates * units]
            width = 2 * units
    return products + [inputs * outputs for inputs, outputs in pairwise([width, *widths])]


def operations(job: Job) -> int:
    """The operations that plain dense products would take, or 0 for a kernel of another sort."""
    held_out = len(job.x) - job.train
    if job.kernel == "knn":
        return int(2 * job.train * held_out * job.x.shape[1])
    if "epochs" not in job.settings:
        return 0
    products = layer_products(job)
    # Training also finds the gradients of the weights, and of every input but the first.
    step = 3 * sum(products) - products[0]
    return int(2 * (job.settings["epochs"] * job.train * step + held_out * sum(products)))


def notes(job: Job, seconds: float) -> list[str]:
    rate = operations(job) / seconds
    return [f"{rate / 1e9:.3g} GFLOP/s, NumPy's best {numpy_rate() / 1e9:.3g}"] if rate else []
