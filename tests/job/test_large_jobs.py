"""Jobs of many parts: each part works, and the work grows in step with their number."""
import json
import resource

import numpy as np
import pytest
from conftest import full_size

START = ".supervisor; .globl _start; _start: br $lr\n"


def write_job(folder, programs, **keys):
    (folder / "job.json").write_text(
        json.dumps({"format": "ipusim-job/1", "programs": programs, **keys}))


def write_words(folder, count):
    words = "".join(f"word{index}: .long {index}\n" for index in range(count))
    (folder / "words.s").write_text(f"{START}.data; .balign 4\n{words}")
    return [{"tiles": "0", "sources": ["words.s"]}]


def word(index, **keys):
    return {"tiles": "0", "at": f"word{index}", "dtype": "int32", "shape": [1], **keys}


def test_every_program_gets_the_runtime_library(ipusim, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.s").write_text(START + "bri abort\n")
    (tmp_path / "more.s").write_text(".supervisor; more: bri _stackoverflow\n")
    lists = [["more.s", "a.s"], ["b.s"], ["a.s"], ["b.s", "more.s"]]
    write_job(tmp_path, [{"tiles": tile, "sources": names} for tile, names in enumerate(lists)])
    assert json.loads(ipusim("run", "job.json", "--json").stdout)["instructions"] == len(lists)


def test_more_output_files_than_descriptors(ipusim, tmp_path):
    count = 400
    write_job(tmp_path, write_words(tmp_path, count),
              outputs={f"y{index}": word(index, file=f"y{index}.npy") for index in range(count)})
    ipusim("run", "job.json",
           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    assert [np.load(tmp_path / f"y{index}.npy")[0] for index in range(count)] == list(range(count))


@full_size
@pytest.mark.parametrize("key", ["inputs", "outputs"])
def test_a_hundred_thousand_tensors(ipusim, tmp_path, key):
    """This takes about a second; a search through all names for each one takes minutes."""
    count = 100_000
    keys = {"fill": "zeros"} if key == "inputs" else {}
    write_job(tmp_path, write_words(tmp_path, count),
              **{key: {f"t{index}": word(index, **keys) for index in range(count)}})
    ipusim("run", "job.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (20, 20)))
