"""Runs the commands that the manual shows, and follows its links."""
import os
import re
import shutil
import subprocess
import sys

import pytest

from conftest import BUILD, SOURCE, full_size

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/**/*.md")), SOURCE / "traces/README.md"]
RUN_ELSEWHERE = {"docs/studies.md"}  # by trace/test_studies.py, which checks its figures too
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)
SET_UP = re.compile(r"^tools/.*\n", re.M)  # these build and test, and so would recurse


def name_of(page):
    return str(page.relative_to(SOURCE))


def commands_of(page):
    blocks = [re.sub(f"(?m)^{indent}", "", text)
              for indent, language, text in FENCE.findall(page.read_text()) if language == "sh"]
    return SET_UP.sub("", "".join(blocks))


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose_of(page), re.M)}


def links_of(page):
    """Each as a path and an anchor. Those to other sites are left out."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


@full_size
@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)
                                  and name_of(page) not in RUN_ELSEWHERE], ids=name_of)
def test_the_commands_run(page, tmp_path):
    if re.search(r"\.(c|cpp)\b", commands_of(page)) and not (BUILD / "src/cc/ipusim-cc").exists():
        pytest.skip("this build has no compiler")
    if "ipusim sdk" in commands_of(page) and not (BUILD / "sdk").exists():
        pytest.skip("built without the SDK")
    for folder in ["docs", "include", "traces"]:
        shutil.copytree(SOURCE / folder, tmp_path / folder)
    (tmp_path / "build").mkdir()
    for built in [BUILD / "ipusim", BUILD / "python", *BUILD.glob("libipusim.so*")]:
        (tmp_path / "build" / built.name).symlink_to(built)
    # The python3 of a page is the one that runs this test, which has NumPy.
    path = os.pathsep.join([str(BUILD), os.path.dirname(sys.executable), os.environ["PATH"]])
    result = subprocess.run(["sh", "-exc", commands_of(page)], cwd=tmp_path, text=True,
                            env={**os.environ, "PATH": path}, stdin=subprocess.DEVNULL,
                            capture_output=True, timeout=500)
    assert result.returncode == 0, result.stderr[-3000:]
    shown = [line for _, language, text in FENCE.findall(page.read_text()) if language == "output"
             for line in text.splitlines()]
    assert [line for line in shown if line not in result.stdout] == []


def test_no_link_is_broken():
    assert not [f"{name_of(page)}: {path.name}#{anchor}"
                for page in PAGES for path, anchor in links_of(page)
                if not path.exists() or anchor and anchor not in anchors_of(path)]


def test_the_readme_lists_every_page():
    assert set(SOURCE.glob("docs/*.md")) <= {path for path, _ in links_of(PAGES[0])}


def test_the_files_that_the_pages_name_exist():
    pattern = r"`((?:docs|include|isa|sim|src|tests|tools|traces)/[\w./-]+)`"
    # validation.md names the files of other projects.
    assert not [f"{name_of(page)}: {path}" for page in PAGES if page.name != "validation.md"
                for path in re.findall(pattern, prose_of(page)) if not (SOURCE / path).exists()]
