"""A PyTorch network as a model: a small recurrent one over bytes.

    python examples/torch_gru.py README.md gru.pt
    offcoder -c --plugin examples/torch_gru.py -m gru:weights=gru.pt README.md > gru.ofc
    offcoder -dc --plugin examples/torch_gru.py gru.ofc

The first line trains it for some seconds. Compressing runs it in batches and decompressing a step
at a time. Their floats differ in the last digits, which the tolerance allows.
"""

import sys
from pathlib import Path

import torch

import offcoder

WIDTH, START = 128, 0


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(256, WIDTH)
        self.recurrence = torch.nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.output = torch.nn.Linear(WIDTH, 256)

    def forward(self, symbols, state=None):
        outputs, state = self.recurrence(self.embedding(symbols), state)
        return self.output(outputs), state


@offcoder.model("gru", tolerance=1e-3)
class Predictor:
    """A recurrent network over bytes."""

    def __init__(self, alphabet_size, weights="gru.pt"):
        self.network, self.state, self.row = Network(), None, torch.ones(1, 256)
        self.network.load_state_dict(torch.load(weights, weights_only=True))
        self.update(START)

    def probabilities(self):
        return self.row[0].numpy()

    def update(self, symbol):
        self.batch([symbol])

    @torch.inference_mode()
    def batch(self, symbols):
        """Take them all, and return the row that stood before each."""
        scores, self.state = self.network(torch.as_tensor(symbols).long(), self.state)
        rows = torch.cat([self.row, scores.softmax(-1)])
        self.row = rows[-1:]
        return rows[:-1].numpy()


def train(text, steps=100, length=64):
    network, symbols = Network(), torch.tensor(list(text))
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(steps):
        samples = symbols[torch.randint(len(text) - length, (16, 1)) + torch.arange(length + 1)]
        scores, _ = network(samples[:, :-1])
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(scores.transpose(1, 2), samples[:, 1:]).backward()
        optimizer.step()
    return network


if __name__ == "__main__":
    torch.save(train(Path(sys.argv[1]).read_bytes()).state_dict(), sys.argv[2])
