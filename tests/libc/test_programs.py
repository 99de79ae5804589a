"""Programs that use the C library and the tile's headers."""
import ctypes
import json
import subprocess
import sys

import numpy as np
from client import Client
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


def test_numbers_of_every_width_are_sorted(ipusim, tmp_path):
    assert printed(ipusim, tmp_path, "a.cpp", r"""
        #include <algorithm>
        #include <stdio.h>
        template <class... Number> void sort() {
            ([] {
                Number all[101];
                for (int index = 0; index < 101; index++)
                    all[index] = index * 37 % 101;
                std::sort(all, all + 101);
                int misplaced = 0;
                for (int index = 0; index < 101; index++)
                    misplaced += all[index] != Number(index);
                printf("%d", misplaced);
            }(), ...);
        }
        int main() { sort<char, unsigned short, long, long long, unsigned long long, double>(); }
        """) == "000000\n"


def test_single_workers_barriers_and_the_clock(ipusim, tmp_path):
    """Tile 0 reaches the barrier long before tile 1, and must leave it no sooner."""
    (tmp_path / "a.c").write_text(r"""
        #include <ipu_tile.h>
        #include <stdio.h>
        IPU_WORKER(count_up, worker) {
            volatile int *number = ipu_worker_argument();
            for (int left = 1000 * ipu_tile(); left >= 0; left--)
                ++*number;
        }
        IPU_SUPERVISOR void _start(void) {
            int numbers[IPU_WORKERS + 2] = {0};
            for (int each = 0; each < IPU_WORKERS + 2; each++)
                ipu_start_worker(count_up, &numbers[each]);
            ipu_barrier();
            unsigned long long now = ipu_cycles();
            printf("%u %d %d %llu\n", ipu_tile(), numbers[0], numbers[IPU_WORKERS + 1], now);
        }""")
    job = {"format": "ipusim-job/1", "programs": [{"tiles": "0-1", "sources": ["a.c"]}]}
    (tmp_path / "job.json").write_text(json.dumps(job))
    lines = ipusim("run", "job.json", "--json", "--check").stderr.splitlines()
    first, second = sorted([int(word) for word in line.split()] for line in lines)
    assert (first[:3], second[:3]) == ([0, 1, 1], [1, 1001, 1001])
    assert first[3] > 2 * 1000 * 3 * 6 and abs(first[3] - second[3]) < 200


def test_a_graph_prints_and_constructs_once():
    text = rb"""
        #include <poplar/Vertex.hpp>
        #include <print.h>
        static volatile int start = 40;
        struct Counter { int next; Counter() : next(start + 2) { puts("made"); } } counter;
        struct Say : poplar::Vertex {
            int tile;
            void compute() { printf("%d on %d\n", counter.next++, tile); }
        };"""
    lines = []
    printer = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)(
        lambda _, line: lines.append(line.decode().strip()))
    with Client() as client:
        device = client.make("device_acquire", None, 8)
        graph = client.make("graph_create", device)
        client.call("graph_add_codelet_source", graph, b"say.cpp", text)
        vertices = client.make("graph_add_compute_set", graph, b"say")
        for tile in [3, 7]:
            vertex = client.make("compute_set_add_vertex", vertices, b"Say", tile)
            client.call("vertex_set_value", vertex, b"tile", ctypes.byref(ctypes.c_int(tile)),
                        ctypes.c_uint64(4))
        program = client.make("program_create", graph)
        client.call("program_execute", program, vertices)
        engine = client.make("engine_compile", graph, ctypes.byref(program), 1, None)
        client.call("engine_set_printer", engine, printer, None)
        client.call("device_attach", device)
        client.call("engine_load", engine, device, None)
        for _ in range(2):
            client.call("engine_run", engine, 0)
    assert sorted(lines) == ["42 on 3", "42 on 7", "43 on 3", "43 on 7", "made", "made"]
