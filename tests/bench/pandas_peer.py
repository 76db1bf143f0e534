"""The peer for reading and writing tables.

Usage: python pandas_peer.py TABLE.csv EFFECTS.csv
Prints JSON: the seconds to read the first and to write the second, and the version of pandas.
"""

import json
import sys
import timeit

import pandas

effects = pandas.read_csv(sys.argv[2])
read = min(timeit.repeat(lambda: pandas.read_csv(sys.argv[1]), number=1, repeat=3))
write = min(timeit.repeat(lambda: effects.to_csv(index=False), number=1, repeat=3))
print(json.dumps({"version": pandas.__version__, "read": read, "write": write}))
