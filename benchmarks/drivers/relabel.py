"""Copy a COCO ground truth without its first object. Arguments: SOURCE DESTINATION

It is a process of its own, since a child's peak memory starts from its parent's.
"""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    truth = json.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_text(json.dumps(truth | {"annotations": truth["annotations"][1:]}), encoding="utf-8")
