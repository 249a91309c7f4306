"""Guests watch one live run, and each checks an image of its own every 10 s. Run on an idle machine."""

import argparse
import asyncio
import io
import json
import os
import tempfile
import time
from dataclasses import dataclass, field

import numpy as np
import psutil
from PIL import Image

import domainlock
from benchmarks.classroom.tab import Tab, opened
from benchmarks.common import print_header, print_row
from benchmarks.serving import served
from domainlock.command.server import leave_a_core
from domainlock.data import builtin
from domainlock.pipelines.lock.config import DEMO, DEMO_METHOD
from domainlock.runs.lock_run import LockRun

_SECONDS_BETWEEN_IMAGES, _SECONDS_UNWATCHED, _SECONDS_TO_SETTLE = 10, 20, 30
_STEPS_A_SECOND = 50  # More than two cores reach, so that the run outlasts the class.


@dataclass
class Lesson:
    server: str
    run: LockRun
    guests: int
    end: float
    written: dict[int, float] = field(default_factory=dict)  # When the run wrote its nth point.
    refreshes: list[float] = field(default_factory=list)
    updates: list[float] = field(default_factory=list)
    decisions: list[float] = field(default_factory=list)
    gigabytes: list[float] = field(default_factory=list)
    errors: int = 0

    async def watch(self, guest: int) -> None:
        await asyncio.sleep(_SECONDS_BETWEEN_IMAGES * guest / self.guests)
        async with opened(self.server, "train", f"run={self.run.id}") as tab:
            seen = self._points_on(tab)
            while time.time() < self.end:
                await asyncio.sleep(tab.due - time.time())
                began = time.time()
                await tab.refresh()
                if not tab.elements:  # The timer that listens for the host, with no news.
                    continue
                self.refreshes.append(time.time() - began)
                if (points := self._points_on(tab)) > seen:
                    self.updates.append(time.time() - self.written.get(seen := points, began))

    async def check_images(self, guest: int) -> None:
        await asyncio.sleep(_SECONDS_BETWEEN_IMAGES * guest / self.guests)
        digits, random = builtin.load("photo-digits").images, np.random.default_rng(guest)
        async with opened(self.server, "authorize", "run=recorded") as tab:
            while time.time() < self.end:
                name, file = f"{random.integers(10**9)}.jpg", io.BytesIO()
                Image.fromarray(random.choice(digits)).resize((640, 480)).save(file, "JPEG")
                began = time.time()
                await tab.upload(name, file.getvalue())
                self.decisions.append(time.time() - began)
                text = " ".join(element.body for element in tab.shown("text"))
                self.errors += name not in text or "p-value" not in text
                await tab.press(tab.button("Clear"))
                await tab.idle_until(began + _SECONDS_BETWEEN_IMAGES)

    async def observe(self, server: psutil.Process) -> None:
        while time.time() < self.end:
            file = self.run.metrics_file
            self.written.setdefault(file.read_bytes().count(b"\n"), file.stat().st_mtime)
            self.gigabytes.append(server.memory_info().rss / 1e9)
            await asyncio.sleep(0.2)

    async def hold(self, server: psutil.Process) -> None:
        guests = [task(guest) for guest in range(self.guests) for task in (self.watch, self.check_images)]
        await asyncio.gather(self.observe(server), *guests)

    def _points_on(self, tab: Tab) -> int:
        charts = tab.shown("plotly_chart")
        self.errors += not charts
        return len(json.loads(charts[0].spec)["data"][0]["x"]) if charts else 0


def start_training(seconds: int) -> LockRun:
    """Returns once the lock has started, which is at once: a warm-up's steps are cheaper."""
    steps = _STEPS_A_SECOND * seconds
    run = domainlock.lock(*DEMO.values(), method=DEMO_METHOD, steps=steps, warm_up=0, wait=False)
    while not run.points:
        time.sleep(0.2)
    return run


def steps_a_second(run: LockRun, since: tuple[float, int]) -> float:
    return (run.status.done - since[1]) / (time.time() - since[0])


def unwatched_speed(seconds: int) -> float:
    """With every core, as without `--share`."""
    run = start_training(seconds)
    since = time.time(), run.status.done
    time.sleep(_SECONDS_UNWATCHED)
    speed = steps_a_second(run, since)
    run.stop()
    run.wait()
    return speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guests", type=int, default=30)
    parser.add_argument("--seconds", type=int, default=600)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["DOMAINLOCK_HOME"] = home
        seconds = arguments.seconds + 2 * _SECONDS_TO_SETTLE
        alone = unwatched_speed(seconds)
        leave_a_core()  # As for a run that the shared server starts.
        run = start_training(seconds)
        try:
            with served("--share", "--run", run.id, "--link", "http://127.0.0.1") as (address, server):
                asyncio.run(Lesson(address, run, 1, time.time()).check_images(0))  # The host has tried the page.
                lesson = Lesson(address, run, arguments.guests, time.time() + arguments.seconds)
                since = time.time(), run.status.done
                asyncio.run(lesson.hold(server))
                watched = steps_a_second(run, since)
        finally:
            run.stop()
            run.wait()
    print_header("Seconds", "Count", "Median", "95th percentile", "Longest")
    waits = {
        "A refresh of Train": lesson.refreshes,
        "From a new point to a guest's screen": lesson.updates,
        "From an upload to its decision": lesson.decisions,
    }
    for name, values in waits.items():
        print_row([name, f"{len(values):,}", *(f"{value:.2f}" for value in np.percentile(values, [50, 95, 100]))])
    memory = ", ".join(f"{part.mean():.3f}" for part in np.array_split(lesson.gigabytes, 5))
    print(f"\nErrors: {lesson.errors}. Server memory in each fifth of the time, GB: {memory}.")
    print(f"Steps a second: {alone:.1f} unwatched, {watched:.1f} watched. It takes {alone / watched:.2f}× as long.")


if __name__ == "__main__":
    main()
