import pytest

from offcoder.system import resources

GIB = 1 << 30
GROUPS = {
    "v1": (
        "4:memory:/job/step\n3:cpu,cpuacct:/job/step\n",
        {
            "memory/job/step/memory.limit_in_bytes": 9223372036854771712,
            "memory/job/memory.limit_in_bytes": GIB,
            "cpu,cpuacct/job/step/cpu.cfs_quota_us": 250_000,
            "cpu,cpuacct/job/step/cpu.cfs_period_us": 100_000,
            "cpu,cpuacct/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/cpu.cfs_period_us": 100_000,
        },
    ),
    "nested v2": (
        "0::/job/step\n",
        {
            "job/step/memory.max": "max",
            "job/memory.max": GIB,
            "job/step/cpu.max": "max 100000",
            "job/cpu.max": "300000 100000",
        },
    ),
    "a container's view": ("0::/\n", {"memory.max": GIB, "cpu.max": "300000 100000"}),
}


@pytest.mark.parametrize("kind", GROUPS)
def test_control_groups_are_seen(tmp_path, monkeypatch, kind):
    memberships, files = GROUPS[kind]
    for name, value in {**files, "own": memberships}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(value))
    monkeypatch.setattr(resources, "MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(resources, "HIERARCHY", tmp_path)
    monkeypatch.setattr(resources, "_quota_of_cores", resources._quota_of_cores.__wrapped__)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert resources.usable_cores() == 3
    assert resources.available_memory() < resources.total_memory() == GIB
