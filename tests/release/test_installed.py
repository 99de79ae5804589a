"""What `meson install` gives. tools/check-release goes further, from an archive and a clone."""
import os
import re
import subprocess

import pytest

from conftest import BUILD, SOURCE, full_size

pytestmark = full_size


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", root],
                   check=True)
    return next(root.glob("**/bin/ipusim")).parent.parent


def output_of(*command, prefix):
    libraries = next(prefix.glob("**/libipusim.so")).parent
    return subprocess.check_output(command, text=True, cwd=prefix / "share/doc/ipusim", env={
        **os.environ, "LD_LIBRARY_PATH": libraries, "PKG_CONFIG_PATH": libraries / "pkgconfig"})


def test_every_public_header_is_installed_and_in_the_umbrella(prefix):
    headers = {path.name for path in (SOURCE / "include/ipusim").glob("*.h")}
    assert {path.name for path in (prefix / "include/ipusim").glob("*.h")} == headers
    umbrella = (prefix / "include/ipusim/ipusim.h").read_text()
    assert {"ipusim.h", *re.findall(r'#include "ipusim/(.*)"', umbrella)} == headers


def test_poplar_names_lie_in_the_sdk_and_release_1s_path_leads_there(prefix):
    sdk = next(prefix.glob("**/ipusim/sdk"))
    header = prefix / "include/ipusim/tile/poplar/StackSizeDefs.hpp"
    assert header.is_file() and sdk.resolve() in header.resolve().parents


@pytest.mark.parametrize("path", [
    "man/man1/ipusim.1", "bash-completion/completions/ipusim", "zsh/site-functions/_ipusim",
    "doc/ipusim/LICENSE", "doc/ipusim/README.md", "doc/ipusim/traces/trace.schema.json"])
def test_the_manuals_are_installed(prefix, path):
    assert "ipusim" in (prefix / "share" / path).read_text()


def test_the_command_reproduces_the_golden_trace(prefix, tmp_path):
    output_of(prefix / "bin/ipusim", "run", "traces/ring/job.json", "--trace", tmp_path / "t.json",
              prefix=prefix)
    assert (tmp_path / "t.json").read_bytes() == (SOURCE / "traces/ring.json").read_bytes()


@pytest.mark.parametrize("compiler, language", [("cc", "c"), ("c++", "c++")])
def test_a_client_builds_with_pkg_config(prefix, tmp_path, compiler, language):
    flags = output_of("pkg-config", f"--define-variable=prefix={prefix}", "--cflags", "--libs",
                      "ipusim", prefix=prefix).split()
    output_of(compiler, "-x", language, SOURCE / "docs/examples/client/client.c", *flags,
              "-o", tmp_path / "client", prefix=prefix)
    version = output_of("pkg-config", "--modversion", "ipusim", prefix=prefix).strip()
    assert output_of(tmp_path / "client", "docs/examples/hello/job.json", prefix=prefix) == \
        f"ipusim {version}: ok\n"
