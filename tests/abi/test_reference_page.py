"""The ABI's reference page is what the headers give, and has every function."""
import subprocess
import sys

from conftest import SOURCE


def test_the_page_is_current_and_whole(tmp_path):
    subprocess.run([sys.executable, SOURCE / "tools/build/gen_abi_reference.py",
                    SOURCE / "include/ipusim", tmp_path / "abi.md"], check=True)
    page = (SOURCE / "docs/abi.md").read_text()
    assert page == (tmp_path / "abi.md").read_text(), (
        "run tools/build/gen_abi_reference.py include/ipusim docs/abi.md")
    assert [name for path in (SOURCE / "tests/abi/exports").glob("*.txt")
            for name in path.read_text().split() if name + "(" not in page] == []
