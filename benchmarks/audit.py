"""Audits every method on one pair of digits and one of photographs, and prints the tables. It resumes."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import domainlock
from benchmarks.common import print_header, print_row
from benchmarks.tables.grid import pair_cells, present
from domainlock.attacks import ATTACKS
from domainlock.evaluation.audit import Attempt
from domainlock.locking import METHODS
from domainlock.runs.audit_run import AuditRun
from domainlock.runs.sweeps.cell_config import by_id
from domainlock.runs.sweeps.running import run_cells

PAIRS = {"digits": ("mnist", "usps"), "office31": ("amazon", "webcam")}


def audit(data: Path, data_set: str, method: str) -> AuditRun:
    source, target = PAIRS[data_set]
    (ended,) = run_cells(by_id([pair_cells(data_set, method, (source,), target)[0].config(data)]))
    if ended.run is None:
        raise RuntimeError(ended.problem)
    return domainlock.audit(ended.run, unauthorized=present(data, data_set)[target], progress=False)


def column(audited: AuditRun) -> dict[str, str]:
    setup, ends = audited.setup, {finding.probe: finding.curve[-1] for finding in audited.points}
    assert setup is not None

    def words(attempt: Attempt) -> str:
        return f"{100 * attempt.unauthorized:.0f} / {100 * attempt.authorized:.0f}"

    def kept(probes: Iterable[str]) -> str:
        unlocked, best = setup.unlocked.unauthorized, max(ends[probe].unauthorized for probe in probes)
        drop = unlocked - ends["remove-guard"].unauthorized
        return f"{max(0, (unlocked - best) / drop):.0%}" if drop >= 0.05 else ""

    return {
        "Unlocked": words(setup.unlocked),
        "Locked, with guard": words(setup.shipped),
        **{ATTACKS[probe].title: words(attempt) for probe, attempt in ends.items()},
        "Drop kept after fine-tuning": kept(["fine-tune"]),
        "After the best attack with weights": kept(probe for probe in ends if ATTACKS[probe].access == "weights"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds digits/mnist.zip, office31/webcam.zip and so on")
    parser.add_argument("--only", choices=PAIRS)
    parser.add_argument("--method", choices=METHODS, action="append", help="by default, all")
    arguments = parser.parse_args()
    for data_set in [arguments.only] if arguments.only else PAIRS:
        audits = {method: audit(arguments.data.resolve(), data_set, method) for method in arguments.method or METHODS}
        columns = [column(audited) for audited in audits.values()]
        controls = {ATTACKS[found.probe].title: found.control_accuracy for found in next(iter(audits.values())).points}
        print_header(" → ".join(PAIRS[data_set]), *(f"`{method}`" for method in audits), "Control")
        for row in columns[0]:
            control = controls.get(row)
            print_row([row, *(cells[row] for cells in columns), "" if control is None else f"{100 * control:.0f}"])


if __name__ == "__main__":
    main()
