"""Whether `lbf.suggest` picks badly fitted images more often than chance does.

A model learns from a few images of a training split, and picks among others of the same split.

python benchmarks/suggestions.py
"""

import shutil
import tempfile

import numpy as np
from harness import DATA

import lbf
from lbf.formats.splits import one_split

# With the number of samples to learn from.
SETS = {"flywings/wings.tps": 12, "london/points.csv": 12, "300w/train.json": 40, "salmon": 40}
POOL, PICKS, SEEDS = 300, 10, (1, 2, 3)
WORST = 0.2  # the share of the pool that counts as badly fitted


def trial(data: lbf.Dataset, learned: int, seed: int) -> np.ndarray:
    """For the picks and for the whole pool: the shares that are bad, and not found."""
    order = np.random.default_rng(seed).permutation(len(data)).tolist()
    labelled, others = [data[i] for i in order[:learned]], [data[i] for i in order[learned:]]
    seen = {sample.source for sample in labelled}
    pool = list({s.source: s for s in others if s.source not in seen}.values())[:POOL]
    model = lbf.train(labelled, seed=seed, threads=1)
    errors = lbf.evaluate(model, pool, find=True).errors
    with tempfile.TemporaryDirectory() as folder:  # beside their labels, they would count as done
        for number, sample in enumerate(pool):
            shutil.copyfile(sample.source, f"{folder}/{number}{sample.source.suffix}")
        chosen = lbf.suggest(model, folder, PICKS, labelled=labelled, workers=1)
    picks = [int(each.path.stem) for each in chosen]
    ranked = np.nan_to_num(errors, nan=np.inf)  # not found is worst
    is_bad = ranked >= np.quantile(ranked, 1 - WORST, method="higher")
    parts = picks, slice(None)
    return np.array([[is_bad[p].mean(), np.isnan(errors[p]).mean()] for p in parts])


def main() -> None:
    print("| Set | Badly fitted: suggested | at random | Not found: suggested | at random |")
    print("| --- | --- | --- | --- | --- |")
    for name, learned in SETS.items():
        data = one_split(lbf.read_dataset(DATA / name), "train")
        shares = np.mean([trial(data, learned, seed) for seed in SEEDS], axis=0)
        print(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares.T.flat)} |", flush=True)


if __name__ == "__main__":
    main()
