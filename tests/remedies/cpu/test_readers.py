"""The state, the ledger and the kernel's formats."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unstall.model.errors import InputError
from unstall.remedies.cpu import checkpoint, state
from unstall.remedies.cpu.decision import Cgroup
from unstall.systems import cgroups

V2 = {"policyName": "static", "defaultCpuSet": "0,3", "entries": {"u": {"a": "1-2,7"}}}
V3 = V2 | {"podEntries": {"u": {"cpuSet": "1-2,7"}}}
V4 = V3 | {"checksum": 0, "data": json.dumps(V3), "dataChecksum": 1}


@pytest.mark.parametrize("version", [V2, V3, V4])
def test_each_version_of_the_state_reads_alike(version):
    assert state.parse(json.dumps(version)) == {"u": {"a": {1, 2, 7}}}


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"entries": {"container-id": "1"}}, "version 1"),
        ({"policyName": "dynamic"}, "policy 'dynamic' is unknown"),
        ({"defaultCpuSet": "3-1"}, "not a list of CPUs"),
        ({"entries": {"u": {"a": "0-99999999"}}}, "not a list of CPUs"),
        ({"defaultCpuSet": 4}, "not a cpu_manager_state"),
    ],
)
def test_an_unfamiliar_state_is_refused(fields, why):
    with pytest.raises(ValueError, match=why):
        state.parse(json.dumps(V2 | fields))


def test_no_cut_of_the_state_passes_for_whole():
    text = json.dumps(V2)
    for length in range(len(text)):
        with pytest.raises(ValueError, match="not a cpu_manager_state"):
            state.parse(text[:length])


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers(0, 80), st.binary(max_size=4))
def test_a_damaged_state_is_read_or_refused_and_never_gives_shared_cpus(
    tmp_path_factory, at, noise
):
    folder, whole = tmp_path_factory.getbasetemp(), json.dumps(V2).encode()
    (folder / "cpu_manager_state").write_bytes(damaged := whole[:at] + noise + whole[at + 1 :])
    with suppress(InputError):
        assigned = state.StateFile(folder).read()
        shared = cgroups.parse_cpus(json.loads(damaged)["defaultCpuSet"])
        assert not any(cpus & shared for each in assigned.values() for cpus in each.values())


@pytest.mark.parametrize(
    ("millicores", "period", "quota"),
    [(2000, 100_000, 200_000), (1255, 10_000, 12_550), (5, 100_000, 1000), (1001, 1500, 1501)],
)
def test_quotas_follow_the_kubelets_formula(millicores, period, quota):
    assert cgroups.quota(millicores, period) == quota


def test_systemds_rounding_is_still_the_limits_quota():
    found = [
        each
        for each in (125_400, 125_500, 126_000, 127_000)
        if cgroups.quota_matches_limit(each, 1255, 100_000)
    ]
    assert found == [125_500, 126_000]


@pytest.mark.parametrize(
    "name", ["burstable", "kubepods-burstable-pod" + "a" * 32 + ".slice", "pod.."]
)
def test_only_guaranteed_pods_have_a_uid(name):
    assert cgroups.pod_uid(name) == ""


def test_the_ledger_outlives_the_agent_but_not_the_boot(tmp_path):
    cgroup = Cgroup("kubepods/pod", 7, None, 100_000)
    with checkpoint.open_checkpoint(tmp_path, dry_run=False) as book:
        book.add(cgroup, "uid", "main")
    with checkpoint.open_checkpoint(tmp_path, dry_run=False) as book:
        assert book.lifted_containers([cgroup]) == {"kubepods/pod": "main"}
    [file] = tmp_path.rglob("*.json")
    file.rename(file.with_name("lifted-another-boot.json"))
    with checkpoint.open_checkpoint(tmp_path, dry_run=False) as book:
        assert (book.entries, list(tmp_path.rglob("*.json"))) == ({}, [])


def test_a_damaged_ledger_is_named(tmp_path):
    with checkpoint.open_checkpoint(tmp_path, dry_run=False) as book:
        book.add(Cgroup("path", 7, None, 100_000), "uid", "main")
    [file] = tmp_path.rglob("*.json")
    file.write_text("[")
    with (
        pytest.raises(InputError, match=file.name),
        checkpoint.open_checkpoint(tmp_path, dry_run=False),
    ):
        pass
