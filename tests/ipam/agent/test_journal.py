"""A journal reads as it was written, or as empty. It never reads as something else."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.ipam.faults.faults import damage
from unstall.ipam.agent.journal import FILE, Attachment, Journal, JournalEntry, JournalIdentity
from unstall.ipam.errors import JournalError
from unstall.ipam.ranges import NetworkAddress

A, B = NetworkAddress.of("", "10.0.0.1"), NetworkAddress.of("", "10.0.0.2")
IN_USE = JournalEntry(attachment=Attachment(network="net", sandbox="s", interface="net1"))
WRITTEN, EMPTY = ({A: IN_USE}, JournalIdentity(holder="a-1")), ({}, JournalIdentity())


@pytest.fixture
def journal(tmp_path):
    made = Journal(tmp_path / "state")
    made.write({A: JournalEntry(), B: JournalEntry()}, identity=JournalIdentity(holder="a-1"))
    made.write({A: IN_USE}, [B])
    return made


def read(folder):
    journal = Journal(folder)
    journal.close()
    return journal.entries, journal.identity


@pytest.mark.parametrize(("cut", "expected"), [(0, WRITTEN), (1, EMPTY), (9000, EMPTY)])
def test_a_log_that_is_cut_short_after_a_crash_is_damage(journal, tmp_path, cut, expected):
    crashed = shutil.copytree(tmp_path / "state", tmp_path / "crashed")
    journal.close()
    log = crashed / f"{FILE}-wal"
    log.write_bytes(log.read_bytes()[: -cut or None])
    assert [read(crashed), read(crashed)] == [expected, expected]


def test_a_changed_byte_does_not_make_an_address_idle(journal, tmp_path):
    journal.close()
    path = tmp_path / "state" / FILE
    path.write_bytes(path.read_bytes().replace(b'"attachment"', b'"attachmenu"'))
    assert read(path.parent) == EMPTY
    assert path.with_name(f"damaged-{FILE}").exists()


def test_no_changed_byte_is_misread_or_crashes_the_agent(journal, tmp_path):
    journal.close()
    whole, rng = (tmp_path / "state" / FILE).read_bytes(), random.Random(1)
    for at in rng.sample([at for at, byte in enumerate(whole) if byte], 60):
        (folder := tmp_path / str(at)).mkdir()
        (folder / FILE).write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert read(folder) in (WRITTEN, EMPTY)
        except JournalError as error:
            assert "upgrade unstall" in str(error)  # noqa: PT017 - the format's own number was hit


def test_a_schema_that_has_lost_a_column_is_damage(journal, tmp_path):
    journal.close()
    path = tmp_path / "state" / FILE
    path.write_bytes(path.read_bytes().replace(b"space TEXT,", b"space TEXT\xac"))
    assert read(path.parent) == EMPTY


def churn(journal, rng, writes):
    """Enough long rows for the table to take pages and give them back."""
    for _ in range(writes):
        address = NetworkAddress("", 4, rng.randrange(60))
        user = Attachment(network="net", sandbox=rng.randbytes(64).hex(), interface="net1")
        journal.write(
            {address: JournalEntry(attachment=user)}
        ) if rng.random() < 0.5 else journal.write(drop=[address])


def free_some_pages(journal):
    many = {NetworkAddress("", 4, n): IN_USE for n in range(300)}
    journal.write(many)
    journal.write(drop=many)
    return many


def spoil_the_list_of_free_pages(path):
    """No read needs it, so the rows stay whole."""
    with path.open("r+b") as file:
        first = int.from_bytes(file.read(36)[32:])
        file.seek((first - 1) * 4096)
        file.write(b"\xff" * 64)


def test_damage_that_no_read_meets_is_found_at_the_start_and_loses_nothing(journal, tmp_path):
    many = free_some_pages(journal)
    journal.close()
    spoil_the_list_of_free_pages(tmp_path / "state" / FILE)
    assert read(tmp_path / "state") == WRITTEN
    assert (tmp_path / "state" / f"damaged-{FILE}").exists()
    with closing(Journal(tmp_path / "state")) as again:
        again.write(many)
    assert read(tmp_path / "state")[0] == many | WRITTEN[0]


@pytest.mark.parametrize("disk_is_full_at_first", [False, True])
def test_damage_that_shows_later_fails_no_write_and_loses_nothing(
    journal, tmp_path, monkeypatch, disk_is_full_at_first
):
    many, path = free_some_pages(journal), tmp_path / "state" / FILE
    with closing(sqlite3.connect(path)) as other:  # which also empties the journal's cache
        other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    spoil_the_list_of_free_pages(path)
    if disk_is_full_at_first:
        with monkeypatch.context() as patch:
            patch.setattr(
                "unstall.ipam.agent.journal._SCHEMA",
                "PRAGMA max_page_count = 1; CREATE TABLE t (a)",
            )
            with pytest.raises(JournalError, match="full"):
                journal.write(many)
        assert journal.entries == WRITTEN[0]
    journal.write(many)
    journal.close()
    assert path.with_name(f"damaged-{FILE}").exists()
    assert read(path.parent) == (many | WRITTEN[0], WRITTEN[1])


def test_a_closed_journal_leaves_its_successors_file_alone(journal, tmp_path):
    journal.close()
    with pytest.raises(JournalError):
        journal.write({B: IN_USE})
    assert read(tmp_path / "state") == WRITTEN


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 3000), marks=pytest.mark.soak)]
)
def test_after_any_damage_it_opens_whole_or_empty_and_takes_writes(seeds, tmp_path):
    seen = set()
    for seed in seeds:
        rng, first, second = random.Random(seed), tmp_path / "first", tmp_path / "second"
        with closing(Journal(first)) as before:
            before._db.execute("PRAGMA synchronous = OFF")
            churn(before, rng, rng.choice([50, 600]))
            shutil.copytree(first, second)
        damage(second, rng)
        with closing(Journal(second)) as after:
            assert after.entries in (before.entries, {}), seed
            seen.add(bool(after.entries))
            after._db.execute("PRAGMA synchronous = OFF")
            churn(after, rng, 100)
        assert read(second)[0] == after.entries, seed
        shutil.rmtree(first)
        shutil.rmtree(second)
    assert seen == {True, False}
