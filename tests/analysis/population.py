"""A large population of images with two simulated models, from which test sets of any size can be drawn."""

import numpy as np

import harness


class Population:
    """Images differ in difficulty, for both models alike, so objects are not independent and pairing matters."""

    def __init__(self, classes, images=50_000, seed=0):
        rng = np.random.default_rng(seed)
        self.images, self.classes = images, classes
        image = np.repeat(np.arange(images), 1 + rng.poisson(4, images))
        shares = 1 / np.arange(1, classes + 1)
        label = rng.choice(classes, len(image), p=shares / shares.sum())
        box = np.column_stack([rng.uniform(0, 500, (len(image), 2)), rng.uniform(20, 120, (len(image), 2))])
        hardness = rng.uniform(0.5, 1.5, images)[image]
        shared = rng.normal(size=box.shape)

        def model(spread):
            noise = (shared + rng.normal(size=box.shape)) * (spread * hardness)[:, None] * np.tile(box[:, 2:], 2)
            found = rng.random(len(image)) > 0.15 * hardness
            stray = rng.random(len(image)) < 0.6 * hardness
            moved = box[stray] + [150, 150, 0, 0]
            return {
                "images": np.concatenate([image[found], image[stray]]),
                "classes": np.concatenate([label[found], label[stray]]),
                "boxes": np.abs(np.concatenate([(box + noise)[found], moved])),
                "scores": np.concatenate([rng.beta(4, 2, found.sum()), rng.beta(2, 4, stray.sum())]),
            }

        self.sides = [{"images": image, "classes": label, "boxes": box}, model(0.04), model(0.046)]
        self.aps = self.board(np.arange(images))["AP"]

    def tables(self, chosen):
        def table(columns):
            kept = np.isin(columns["images"], chosen)
            rows = {name: column[kept] for name, column in columns.items()}
            return harness.from_arrays(**rows, all_images=chosen, all_classes=range(self.classes))

        return [table(side) for side in self.sides]

    def board(self, chosen, **options):
        truth, a, b = self.tables(chosen)
        return harness.leaderboard(truth, {"a": a, "b": b}, jobs=1, **options).to_pandas().set_index("model")

    def coverage(self, size, trials, resamples):
        """How often the intervals for AP and for the gap hold the population's values."""
        rng, held = np.random.default_rng(size), []
        for trial in range(trials):
            board = self.board(rng.choice(self.images, size, replace=False), bootstrap=resamples, seed=trial)
            leader, second = board.index
            gap = self.aps[leader] - self.aps[second]
            held.append(
                (
                    board.AP_low["a"] <= self.aps["a"] <= board.AP_high["a"],
                    board.gap_low[second] <= gap <= board.gap_high[second],
                )
            )
        return np.mean(held, axis=0)
