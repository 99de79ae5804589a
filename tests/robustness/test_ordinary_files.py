"""Files as editors save them, in any folder and locale, and with the slips that people make."""
import json
import os
import shutil
import subprocess

import pytest
from conftest import BUILD, SANITIZED, SOURCE

from commands import READERS, WRITERS, Trial, write_inputs

FILES = {
    "job.json": json.dumps({
        "description": "NOTE", "target": "target.json",
        "programs": [{"tiles": "0-1", "sources": ["main.S", "more.s"], "include": ["headers"]}],
        "outputs": {"y": {"tiles": 1, "at": "y", "dtype": "float32", "shape": [2]}}}, indent=4),
    "target.json": json.dumps({"description": "NOTE", "parameters": {"sync.internal": 200}},
                              indent=4),
    "main.S": """#include "sizes.h" /* NOTE */
#define SET(r) \\
    setzi r, COUNT
    .supervisor // NOTE
    .globl _start
_start: SET($m0)
1:    brnzdec $m0, 1b
    sync 3
    br $lr // NOTE
""",
    "headers/sizes.h": "// NOTE\n#define COUNT 3\n",
    "more.s": '// NOTE\n    .data\n    .globl y\n    .include "values.s"\n',
    "values.s": "y:    .float 1.5, -0.25 /* NOTE */\n",
}
SAVED_AS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace("    ", "\t"),
    "accents": lambda text: text.replace("NOTE", "Größe × 2, l’été, 行列 🙂"),
    "no final newline": str.rstrip,
}
FOLDERS = ["my jobs", "données (é)", "it's 100% \"#1\" $HOME & a=b", "-dash", "caf\udce9"]


def run_job(ipusim, folder, save=str):
    (folder / "headers").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_bytes(save(text).encode())
    inside = f"./{folder.name}/"
    summary = ipusim("run", inside + "job.json", "--json", "--out", f"y={inside}y.npy", "--trace",
                     inside + "trace.json", errors="replace").stdout
    return summary, (folder / "y.npy").read_bytes(), (folder / "trace.json").read_bytes()


@pytest.mark.parametrize("style", SAVED_AS)
def test_however_the_files_are_saved(ipusim, tmp_path, style):
    assert run_job(ipusim, tmp_path / "a", SAVED_AS[style]) == run_job(ipusim, tmp_path / "b")


@pytest.mark.parametrize("name", FOLDERS)
def test_whatever_their_folder_is_called(ipusim, tmp_path, name):
    assert run_job(ipusim, tmp_path / name) == run_job(ipusim, tmp_path / "plain")


@pytest.mark.parametrize("ending", [".s", ".S"])
def test_code_pasted_from_a_web_page(ipusim, tmp_path, ending):
    source = ".supervisor // #\n_start:\u00a0setzi\u00a0$m0,\u00a01\n\u00a0\u00a0br\u00a0$lr\n"
    (tmp_path / f"a{ending}").write_bytes(source.encode())
    assert json.loads(ipusim("run", f"a{ending}", "--json").stdout)["instructions"] == 2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("inputs"))


@pytest.fixture(scope="module")
def turkish(tmp_path_factory):
    """It has a decimal comma, and the capital of its i is not I."""
    if SANITIZED or not shutil.which("localedef") or not os.path.isdir("/usr/share/i18n/locales"):
        pytest.skip("needs the locales package, and a build without sanitizers")
    locales = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", locales / "tr_TR"], check=True)
    return {"LOCPATH": str(locales), "LC_ALL": "tr_TR",
            "LD_PRELOAD": str(BUILD / "tests/robustness/localised.so")}


@pytest.mark.parametrize("command", [
    *WRITERS.values(), *READERS.values(), "run model.onnx --half --set tiles=4 --in x=image.npy",
    "call lone.s --entry _start --buffer x=float16:0.5,1.5 --arg 2.5 --print x --json",
    "run lone.s --set clock_hz=1.5e9 --target BOW", "report detail.json --json",
    "debug lone.s -e 'break work' -e c -e 'print $prng_0_0'"])
def test_a_host_program_that_sets_its_locale(folder, turkish, command):
    trial = Trial(folder, command)
    trial.run_well()
    assert trial.run(turkish) == 0, trial.stderr
    assert "one half is 0,5" in trial.stderr and trial.is_as_good()


@pytest.mark.parametrize("command, nearest", [
    ("rnu job.json", "run"), ("run job.json --trcae t.json", "--trace"),
    ("run job.json --target gc20", "gc200"),
    ("run job.json --set sync.intrenal=1", "sync.internal"),
    ("run job.json --out z=y.npy", "y"), ("run key.json", "programs"), ("run mnemonic.s", "setzi"),
    ("run directive.s", ".balign"), ("run lone.s --target target.json", "parameters"),
    ("call lone.s --entry wrok", "work"), ("sweep job.json --vary tile=1,2", "tiles")])
def test_a_slip_suggests_the_nearest_name(folder, command, nearest):
    (folder / "key.json").write_text((SOURCE / "traces/ring/job.json").read_text().replace(
        "programs", "program"))
    (folder / "target.json").write_text('{"paramters": {}}')
    (folder / "mnemonic.s").write_text("setiz $m0, 1")
    (folder / "directive.s").write_text(".baling 4")
    trial = Trial(folder, command)
    assert trial.run() == 2 and f"'{nearest}'" in trial.stderr, trial.stderr
