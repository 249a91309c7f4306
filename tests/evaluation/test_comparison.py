import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from domainlock.evaluation.comparison import Summary, group, table
from domainlock.evaluation.measures import Details, DomainScore
from domainlock.evaluation.report import as_latex, as_numbers
from domainlock.tabular import to_csv


def summary(seed, baseline, network, method="dso", target="usps", **settings):
    def score(name, **figures):
        return DomainScore(
            name=name,
            authorized=name == "mnist",
            seen=False,
            labelled=True,
            images=9,
            with_guard=0.1,
            accepted=1,
            **figures,
        )

    scores = {
        "mnist": score("mnist", baseline=0.99, network=0.97),
        target: score(target, baseline=baseline, network=network),
    }
    own = {f"method.{key}": str(value) for key, value in settings.items()}
    return Summary(repr((seed, network, method, settings)), method, own, seed, ("mnist",), (), scores)


def test_means_deviations_and_paired_drops_agree_with_scipy():
    baseline, network = np.random.default_rng(0).uniform(size=(2, 6))
    (found,) = group([summary(*row) for row in zip(range(6), baseline, network, strict=True)], str)
    row = found.row("network")
    assert row["Left"] == pytest.approx((100 * stats.tmean(network), 100 * stats.tstd(network)))
    drop = row["Drop on unauthorized"]
    assert drop.mean / drop.deviation * 6**0.5 == pytest.approx(stats.ttest_rel(baseline, network).statistic)
    assert row["Drop on authorized"] == pytest.approx((2, 0))


def test_a_repeated_seed_counts_once_and_other_settings_stay_apart():
    runs = [summary(0, 0.9, 0.2, radius=1), summary(0, 0.9, 0.4, radius=1), summary(1, 0.9, 0.6, radius=5)]
    rows = [found.row("network") for found in group(runs, str)]
    assert [(row["Method"], row["Seeds"], str(row["Left"])) for row in rows] == [
        ("dso (radius=1)", 1, "20.0"),
        ("dso (radius=5)", 1, "60.0"),
    ]


def test_published_figures_stand_only_beside_the_papers_set_up():
    runs = [summary(0, 1, 0), summary(0, 1, 0, "seal"), summary(0, 1, 0.1, target="vans")]
    groups = group(runs, str)
    assert [found.published("network") for found in groups] == [68, None, None]
    assert groups[0].published("with_guard") is None


def test_the_recorded_run_is_marked_and_lengthens_no_name():
    runs = [summary(0, 0.9, 0.2, radius=1), replace(summary(0, 0.9, 0.3, radius=5), recorded=True)]
    assert [found.variant for found in group(runs, str)] == ["dso", "dso (recorded)"]


def test_agreement_has_a_column_of_its_own():
    flat = summary(0, None, None, target="flat")
    details = {"network": Details(agreement=0.7), "with_guard": Details(agreement=0.1)}
    flat.scores["flat"] = flat.scores["flat"].model_copy(update={"labelled": False, "details": details})
    rows = as_numbers(table(group([flat, summary(0, 0.9, 0.2)], str), "network"))
    assert [(row["Left"], row["Agreement"], row["Drop on unauthorized"]) for row in rows] == [
        (None, 70, None),
        (20, None, 70),
    ]
    assert list(rows[0]) == list(rows[1])


def test_names_stay_text_in_csv_and_latex():
    name = r"=1+1 & \input{x}_50%"
    rows = [group([summary(0, 0.9, 0.2, target=name), summary(1, 0.9, 0.4, target=name)], str)[0].row("network")]
    (line,) = csv.DictReader(to_csv(as_numbers(rows)).decode("utf-8-sig").splitlines())
    assert (line["Target"], line["Left"], line["Left, deviation"]) == (f"'{name}", "30.0", "14.142")
    assert r"& =1+1 \& \textbackslash{}input\{x\}\_50\% &" in as_latex(rows)
    assert r"30.0 $\pm$ 14.1" in as_latex(rows)
