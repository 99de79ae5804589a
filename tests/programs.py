"""Writes small jobs for the end-to-end tests."""
import json
import os
from pathlib import Path


def write_job(folder, source, tiles="0", name="job.json", program=None, **keys):
    """A job of one program. A source in a .s file needs no preprocessor, which is quicker."""
    (folder / "main.s").write_text(".supervisor; " + source)
    job = {"format": "ipusim-job/1",
           "programs": [{"tiles": tiles, "sources": ["main.s"], **(program or {})}], **keys}
    (folder / name).write_text(json.dumps(job))
    return name


def place(tiles, at, **keys):
    return {"tiles": tiles, "at": at, **keys}


def copy(source, destination, size):
    return {"from": place(*source), "to": place(*destination), "bytes": size}


def open_outputs(pid, folder):
    """How many files a process is writing in a folder, where they have no name yet."""
    try:
        links = [os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()]
    except OSError:
        return 0
    unnamed = f"{folder.resolve()}/#", f"{folder.resolve()}/."
    return sum(link.startswith(unnamed) for link in links)
