"""script.py RECORDS: extension modules, threads, a signal, a fork, and a status that is not 0."""
import decimal
import hashlib
import json
import os
import re
import signal
import sys
import threading
import zlib


def summarise(seed, count, results):
    records = [{"key": (seed + i) * 7919 % 10007, "name": f"record {i}"} for i in range(count)]
    text = json.dumps(sorted(records, key=lambda record: record["key"]))
    sevens = len(re.findall(r"record \d*7\b", text))
    results[seed] = sevens, hashlib.sha256(zlib.compress(text.encode())).hexdigest()


def summarise_in_threads(count):
    results = {}
    threads = [threading.Thread(target=summarise, args=(seed, count // 2, results))
               for seed in (1, 2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return sorted(results.items())


def interrupt(number, frame):
    raise TimeoutError(signal.Signals(number).name)


def spin_until_interrupted():
    signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        while True:
            pass
    except TimeoutError as error:
        return error


def status_of_child():
    child = os.fork()
    if child == 0:
        os._exit(sum(range(1000)) % 251)
    return os.waitpid(child, 0)[1]


print(status_of_child())
# Python never notices a signal that goes to another thread, even one that it has joined.
print(spin_until_interrupted())
print(summarise_in_threads(int(sys.argv[1])))
print(decimal.Decimal(2).sqrt(decimal.Context(prec=200)))
sys.exit(3)
