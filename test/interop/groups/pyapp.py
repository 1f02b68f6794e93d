"""What the Python applications share."""

import json
import os
import ssl
import sys
import threading

ACCESS = json.loads(os.environ.get("ACCESS", "{}"))


def security():
    """The keyword arguments that kafka-python and aiokafka have in common."""
    options = {"security_protocol": ACCESS.get("protocol", "PLAINTEXT")}
    if "truststoreFile" in ACCESS:
        options["ssl_context"] = ssl.create_default_context(cafile=ACCESS["truststoreFile"])
    if "keystoreFile" in ACCESS:
        options["ssl_context"].load_cert_chain(ACCESS["keystoreFile"])
    if login := ACCESS.get("login"):
        options["sasl_mechanism"] = login["mechanism"]
        options["sasl_plain_username"] = login["username"]
        options["sasl_plain_password"] = login["password"]
    return options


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
