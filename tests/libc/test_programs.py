"""Programs that use the C library and the tile's headers."""
import json
import subprocess
import sys

import numpy as np
from conftest import SOURCE, needs_compiler

pytestmark = needs_compiler


def printed(ipusim, folder, name, source, *options, status=0):
    (folder / name).write_text(source)
    return ipusim("run", name, "--json", *options, status=status).stderr


def test_strings_heap_and_exit(ipusim, tmp_path):
    assert printed(ipusim, tmp_path, "a.c", r"""
        #include <setjmp.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        jmp_buf back;
        void bye(void) { puts("bye"); }
        int order(const void *a, const void *b) { return *(char *)a - *(char *)b; }
        int main(void) {
            char *volatile text = strdup("tile"), *volatile too_much = malloc(1 << 20);
            int number = setjmp(back);
            double real;
            if (!number)
                longjmp(back, 7);
            atexit(bye);
            qsort(text, 4, 1, order);
            printf("%d %s %d\n", number, strcat(realloc(text, 400000), "!"), !too_much);
            sscanf("12 2.5e1", "%d %lf", &number, &real);
            fprintf(stderr, "%g\n", number + real);
        }""") == "7 eilt! 1\n37\nbye\n"


def test_a_failed_assertion_is_quoted(ipusim, tmp_path):
    source = "#include <assert.h>\nint main(int count, char **words) { assert(count > 5); }"
    assert "the assertion 'count > 5' failed in main (a.c:2)" in printed(
        ipusim, tmp_path, "a.c", source, status=1)


def test_cxx_objects_and_builtins(ipusim, tmp_path):
    assert printed(ipusim, tmp_path, "a.cpp", r"""
        #include <ipu_intrinsics>
        #include <ipu_memory_intrinsics>
        #include <ipu_vector_math>
        #include <print.h>
        #include <vector>
        std::vector<float2> pairs(3, float2{1, -4});
        int main() {
            const float2 *next = pairs.data();
            float2 first = ipu::load_postinc(&next, 2);
            half4 powers = ipu::exp2(half4{0, 1, 2, half(first[1])});
            printf("%d %g %g %g %d\n", int(next - pairs.data()), ipu::sqrt(ipu::fabs(first))[1],
                   double(powers[3]), ipu::f32absadd(first[0], first[1]),
                   __builtin_ipu_isinf(first[0] / 0));
        }""") == "2 2 0.0625 5 1\n"


def test_cxx_containers(ipusim, tmp_path):
    assert printed(ipusim, tmp_path, "a.cpp", r"""
        #include <algorithm>
        #include <memory>
        #include <stdio.h>
        #include <string>
        #include <unordered_map>
        int main() {
            int numbers[] = {3, 1, 2};
            std::sort(numbers, numbers + 3);
            auto text = std::make_shared<std::string>("too long to need no heap: ");
            *text += std::to_string(numbers[0]);
            std::unordered_map<int, int> squares;
            for (int root = 0; root < 20; root++)
                squares[root] = root * root;
            printf("%s %d\n", text->c_str(), squares[7]);
        }""") == "too long to need no heap: 1 49\n"


def test_conjugate_gradients(ipusim, tmp_path):
    subprocess.run([sys.executable, SOURCE / "docs/examples/cg/problem.py", tmp_path, "12"],
                   check=True)
    result = ipusim("run", "job.json", "--out", "x=x.npy", "--trace", "t.json", "--check")
    assert "converged after" in result.stdout
    assert abs(np.load(tmp_path / "x.npy") - np.load(tmp_path / "answer.npy")).max() < 1e-4
    regions = json.loads(ipusim("report", "t.json", "--json").stdout)["regions"]
    assert {row["name"] for row in regions} == {"add up", "multiply"}
