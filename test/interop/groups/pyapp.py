"""What the Python applications share."""

import sys
import threading


def watch_input():
    """Returns a function that says whether the input is still open."""
    reader = threading.Thread(target=sys.stdin.read, daemon=True)
    reader.start()
    return reader.is_alive


def report(partition, offset, value):
    sys.stdout.write(f"read {partition} {offset} {value.decode()}\n")


def main(produce, member):
    command, *arguments = sys.argv[1:]
    return {"produce": produce, "member": member}[command](*arguments)
