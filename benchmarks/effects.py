"""The effect of pseudo-NIR and of adaptation on `quick`, from ECSSD to SIMULATED pairs.

    python -m benchmarks.effects                                   # at the default settings
    python -m benchmarks.effects --tuning --weights 0 0.001 0.01   # to choose adapt's weight

It needs `ecssd` in MSOD_TEST_DATA, and takes about 40 minutes on two cores.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory

from benchmarks._learning import Bench, Split, photographs, simulated_pairs
from benchmarks.rows import real_data
from modeling.metrics.objects import Summary, summarise
from modeling.training.adapt import train_adapt
from modeling.training.examples import Source
from modeling.training.paired import train_paired
from modeling.training.quick import train_quick
from modeling.training.settings.quick import AdaptSettings, PairedSettings, QuickSettings


def models(
    bench: Bench, source: Source, pairs: Split, quick: QuickSettings, weights: Sequence[float]
) -> Iterator[tuple[str, Path, str]]:
    """Each row's name, model file and test mode. No mask of the pairs is read."""
    seed = quick.seed
    plain, paired, pseudo = (bench.workspace() for _ in range(3))
    train_quick(source, quick, plain)
    yield "Source only, tested on RGB", plain.model_file, "rgb"
    yield "Source only", plain.model_file, "rgbn"
    train_paired(Source(pairs.train), PairedSettings(seed=seed), paired)
    start, translator = pseudo.model_file, paired.model_file
    train_quick(source, quick, pseudo, translator=translator)
    yield "+ pseudo-NIR", start, "rgbn"
    for weight in weights:
        adapted, settings = bench.workspace(), AdaptSettings(seed=seed, adversarial_weight=weight)
        train_adapt(source, pairs.train, settings, adapted, start=start, translator=translator)
        yield f"+ adaptation, weight {weight:g}", adapted.model_file, "rgbn"


def table(results: Mapping[str, Sequence[Summary]]) -> str:
    """Markdown, with the mean and standard deviation over seeds."""

    def cell(values: list[float]) -> str:
        return f"{fmean(values):.4f}" + (f" ± {stdev(values):.4f}" if len(values) > 1 else "")

    lines = ["| Simulated pairs | `max_f` | MAE |", "|---|---|---|"]
    for name, runs in results.items():
        max_f, mae = cell([run.max_f for run in runs]), cell([run.mae for run in runs])
        lines.append(f"| {name} | {max_f} | {mae} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    usual = AdaptSettings().adversarial_weight
    parser.add_argument("--weights", type=float, nargs="+", default=[usual])
    parser.add_argument("--tuning", action="store_true", help="score all but the test pairs")
    parser.add_argument("--size", type=int, default=QuickSettings().size, help="quick's")
    parser.add_argument("--steps", type=int, help="quick's")
    options = parser.parse_args()
    if not (ecssd := real_data("ecssd")):
        parser.error("MSOD_TEST_DATA must name a folder that holds ecssd")

    results: dict[str, list[Summary]] = defaultdict(list)
    with TemporaryDirectory() as folder:
        bench, source = Bench(Path(folder)), photographs(ecssd / "train")
        pairs = simulated_pairs(ecssd / "target", Path(folder, "pairs"))
        scored = pairs.train + pairs.validation if options.tuning else pairs.test
        for seed in options.seeds:
            quick = QuickSettings(seed=seed, size=options.size, steps=options.steps)
            for name, model, mode in models(bench, source, pairs, quick, options.weights):
                results[name].append(summarise(bench.scores(model, scored, mode).values()))
                print(f"Seed {seed}, {name}: {results[name][-1].max_f:.4f}", file=sys.stderr)
    print(table(results))


if __name__ == "__main__":
    main()
