import os
import signal
import socket
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from math import log

import psutil
import pytest
from distributed import Client, LocalCluster
from golden import networks
from support import ROOT, noise, rows, run, text

import offcoder
from offcoder.adapters.dask import DaskExecutor


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        # Even without a dashboard the scheduler serves a health page.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as cluster:
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [found for process in family for found in process.net_connections()]
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
        yield cluster.scheduler_address


def test_commands_give_the_same_as_without(address, source):
    options = "-c", "-1", "--block-size", "3k", source
    archive = run(*options, "--scheduler", address).stdout
    assert archive == run(*options, "-T1").stdout == run(*options, "-T2").stdout
    assert run("-d", "--scheduler", address, input=archive).stdout == source.read_bytes()
    damaged = run("-t", "--scheduler", address, input=archive[:40] + b"?" + archive[41:], status=1)
    assert b"damaged" in damaged.stderr
    (row, _) = rows("bench", source, "-1", "--no-peers", "--scheduler", address)
    assert row["compressed_bytes"] == len(offcoder.compress(source.read_bytes(), 1))


def test_a_corpus_is_scored_there(address, source):
    run("train", source, "-m", "ngram", "-a", "tokens", "-o", "m.ofd")
    run("train", source, "-m", "ngram", "-a", "tokens", "-o", "m.arpa")
    for model in "m.ofd", "m.arpa":
        options = "score", model, source, "--lines"
        assert rows(*options, "--scheduler", address) == rows(*options)


def test_plugins_are_uploaded(address, source):
    source.write_bytes(text(900))
    options = (
        "compare",
        source,
        "--plugin",
        ROOT / "examples/pitman_yor.py",
        "-e",
        "pitman-yor",
        "-x",
        "n1",
    )
    assert rows(*options, "--scheduler", address) == rows(*options)


def test_whole_blocks_travel_without_a_warning(address):
    data = noise(17 << 20)
    with warnings.catch_warnings(), DaskExecutor(address) as executor:
        warnings.simplefilter("error", UserWarning)
        assert (
            offcoder.decompress(offcoder.compress(data, executor=executor), executor=executor)
            == data
        )


def test_a_worker_killed_in_mid_job(address):
    data = text(500_000) * 12
    with (
        DaskExecutor(address) as executor,
        Client(address) as client,
        ThreadPoolExecutor() as local,
    ):
        processes = client.run(os.getpid)
        job = local.submit(offcoder.compress, data, block_size=500_000, executor=executor)
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert not job.done()
            time.sleep(0.01)
        os.kill(processes[busy[0]], signal.SIGKILL)
        assert job.result() == offcoder.compress(data, block_size=500_000)


def test_no_workers_and_no_scheduler():
    with (
        local_cluster(0) as cluster,
        pytest.raises(offcoder.OffcoderError, match="no workers for 2"),
    ):
        DaskExecutor(cluster.scheduler_address, wait=2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(offcoder.OffcoderError, match="no scheduler"):
            DaskExecutor(f"tcp://127.0.0.1:{closed.getsockname()[1]}", wait=1)


def test_two_clients_keep_their_own_plugins(address, tmp_path):
    plugin = """
import offcoder
@offcoder.estimator("mine", label_invariant=True)
def mine(counts): return -{} * float(counts.sum())
"""
    executors = []
    for cost in 6, 7:
        (tmp_path / "plugin.py").write_text(plugin.format(cost))
        executors.append(DaskExecutor(address, [tmp_path / "plugin.py"]))
    for cost, executor in zip((6, 7), executors, strict=True):
        with executor:
            result = executor.submit(offcoder.measure, b"ab", "mine").result()
        assert result.offline_bits == pytest.approx(2 * cost / log(2))
    with DaskExecutor(address) as executor, pytest.raises(ValueError, match="unknown estimator"):
        executor.submit(offcoder.measure, b"ab", "mine").result()


def test_a_users_model_a_network_and_a_dictionary(address, source, folder):
    (folder / "plugin.py").write_text(
        "import offcoder\noffcoder.model('mine')(lambda size: offcoder.convert('kt', 'n1', size))"
    )
    source.write_bytes(text(900) * 2)
    run("train", source, "-o", "a.ofd")
    for method, needs in [
        (["-m", "mine", "--plugin", "plugin.py"], ["--plugin", "plugin.py"]),
        (["-m", f"lm:path={networks.tiny()}"], ["--model-path", networks.tiny()]),
        (["-D", "a.ofd"], ["-D", "a.ofd"]),
    ]:
        options = "-c", *method, "--block-size", "900", source
        archive = run(*options, "--scheduler", address).stdout
        assert archive == run(*options).stdout
        assert run("-d", *needs, "--scheduler", address, input=archive).stdout == text(900) * 2
