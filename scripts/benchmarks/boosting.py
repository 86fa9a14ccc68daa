"""The figures of the page on boosting."""

import functools
from pathlib import Path

import numpy as np
from sklearn import datasets, ensemble, linear_model
from threadpoolctl import threadpool_limits

import vj
from vj.boosting.binning import GRID_BINS, bin_on_grid, empty_binned, fit_grid
from vj.cascade.sections import TreeSection
from vj.files.images.pixels import resize
from vj.files.images.reading import to_grey
from vj.reports.model_pictures import draw_feature
from vj.reports.pages import legend
from vj.reports.study_report import draw_errors, draw_margins, mean_and_deviation
from vj.runtime.vector_operations import LANES
from vj.tabular.quantile_binning import fit_quantile_bins
from vj.tabular.study import run_study, stratified_split
from vj.tabular.table_files import read_number_table

from benchmarks import chart, duration, publish, race
from public_sets import face_crops

GRID = np.stack(np.meshgrid(*[np.linspace(-1.6, 1.6, 200)] * 2), -1).reshape(-1, 2)


def ring(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    return datasets.make_circles(count, noise=0.17, factor=0.4, random_state=seed)


def draw_boundary(axes, title, sides, points, labels, sizes=14):
    axes.imshow(sides.reshape(200, 200), "coolwarm", extent=(-1.6, 1.6) * 2, origin="lower", alpha=0.25, vmin=0, vmax=1)
    axes.scatter(*points.T, sizes, labels, cmap="coolwarm", linewidths=0)
    axes.set(title=title, xticks=[], yticks=[])


def toy() -> None:
    points, labels = ring(100, 0)
    model = vj.AdaBoost(40).fit(points, labels)
    sides, sums = list(model.staged_predict(GRID)), list(model.staged_decision_function(points))

    def draw(*panels):
        for axes, count in zip(panels, (1, 2, 3, 40), strict=True):
            weights = np.exp((1 - 2 * labels) * sums[count - 1])
            error = model.record_["training_error"][count - 1]
            title = f"after round {count}\ntraining error {error:.0%}"
            draw_boundary(axes, title, sides[count - 1], points, labels, 2 + 2000 * weights / weights.sum())

    chart("rounds", draw, 4)


def diabetes(path: Path) -> None:
    study = run_study(path, splits=20, compare=True)
    table, labels = study.table.values, study.table.labels
    runs = dict(study.trials)
    splits = [stratified_split(labels, seed) for seed in range(20)]
    peer = ensemble.AdaBoostClassifier(n_estimators=300)
    fitted = ((peer.fit(table[split[0]], labels[split[0]]), split) for split in splits)
    runs["scikit-learn's AdaBoost"] = [
        [own.score(table[rows], labels[rows]) for rows in split] for own, split in fitted
    ]
    rows = ([name, *map(mean_and_deviation, np.transpose(run)[:2])] for name, run in runs.items())
    publish("diabetes", ["20 splits", "training accuracy", "test accuracy"], rows)
    training, test = splits[0]
    chart(
        "diabetes",
        lambda axes: draw_errors(axes, vj.AdaBoost().fit(table[training], labels[training]), table[test], labels[test]),
    )


def letters(path: Path) -> None:
    table, labels, *_ = read_number_table(path)
    training, test = (table[:16000], labels[:16000]), (table[16000:], labels[16000:])
    model = vj.AdaBoost(1000, max_depth=12).fit(*training)
    errors = 1 - np.array(list(model.staged_score(*test)))
    record = model.record_["training_error"]
    rows = (
        [
            f"{count:,}",
            f"{record[count - 1]:.2%}",
            f"{errors[count - 1]:.2%}",
            f"{model.margins(*training, count).min():.2f}",
            paper,
        ]
        for count, paper in [(5, "8.4%"), (100, "3.3%"), (1000, "3.1%")]
    )
    publish("letters", ["rounds", "training error", "test error", "least margin", "Schapire and others"], rows)
    chart("letters", lambda left, right: (draw_errors(left, model, *test), draw_margins(right, model, *training)), 2)


def bias_and_variance() -> None:
    """Each learner is fitted to 40 training sets. Bias is the error of their majority; variance, their dissent."""
    table, labels = datasets.make_hastie_10_2(22_000, random_state=0)
    sets = np.arange(20_000).reshape(40, -1)
    rows = []
    for depth, kind in [(1, "stump"), (6, "tree of depth 6")]:
        learners = {
            f"one {kind}": vj.AdaBoost(1, max_depth=depth),
            "100 of them, bagged": ensemble.BaggingClassifier(vj.AdaBoost(1, max_depth=depth), 100, random_state=0),
            "100 of them, boosted": vj.AdaBoost(100, max_depth=depth),
        }
        for name, learner in learners.items():
            guesses = np.array([learner.fit(table[own], labels[own]).predict(table[20_000:]) for own in sets])
            usual = np.where(guesses.mean(axis=0) > 0, 1, -1)
            shares = guesses != labels[20_000:], usual != labels[20_000:], guesses != usual
            rows.append([name, *(f"{share.mean():.1%}" for share in shares)])
    publish("bias and variance", ["", "test error", "bias", "variance"], rows)


def logistic() -> None:
    points, labels = ring(300, 1)
    test = ring(5000, 2)
    margins = np.linspace(-2, 3, 200)
    learners = {"AdaBoost": vj.AdaBoost(100), "logistic regression": linear_model.LogisticRegression()}

    def draw(losses, *panels):
        for line in (margins < 0, np.exp(-margins), np.log2(1 + np.exp(-2 * margins))):
            losses.plot(margins, line)
        losses.set(xlabel="y F(x)", ylabel="loss", ylim=(0, 6))
        legend(losses, ["error", "exponential", "logistic"])
        for axes, (name, learner) in zip(panels, learners.items(), strict=True):
            title = f"{name}: {learner.fit(points, labels).score(*test):.0%} right"
            draw_boundary(axes, title, learner.predict(GRID), points, labels)

    chart("logistic", draw, 3)


def faces(data: Path) -> None:
    rng = np.random.default_rng(0)
    crops = [resize(to_grey(path), (24, 24)) for path in face_crops(data)[0][:1000]]
    for path in sorted((data / "backgrounds").rglob("*.jpg"))[:250]:
        photo = resize(to_grey(path), (120, 96))
        crops += [photo[y : y + 24, x : x + 24] for y, x in rng.integers(72, size=(4, 2))]
    pool = vj.haar_pool((24, 24), count=8000)
    model = vj.AdaBoost(5).fit(vj.haar_features(crops, pool), np.arange(len(crops)) < 1000)
    section = TreeSection((24, 24), features=pool)
    mean = np.mean(crops[:1000], axis=0).astype(np.uint8)

    def draw(*panels):
        for index, axes in enumerate(panels):
            axes.imshow(draw_feature(mean, section, model.stumps_["feature"][index])[..., ::-1])
            error, alpha = (model.record_[name][index] for name in ("error", "alpha"))
            axes.set(title=f"round {index + 1}\nε = {error:.3f}, α = {alpha:.2f}", xticks=[], yticks=[])

    chart("stumps", draw, 5)


def speed(path: Path) -> None:
    small = read_number_table(path)[:2]
    large = datasets.make_classification(60000, 50, n_informative=20, random_state=0)
    rows = []
    for title, (table, labels), count, (training, test) in [
        ("diabetes, 300 stumps", small, 300, stratified_split(small[1], 0)),
        ("50,000 x 50, 100 stumps", large, 100, (slice(50_000), slice(50_000, None))),
    ]:
        learners = {
            "`vj.AdaBoost`": vj.AdaBoost(count, threads=1),
            "`HistGradientBoostingClassifier`": ensemble.HistGradientBoostingClassifier(
                max_iter=count, max_depth=1, early_stopping=False
            ),
            "`AdaBoostClassifier`": ensemble.AdaBoostClassifier(n_estimators=count),
        }
        with threadpool_limits(1):
            fits = [
                race(functools.partial(own.fit, table[training], labels[training]), seconds=2)[0]
                for own in learners.values()
            ]
            guesses = race(*(functools.partial(own.predict, table[test]) for own in learners.values()))
        for index, (name, own) in enumerate(learners.items()):
            cells = (f"{duration(times[index])} ({times[index] / times[0]:.3g}x)" for times in (fits, guesses))
            rows.append([title * (not index), name, *cells, f"{own.score(table[test], labels[test]):.1%}"])
    publish("boosting speed", ["one thread", "", "`fit`", "`predict`", "test accuracy"], rows)


def binners() -> None:
    """Why there are two: the time to bin many values, and the accuracy on columns with long tails."""

    def on_a_grid(blocks: np.ndarray, sample: np.ndarray) -> np.ndarray:
        rows = len(blocks) * LANES
        binned = empty_binned(rows, blocks.shape[1])
        bin_on_grid(blocks, fit_grid(sample), binned, slice(0, rows))
        return binned

    def at_quantiles(table: np.ndarray) -> np.ndarray:
        bins, columns = fit_quantile_bins(table, GRID_BINS, has_missing=False)
        return bins.bin_rows(columns, np.arange(len(table)))

    def binning_calls(table: np.ndarray) -> list[functools.partial]:
        """Each binner gets the values in the layout that it reads."""
        blocks = np.ascontiguousarray(table.reshape(-1, LANES, table.shape[1]).swapaxes(1, 2), np.float32)
        return [functools.partial(on_a_grid, blocks, table[:1024]), functools.partial(at_quantiles, table)]

    times = race(*binning_calls(np.random.default_rng(0).normal(size=(65_536, 512))), seconds=5)
    table, labels = datasets.make_classification(16_000, 20, n_informative=10, random_state=0)
    rows = []
    names = "even, `boosting/binning.py`", "quantiles, `tabular/quantile_binning.py`"
    for name, seconds, bin_table in zip(names, times, binning_calls(np.exp(3 * table)), strict=True):
        bins = np.hstack(bin_table())[:, :20]
        accuracy = vj.AdaBoost(100).fit(bins[:12_000], labels[:12_000]).score(bins[12_000:], labels[12_000:])
        rows.append([name, f"{duration(seconds)} ({seconds / times[0]:.2g}x)", f"{accuracy:.1%}"])
    publish("binners", ["bins", "time for 65,536 x 512 values", "test accuracy with long tails"], rows)


def run(data: Path) -> None:
    toy()
    diabetes(data / "tables/diabetes_scale.txt")
    letters(data / "tables/letter-recognition.data")
    bias_and_variance()
    logistic()
    binners()
    faces(data)
    speed(data / "tables/diabetes_scale.txt")
