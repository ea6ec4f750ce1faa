"""On PYTHONPATH, this logs each time that any Python process opens a file under BENCH_WATCHED."""

import os
import sys


def log_read(event, arguments, watched=os.environ["BENCH_WATCHED"], log=os.environ["BENCH_LOG"]):
    if event == "open" and str(arguments[0]).startswith(watched):
        with open(log, "a") as file:
            print("os.open" if arguments[1] is None else "open", arguments[0], file=file)


sys.addaudithook(log_read)
