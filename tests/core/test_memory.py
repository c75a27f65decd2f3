"""The memory guard sees the tightest limit on the process's control groups."""

import psutil
import pytest

from gmlvq._core import memory

SLURM = "system.slice/slurmstepd.scope/job_7"
LAYOUTS = {
    "version 2, nested": (f"0::/{SLURM}/step_0", {f"{SLURM}/memory.max": 10**9, f"{SLURM}/step_0/memory.max": "max"}),
    "version 2, in a container": ("0::/", {"memory.max": 10**9}),
    "version 1, nested": (
        "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0",
        {"memory/slurm/job_7/memory.limit_in_bytes": 10**9, "memory/memory.limit_in_bytes": 2**63},
    ),
    "version 1, in a container": ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 10**9}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_limit_on_any_enclosing_group_counts(layout, tmp_path, monkeypatch):
    groups, limits = LAYOUTS[layout]
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert memory.available_memory() == pytest.approx(10**9 - psutil.Process().memory_info().rss, abs=2e7)
    with pytest.raises(MemoryError, match="Work needs 1.6 GB.* Do less"):
        memory.require_memory(2e8, "Work", "Do less.")


def test_without_control_groups_the_systems_figure_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    assert memory.available_memory() == pytest.approx(psutil.virtual_memory().available, rel=0.3)
