"""Running a network, and judging its rows."""

import numpy as np
import pytest
from support import noise

from offcoder.errors import NetworkError
from offcoder.networks import catalogue, phases
from offcoder.networks.catalogue import Wanted, find_network
from offcoder.networks.runner import Runner

TOKENS = np.frombuffer(noise(200), np.uint8).astype(np.int64)


def loaded(folder):
    return find_network(Wanted("local", folder=folder))


def rows_of(network, tokens, pages=8, batch=64, threads=1):
    runner, found = Runner(network.weights, 1, pages, threads), []
    for start in range(0, len(tokens), batch):
        count = len(part := tokens[start : start + batch])
        runner.batch.tokens[:count], runner.batch.positions[:count] = (
            part,
            range(start, start + count),
        )
        for stages in [phases.step] if batch == 1 else [phases.body, phases.output_layer]:
            runner.run(stages, range(count))
        found.append(runner.batch.masses[:count, : network.weights.shape.tokens].copy())
    return np.concatenate(found)


def mean_divergence(true, ours):
    true, ours = (rows / rows.sum(1, keepdims=True) for rows in (true, ours))
    return (true * np.log2((true + 1e-30) / ours)).sum(1).mean()


def from_the_hub(name):
    try:
        return find_network(catalogue.wanted(name, None, None, None))
    except NetworkError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip("the hub cannot be reached")
