"""What the package believes about the ABI, against what a C compiler reads in the headers."""

import ctypes
import os
import subprocess
import sys

from conftest import BUILD, SOURCE
from package import ipusim

ABI, c_type = ipusim._library.ABI, ipusim._library.c_type


def test_every_exported_function_is_declared():
    exported = {
        name
        for path in (SOURCE / "tests/abi/exports").glob("*.txt")
        for name in path.read_text().split()
    }
    assert set(ABI["functions"]) == exported


def test_constants_layouts_and_signatures_agree_with_the_compiler(tmp_path):
    facts = [f"{name} == {value}LL" for name, value in ABI["constants"].items()]
    for name, members in ABI["structs"].items():
        facts.append(f"sizeof({name}) == {ctypes.sizeof(c_type(name))}")
        for member, _, _ in members:
            layout = getattr(c_type(name), member)
            facts.append(f"offsetof({name}, {member}) == {layout.offset}")
            facts.append(f"sizeof({name}::{member}) == {layout.size}")
    for name, kinds in {**ABI["functions"], **ABI["callbacks"]}.items():
        plain = [
            "void *" if kind in ("text", "pointer", *ABI["callbacks"]) else kind for kind in kinds
        ]
        declared = name if name in ABI["callbacks"] else f"decltype(&{name})"
        facts.append(
            f"std::is_same_v<Erased<{declared}>::type, {plain[0]}({', '.join(plain[1:])})>"
        )
    (tmp_path / "facts.cpp").write_text(
        """
        #include <cstddef>
        #include <type_traits>
        #include <ipusim/ipusim.h>
        template <class T> using Plain = std::conditional_t<std::is_pointer_v<T>, void *, T>;
        template <class> struct Erased;
        template <class R, class... A> struct Erased<R (*)(A...)> {
            using type = Plain<R>(Plain<A>...);
        };
    """
        + "".join(f"static_assert({fact});\n" for fact in facts)
    )
    result = subprocess.run(
        ["g++", "-std=c++17", "-fsyntax-only", "-I", SOURCE / "include", tmp_path / "facts.cpp"],
        capture_output=True,
        text=True,
    )
    assert len(facts) > 500 and result.returncode == 0, result.stderr[:3000]


def test_importing_needs_numpy_alone():
    script = "import sys, ipusim; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script],
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONPATH": str(BUILD / "python")},
        check=True,
    )
    assert not {"pandas", "matplotlib", "torch", "jax", "pytest"} & set(loaded.stdout.split())
