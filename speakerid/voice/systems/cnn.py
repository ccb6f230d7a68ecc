"""Five convolutional networks on patches of MFCCs (Jo, Wang and Kwon, 2022). Needs PyTorch."""

import copy
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import nn

from speakerid.model_files import nest, section
from speakerid.voice.calibration import Calibration
from speakerid.voice.cases import Cases, Rows, Scores, Training
from speakerid.voice.systems.base import Arrays
from speakerid.voice.systems.classical import mfccs

NETWORKS = 5
MAX_EPOCHS = 100
PATIENCE = 10
"""Epochs without a lower validation loss, after which the best weights are kept."""

_PATCH = 40
_BATCH = 64


@dataclass(frozen=True)
class Ensemble:
    networks: list[nn.Module]
    mean: NDArray[np.float32]
    spread: NDArray[np.float32]
    losses: NDArray[np.float64]
    """(networks, epochs, 2): the training and validation loss, and 0 after a network stopped."""

    def opinions(self, cases: Cases) -> NDArray[np.float64]:
        """(networks, recordings, classes) probabilities: the mean over each recording's patches."""
        patches, counts = cut_patches(cases)
        inputs = _tensor(patches, self.mean, self.spread)
        each = np.array([_logits(net, inputs).softmax(1).numpy() for net in self.networks], float)
        return np.add.reduceat(each, np.cumsum(counts) - counts, axis=1) / counts[:, None]

    def scores(self, cases: Cases) -> Scores:
        return np.log(self.opinions(cases).mean(axis=0) + 1e-9)

    def arrays(self) -> Arrays:
        arrays: Arrays = {"mean": self.mean, "spread": self.spread, "losses": self.losses}
        for index, network in enumerate(self.networks):
            state = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
            arrays |= nest(str(index), state)
        return arrays


class NetworkSystem:
    hears_copies: ClassVar[bool] = False

    def train(self, training: Training) -> tuple[Ensemble, Calibration]:
        """A quarter of the people validate, which makes 6:2:2 of a fifth kept for testing."""
        learnt, held = (training[rows] for rows in next(training.folds()))
        patches, counts = cut_patches(learnt.cases)
        mean, spread = patches.mean(axis=(0, 2)), patches.std(axis=(0, 2)) + 1e-6
        lessons = _tensor(patches, mean, spread), torch.from_numpy(learnt.targets.repeat(counts))
        patches, counts = cut_patches(held.cases)
        checks = _tensor(patches, mean, spread), torch.from_numpy(held.targets.repeat(counts))

        networks, losses = [], np.zeros((NETWORKS, MAX_EPOCHS, 2))
        for index in range(NETWORKS):
            with torch.random.fork_rng(devices=[]):
                torch.manual_seed(training.seed * NETWORKS + index)
                networks.append(build_network(training.n_classes))
                history = _fit(networks[-1], lessons, checks)
            losses[index, : len(history)] = history
        ensemble = Ensemble(networks, mean, spread, losses)
        return ensemble, Calibration.fit([ensemble.scores(held.cases)], held.targets, held.weights)

    def restore(self, arrays: Arrays) -> Ensemble:
        networks = []
        for index in range(NETWORKS):
            state = {
                name: torch.tensor(array) for name, array in section(str(index), arrays).items()
            }
            with torch.random.fork_rng(devices=[]):
                networks.append(build_network(len(state["output.bias"]) + 1))
            networks[-1].load_state_dict(state)
        return Ensemble(networks, arrays["mean"], arrays["spread"], arrays["losses"])


def build_network(n_classes: int) -> nn.Module:
    def block(inputs: int, filters: int, *between: nn.Module) -> nn.Module:
        layers = [nn.Conv2d(inputs, filters, 3), nn.ReLU(), *between]
        return nn.Sequential(*layers, nn.MaxPool2d(2), nn.Dropout(0.2))

    network = nn.Sequential()
    network.add_module(
        "convolutions",
        nn.Sequential(block(1, 16, nn.BatchNorm2d(16)), block(16, 32), block(32, 64)),
    )
    dense = [nn.Flatten(), nn.Linear(64 * 3 * 3, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()]
    network.add_module("dense", nn.Sequential(*dense))
    network.add_module("output", nn.Linear(64, n_classes - 1))
    # With the first class's logit fixed at 0, a softmax over two is the paper's one sigmoid.
    network.add_module("first_class", nn.ConstantPad1d((1, 0), 0))
    return network.to(memory_format=torch.channels_last)


def cut_patches(cases: Cases) -> tuple[NDArray[np.float32], Rows]:
    """All (patches, 40 MFCCs, 40 frames), overlapping by half, and how many each recording has."""
    patches = []
    for vowel in cases.vowels:
        frames = mfccs(vowel, cases.top)
        frames = np.pad(frames, ((0, max(_PATCH - len(frames), 0)), (0, 0)), mode="reflect")
        patches.append(sliding_window_view(frames, _PATCH, axis=0)[:: _PATCH // 2])
    return np.concatenate(patches), np.array([len(each) for each in patches])


def _tensor(
    patches: NDArray[np.float32], mean: NDArray[np.float32], spread: NDArray[np.float32]
) -> torch.Tensor:
    return torch.from_numpy((patches - mean[:, None]) / spread[:, None])[:, None]


def _logits(network: nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    network.eval()
    with torch.no_grad():
        return torch.cat([network(batch) for batch in inputs.split(_BATCH)])


def _fit(
    network: nn.Module,
    lessons: tuple[torch.Tensor, torch.Tensor],
    checks: tuple[torch.Tensor, torch.Tensor],
) -> list[tuple[float, float]]:
    """Train in place. Return each epoch's training and validation loss."""
    inputs, targets = lessons
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    history: list[tuple[float, float]] = []
    best_epoch = 0
    for epoch in range(MAX_EPOCHS):
        network.train()
        total = 0.0
        for rows in torch.randperm(len(inputs)).split(_BATCH):
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(network(inputs[rows]), targets[rows])
            loss.backward()
            optimiser.step()
            total += loss.item() * len(rows)
        validation = nn.functional.cross_entropy(_logits(network, checks[0]), checks[1]).item()
        history.append((total / len(inputs), validation))
        if epoch == 0 or validation < history[best_epoch][1]:
            best_epoch, best_state = epoch, copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= PATIENCE:
            break
    network.load_state_dict(best_state)
    return history
