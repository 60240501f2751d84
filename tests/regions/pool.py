"""pool.py LIBRARY METHOD early|late: a region in each of three workers, then in their parent.

With `late`, no process loads the library before it needs it.
"""
import ctypes
import multiprocessing
import sys

if sys.argv[3] == "early":
    ctypes.CDLL(sys.argv[1])


def record(name):
    papi = ctypes.CDLL(sys.argv[1])
    assert papi.PAPI_hl_region_begin(name) == 0 and papi.PAPI_hl_region_end(name) == 0


if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[2]).Pool(3, maxtasksperchild=1) as pool:
        pool.map(record, [b"worker"] * 3, chunksize=1)
    record(b"parent")
