"""Names stay names for the preprocessor, and the environment does not redirect it."""
import os
import shutil

import pytest

SOURCE = """#ifdef INJECTED
#error a name was taken for options
#endif
#include "value.h"
.supervisor
_start: setzi $m0, VALUE
"""


@pytest.fixture(params=["cpp", "clang"])
def environment(request, tmp_path):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    for name in ["x", "x.S"]:
        (tmp_path / name).write_text("word -DINJECTED\n")
    return {**os.environ, "IPUSIM_CPP": request.param}


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("name", ["@x.S", "in/@x.S", "./-x.S", "@x/a.S"])
def test_a_source(ipusim, tmp_path, environment, name):
    write(tmp_path / name, SOURCE)
    write((tmp_path / name).parent / "value.h", "#define VALUE 1234\n")
    assert "1234" in ipusim("dis", name, env=environment).stdout
    write(tmp_path / name, SOURCE + "nonsense\n")
    assert f"{name}:7" in ipusim("dis", name, env=environment, status=2).stderr


@pytest.mark.parametrize("name", ["@x", "-", "-x", "=x", "$SYSROOT"])
def test_an_include_folder_and_the_temporary_one(ipusim, tmp_path, environment, name):
    write(tmp_path / "a.S", SOURCE)
    write(tmp_path / name / "value.h", "#define VALUE 1234\n")
    assert "1234" in ipusim("dis", "a.S", "-I", name, env={**environment, "TMPDIR": name}).stdout


@pytest.mark.parametrize("name", ["@x", "-x"])
def test_a_define(ipusim, tmp_path, environment, name):
    write(tmp_path / "a.S", SOURCE)
    result = ipusim("dis", "a.S", "-D", name, env=environment, status=2)
    assert f"cannot define '{name}'" in result.stderr


@pytest.mark.parametrize("variable", ["CPATH", "C_INCLUDE_PATH"])
def test_the_environment_adds_no_folder(ipusim, tmp_path, environment, variable):
    write(tmp_path / "a.S", SOURCE)
    write(tmp_path / "other/value.h", "#define VALUE 1234\n")
    assert "value.h" in ipusim("dis", "a.S", env={**environment, variable: "other"},
                               status=2).stderr


@pytest.mark.parametrize("variable, value", [
    ("DEPENDENCIES_OUTPUT", "made"), ("SUNPRO_DEPENDENCIES", "made"),
    ("CCC_OVERRIDE_OPTIONS", "+-DINJECTED")])
def test_the_environment_adds_no_option(ipusim, tmp_path, environment, variable, value):
    write(tmp_path / "a.S", SOURCE)
    write(tmp_path / "value.h", "#define VALUE 1234\n")
    ipusim("dis", "a.S", env={**environment, variable: value})
    assert not (tmp_path / "made").exists()
