"""The cache of compilations. A script in the compiler's place counts how often that starts."""
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import COMPILER, needs_compiler

pytestmark = needs_compiler


class Project:
    def __init__(self, ipusim, folder):
        self.ipusim, self.folder = ipusim, folder
        self.write("home/ipusim-cc",
                   f'#!/bin/sh\necho >> "{folder}/starts"\nexec "{COMPILER}" "$@"\n')
        (folder / "home/ipusim-cc").chmod(0o755)
        self.write("starts", "")
        self.write("a.c", "#include <sub/value.h>\n#warning heed\nint x = VALUE;\n")
        self.write("late/sub/value.h", "#define VALUE 1001\n")
        (folder / "early").mkdir()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def compile(self, *flags, cache="cache"):
        result = self.ipusim("cc", "a.c", "-S", "-Iearly", "-Ilate", *flags, env={
            **os.environ, "IPUSIM_CC_HOME": "home", "IPUSIM_CACHE": cache})
        assert "warning: heed" in result.stderr
        return result.stdout

    def starts(self):
        return len((self.folder / "starts").read_text())

    def entries(self):
        return list(self.folder.glob("cache/*/*"))


@pytest.fixture
def project(ipusim, tmp_path):
    return Project(ipusim, tmp_path)


def test_the_same_contents_are_compiled_once(project):
    first = project.compile()
    project.write("late/sub/value.h", "#define VALUE 1001\n")
    assert (project.compile(), project.starts()) == (first, 1)
    project.compile("-O0")
    project.compile("--target", "c600")
    project.compile(cache="off")
    assert project.starts() == 4 and not (project.folder / "off").exists()


def test_a_header_counts_by_its_contents_and_not_its_time(project):
    header = project.folder / "late/sub/value.h"
    before = header.stat()
    assert "1001" in project.compile()
    header.write_text("#define VALUE 1002\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "1002" in project.compile()


def test_a_new_header_that_hides_the_old_one_counts(project):
    assert "1001" in project.compile()
    project.write("early/sub/value.h", "#define VALUE 1003\n")
    assert "1003" in project.compile()


@pytest.mark.parametrize("damage", [lambda data: data[:len(data) // 2], lambda data: b"",
                                    lambda data: data.replace(b"1001", b"1009")])
def test_a_damaged_entry_is_made_again(project, damage):
    first = project.compile()
    [entry] = project.entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert (project.compile(), project.compile(), project.starts()) == (first, first, 2)


def test_a_cache_that_cannot_be_written_does_no_harm(project):
    assert "1001" in project.compile(cache="a.c/cache")


def test_processes_may_share_it(project):
    with ThreadPoolExecutor(6) as pool:
        results = set(pool.map(lambda _: project.compile(), range(6)))
    assert len(results) == 1 and len(project.entries()) == 1


def test_old_entries_make_room_and_other_files_stay(project):
    project.compile()
    [entry] = project.entries()
    old, foreign = entry.with_name("0" * 32), entry.with_name("notes")
    for path in [old, foreign]:
        path.touch()
        os.truncate(path, 16 << 20)
        os.utime(path, (1, 1))
    entry.unlink()
    project.compile()
    assert set(project.entries()) == {entry, foreign}
