"""The networks on PyTorch. Usage: python -m peers.networks FOLDER"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import nn

from peers.job import Job, Kernel, Work, serve

Settings = dict[str, Any]
Forward = Callable[[torch.Tensor], torch.Tensor]
Network = tuple[nn.Module, Forward]
PREDICTED_AT_ONCE = 512


def dense(*widths: int) -> nn.Module:
    """Linear layers with a ReLU between each two."""
    layers = [layer for sizes in pairwise(widths) for layer in (nn.Linear(*sizes), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def mlp(features: int, settings: Settings) -> Network:
    network = dense(features, *settings["layers"], 1)
    return network, network


def cnn(features: int, settings: Settings) -> Network:
    filters, kernel = settings["filters"], settings["kernel"]
    steps = (settings["window"] - kernel + 1) // 2 - kernel + 1
    network = nn.Sequential(
        nn.Conv1d(features, filters, kernel), nn.ReLU(), nn.MaxPool1d(2),
        nn.Conv1d(filters, filters, kernel), nn.ReLU(), nn.Flatten(),
        dense(steps * filters, *settings["layers"], 1),
    )  # fmt: skip
    return network, network


def lstm(features: int, settings: Settings) -> Network:
    units, depth = settings["units"][0], len(settings["units"])
    recurrent = nn.LSTM(features, units, depth, bidirectional=True)
    head = dense(2 * units, *settings["layers"], 1)

    def forward(windows: torch.Tensor) -> Any:
        _, (last, _) = recurrent(windows.permute(2, 0, 1))
        return head(torch.cat([last[-2], last[-1]], 1))

    return nn.ModuleList([recurrent, head]), forward


def fit(network: Network, loss: nn.Module, x: torch.Tensor, y: torch.Tensor, job: Job) -> None:
    weights, forward = network
    optimizer = torch.optim.Adam(weights.parameters(), fused=True)
    for _ in range(job.settings["epochs"]):
        for batch in torch.randperm(len(x)).split(job.settings["batch"]):
            optimizer.zero_grad()
            loss(forward(x[batch]), y[batch]).backward()
            optimizer.step()


def predict(forward: Forward, x: torch.Tensor) -> torch.Tensor:
    with torch.inference_mode():
        return torch.cat([forward(rows) for rows in x.split(PREDICTED_AT_ONCE)])


def classifier(build: Callable[[int, Settings], Network]) -> Kernel:
    def prepare(job: Job) -> Work:
        window = job.settings.get("window", 1)
        x, y = torch.tensor(job.x).float(), torch.tensor(job.y[window - 1 :, None]).float()
        samples, train = x.unfold(0, window, 1) if window > 1 else x, job.train - window + 1

        def work() -> Any:
            torch.manual_seed(job.seed)
            network = build(x.shape[1], job.settings)
            fit(network, nn.BCEWithLogitsLoss(), samples[:train], y[:train], job)
            return predict(network[1], samples[train:]).sigmoid().numpy()

        return work

    return prepare


def autoencoder(job: Job) -> Work:
    x, _, test = (torch.tensor(part).float() for part in job.split())
    widths = [x.shape[1], *job.settings["layers"], job.settings["latent"]]

    def work() -> Any:
        torch.manual_seed(job.seed)
        encoder = dense(*widths)
        network = nn.Sequential(encoder, dense(*reversed(widths)))
        fit((network, network), nn.MSELoss(), x, x, job)
        return predict(encoder, test).numpy()

    return work


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    classifiers = {build.__name__: classifier(build) for build in (mlp, cnn, lstm)}
    serve({**classifiers, "autoencoder": autoencoder})
