"""Fill a history. Arguments: CONFIG NIGHTS"""

import sys

import harness

if __name__ == "__main__":
    for _ in range(int(sys.argv[2])):
        harness.run(sys.argv[1])
