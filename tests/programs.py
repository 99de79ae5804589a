"""Writes small jobs for the end-to-end tests."""
import json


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
