"""Writes networks.json: what PyTorch gives for the cases in src/learn/net/tests.

Run `python networks.py` with torch and numpy installed.
"""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import nn


def noise(count, seed):
    """Even between -1.75 and 1.75, from a generator that the Rust tests share."""
    values, state = [], seed
    for _ in range(count):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        values.append(((state >> 11) / 2**53 - 0.5) * 3.5)
    return np.array(values)


class Pool(nn.Module):
    """Of an odd number of steps, leaves out the oldest."""

    def forward(self, x):
        return nn.functional.max_pool1d(x[:, :, x.shape[2] % 2 :], 2)


class Swap(nn.Module):
    def forward(self, x):
        return x.transpose(1, 2)


class Recurrent(nn.Module):
    def __init__(self, inputs, units, sequence):
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, batch_first=True, bidirectional=True)
        self.sequence = sequence

    def forward(self, x):
        steps, (last, _) = self.lstm(x)
        return steps if self.sequence else torch.cat(list(last), dim=1)


def dense(*widths):
    layers = [nn.Flatten()]
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return layers[:-1]


def convolutions(features, first, second, kernel):
    one, two = nn.Conv1d(features, first, kernel), nn.Conv1d(first, second, kernel)
    return [Swap(), one, nn.ReLU(), Pool(), two, nn.ReLU(), Swap()]


def prepare(layers):
    """Starts the biases at zero. An LSTM keeps one bias of PyTorch's two."""
    network = nn.Sequential(*layers).double()
    for name, weights in network.named_parameters():
        if "bias" in name:
            nn.init.zeros_(weights)
            weights.requires_grad = "bias_hh" not in name
    return network


def windows(x, window):
    return torch.tensor(x).unfold(0, window, 1).transpose(1, 2)


def losses(output, y):
    if y.dtype == torch.float64:
        return (output[:, 0] - y) ** 2
    if output.shape[1] == 1:
        output = torch.cat([torch.zeros_like(output), output], dim=1)
    return nn.functional.cross_entropy(output, y, reduction="none")


def trajectory(layers, window, classes):
    """The loss before each of six steps on one weighted batch, from fixed weights."""
    network, rows = prepare(layers), 11
    trained = [weights for weights in network.parameters() if weights.requires_grad]
    start = torch.tensor(0.35 * noise(sum(weights.numel() for weights in trained), 1))
    for weights, part in zip(trained, start.split([w.numel() for w in trained]), strict=True):
        axes = tuple(reversed(range(weights.ndim)))
        weights.data = part.reshape(weights.shape[::-1]).permute(axes).contiguous()
    x = windows(noise((rows + window - 1) * 3, 2).reshape(-1, 3), window)
    y = torch.arange(rows) % classes if classes else torch.tensor(noise(rows, 3))
    sample_weights = 1 + 0.5 * torch.tensor(noise(rows, 4))
    adam, found = torch.optim.Adam(trained, lr=0.01), []
    for step in range(1, 7):
        # Keras adds epsilon before the correction for the zero start, PyTorch after it.
        adam.param_groups[0]["eps"] = 1e-7 / (1 - 0.999**step) ** 0.5
        adam.zero_grad()
        loss = (losses(network(x), y) * sample_weights).mean()
        loss.backward()
        adam.step()
        found.append(round(loss.item(), 7))
    return found


def held_out(make_layers, window, classes):
    """The mean and deviation, over forty seeds, of the test loss on a planted product."""
    x = windows(noise((1500 + window - 1) * 2, 5).reshape(-1, 2), window)
    a, b = (x[:, -1, 0], x[:, -1, 1]) if window == 1 else (x[:, -2, 0], x[:, -3, 1])
    y = a * b + 0.3 * torch.tensor(noise(1500, 6))
    if classes:
        y = torch.bucketize(y, torch.tensor([0.0] if classes == 2 else [-0.4, 0.4]))
    found = []
    for seed in range(40):
        torch.manual_seed(seed)
        network = prepare(make_layers())
        adam = torch.optim.Adam(network.parameters(), lr=0.01, eps=1e-7)
        for _ in range(12):
            for batch in torch.randperm(1000).split(32):
                adam.zero_grad()
                losses(network(x[batch]), y[batch]).mean().backward()
                adam.step()
        found.append(losses(network(x[1000:]), y[1000:]).mean().item())
    return [round(np.mean(found), 4), round(np.std(found, ddof=1), 4)]


torch.set_num_threads(1)
reference = {
    "trajectories": {
        "mlp": trajectory(dense(3, 70, 66, 1), 1, 2),
        "cnn": trajectory(convolutions(3, 5, 4, 3) + dense(12, 6, 3), 13, 3),
        "lstm": trajectory(
            [Recurrent(3, 9, True), Recurrent(18, 4, False), *dense(8, 12, 1)], 5, 0
        ),
    },
    "held_out": {
        "mlp_classes": held_out(lambda: dense(2, 16, 16, 3), 1, 3),
        "mlp_values": held_out(lambda: dense(2, 16, 16, 1), 1, 0),
        "cnn": held_out(lambda: convolutions(2, 16, 16, 2) + dense(16, 16, 1), 5, 2),
        "lstm": held_out(lambda: [Recurrent(2, 8, False), *dense(16, 16, 1)], 4, 2),
    },
}
Path(__file__).with_suffix(".json").write_text(json.dumps(reference, indent=1) + "\n")
