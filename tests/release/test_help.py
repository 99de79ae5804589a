"""The command describes itself: --help, the man page and the shells' completions."""
import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from conftest import BUILD, run_ipusim

ENVIRONMENT = {**os.environ, "PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def helps():
    names = re.findall(r"^  (\w+)  ", run_ipusim("--help", cwd=BUILD).stdout, re.M)
    assert {"run", "as", "dis", "inspect", "targets", "report", "export", "diff"} <= set(names)
    return {name: run_ipusim(name, "--help", cwd=BUILD).stdout for name in names}


def options_of(text):
    return set(re.findall(r"^  (-[-\w]+)", text.partition("\noptions:")[2], re.M))


def example_of(text):
    return text.rpartition("example:\n")[2].strip()


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def test_each_command_has_an_example_that_parses(ipusim, helps):
    for name, text in helps.items():
        words = shlex.split(example_of(text))
        assert words[:2] == ["ipusim", name]
        assert ipusim(*words[1:], "--help").stdout == text


def test_help_and_version(ipusim, helps):
    assert ipusim("help", "run").stdout == helps["run"]
    assert ipusim("help").stdout == ipusim("-h").stdout == ipusim(status=2).stderr
    assert re.fullmatch(r"ipusim \d+\.\d+\.\d+\n", ipusim("--version").stdout)


@pytest.mark.parametrize("arguments, message", [
    (["reprot"], "did you mean 'report'?"),
    (["help", "swep"], "did you mean 'sweep'?"),
    (["help", "--format", "fish"], "not 'fish'"),
    (["help", "run", "--format", "man"], "takes no COMMAND")])
def test_refusals(ipusim, arguments, message):
    assert message in ipusim(*arguments, status=2).stderr


def test_the_man_page_has_every_option_and_example(ipusim, helps):
    page = subprocess.run([tool("groff"), "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n"],
                          input=ipusim("help", "--format", "man").stdout, text=True,
                          capture_output=True, check=True)
    assert page.stderr == ""
    sections = dict(re.findall(r"^   ipusim (\w+)(.*?)(?=^ {0,3}\w)", page.stdout, re.M | re.S))
    for name, text in helps.items():
        assert options_of(text) - {"--help"} <= set(sections[name].split())
        assert example_of(text) in sections[name]


def test_bash_completion(ipusim, helps):
    script = ipusim("help", "--format", "bash").stdout + """
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _ipusim ipusim "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}" """

    def complete(*words):
        return set(subprocess.check_output(["bash", "-c", script, "bash", "ipusim", *words],
                                           env=ENVIRONMENT, text=True).split())

    assert complete("") == {*helps, "--help", "--version"}
    assert complete("help", "") == set(helps)
    assert {name: complete(name, "-") for name in helps} == \
        {name: options_of(text) for name, text in helps.items()}
    assert complete("run", "job.json", "--engine", "") == {"fast", "reference"}
    targets = json.loads(ipusim("targets", "--json").stdout)["targets"]
    assert complete("run", "--target", "") == {target["name"] for target in targets}
    assert complete("run", "jo") == set()  # which leaves files to the shell


def test_zsh_completion_names_every_option(ipusim, helps):
    """With a stand-in for zsh's _arguments, which works only at a prompt."""
    script = '_arguments() { print -rl -- "$@" }; words=(ipusim $1 -); CURRENT=3\n'
    script += ipusim("help", "--format", "zsh").stdout
    for name, text in helps.items():
        printed = subprocess.check_output([tool("zsh"), "-fc", script, "zsh", name], text=True)
        assert set(re.findall(r"^\*?(-[-\w]+)[=+]?\[", printed, re.M)) == options_of(text)


def test_a_failed_write_is_a_failure_but_a_closed_pipe_is_silent():
    def complaint(output):
        result = subprocess.run([BUILD / "ipusim", "help"], stdout=output, stderr=subprocess.PIPE)
        os.close(output)
        assert result.returncode == 2
        return result.stderr

    assert b"No space left" in complaint(os.open("/dev/full", os.O_WRONLY))
    reader, writer = os.pipe()
    os.close(reader)
    assert complaint(writer) == b""
