"""Score COCO result files with a peer. Arguments: PEER PROTOCOL CAP TRUTH RESULTS..."""

import json
import sys

from .peers import scorer


def main(peer: str, protocol: str, cap: str, truth_path: str, *models: str) -> None:
    tool = scorer(peer, protocol, int(cap))
    truth = tool.load(truth_path)
    print(json.dumps({"scores": [tool.score(truth, model) for model in models]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
