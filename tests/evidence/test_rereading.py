"""A later task reads only the files that changed."""

from support.world import write

NOTE_OPENS = """
import os, sys

def note(event, args, log=os.environ["OPENED"]):
    if event == "open" and args[0] != log:
        with open(log, "a") as file:
            print(ascii(args[0]), file=file)

sys.addaudithook(note)
"""


def test_no_unchanged_file_is_read_again(world):
    world.repo(files={"edited.txt": "one\n", "untouched.txt": "one\n"})
    write(world.root, {"hook/sitecustomize.py": NOTE_OPENS})
    opened = world.root / "opened.log"
    world.env |= {"PYTHONPATH": str(world.root / "hook"), "OPENED": str(opened)}
    world.run("echo two >> edited.txt", verify=["true"])
    assert "untouched.txt" in opened.read_text()
    opened.unlink()

    task = world.run("echo three >> edited.txt", verify=["true"])

    assert task.changed == {"edited.txt": "modified"}
    assert "edited.txt" in opened.read_text() and "untouched.txt" not in opened.read_text()
