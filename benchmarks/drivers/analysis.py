"""Time error types or the confusion matrix of a model already scored. Arguments: TOOL FOLDER errors|confusion"""

import importlib
import sys

from .peers import CocoApi
from .stopwatch import report, timed


def main(tool: str, folder: str, analysis: str) -> None:
    truth, model = f"{folder}/truth.json", f"{folder}/model0.json"
    if tool == "harness":
        from harness import evaluate, load

        importlib.import_module("pandas")  # the first DataFrame would import it on the clock
        result = evaluate(load(truth), model, confidence=0)  # every detection, as hotcoco takes
        seconds, _ = timed(lambda: getattr(result, analysis))
        report(seconds, result.metrics)
    else:
        peer = CocoApi(tool)
        run = peer.match(peer.load(truth), model)
        metrics = peer.summarize(run)
        seconds, _ = timed(run.tide_errors if analysis == "errors" else run.confusion_matrix)
        report(seconds, metrics)


if __name__ == "__main__":
    main(*sys.argv[1:])
