"""Fails each allocation and each write of the main path in turn, in a server built with ASan.

A request must then give its usual reply or a clean error, and leave the store either as it was or
as success leaves it. Leaks show when the server stops."""

import argparse
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Optional

from tests.harness.server import Reply, Server, until
from tests.stress import common
from tests.stress.injector import KINDS, Injector, last_failed_stack
from tests.stress.steps import Step, all_steps

CLEAN_ERRORS = {"out_of_memory": 503, "disk_full": 507, "storage_failed": 500}
EVERY_OCCURRENCE = 1 << 30
MOST_FAULTS_OF_A_STEP = 5
# A request's last allocations, for its log line, come after its reply.
SECONDS_TO_SETTLE = 0.05


class Starting:
    """Starts a server on an empty folder, and stops it."""

    def __init__(self, folder: Path, injector: Injector) -> None:
        self.folder, self.injector = folder, injector

    def trial(self) -> bool:
        shutil.rmtree(self.folder / "data", ignore_errors=True)
        log = self.folder / "log"
        with self.injector:
            process = common.launch(self.folder, **self.injector.environment)
            try:
                until(lambda: self.injector.has_fired() or '"listening"' in log.read_text())
                process.terminate()
                code = process.wait(60)
            finally:
                process.kill()
        is_refusal = code == 1 and "\ndlrce: " in log.read_text() and self.injector.has_fired()
        assert code == 0 or is_refusal, f"exit {code}:\n{log.read_text()[-3000:]}"
        common.check_whole_migrations(self.folder / "data")
        return self.injector.has_fired()

    def close(self) -> None:
        pass


class Repeating:
    """Repeats one step, and holds each outcome against that of an undisturbed run."""

    def __init__(self, folder: Path, injector: Injector, step: Step) -> None:
        shutil.rmtree(folder / "data", ignore_errors=True)
        self.injector, self.step = injector, step
        flags = ["--workers", step.workers, "--cores", 1, "--checkpoint-seconds", 0]
        self.server = Server(folder, *flags, **injector.environment)
        with self.server:
            self.subject = step.set_up(self.server)
            self.before = self.content()
            self.usual = step.act(self.server, self.subject)
            assert self.usual.status < 300 and b'"failed"' not in self.usual.body, self.usual
            self.after = self.content()
            self.restore(self.after)
        self.restart()

    def content(self) -> dict[str, list[bytes]]:
        return common.content_of(self.server.data_dir)

    def restart(self) -> None:
        self.server.stop()
        self.server.start()
        self.is_fresh = True

    def restore(self, content: dict[str, list[bytes]]) -> None:
        if content != self.before and self.step.undo:
            self.step.undo(self.server)
        elif content != self.before:
            self.subject = self.step.set_up(self.server)

    def act(self) -> Optional[Reply]:
        with self.injector:
            try:
                reply = self.step.act(self.server, self.subject)
            except common.CUT:
                reply = None
            if not self.injector.has_fired():
                time.sleep(SECONDS_TO_SETTLE)
        return reply

    def check(self, reply: Optional[Reply], content: dict[str, list[bytes]]) -> None:
        if self.step.trains and reply and reply.json["status"] == "failed":
            assert reply.json["error"]["code"] in CLEAN_ERRORS, reply.body
            assert content["models"] == [] and content["datasets"] == self.before["datasets"]
        elif reply and reply.status < 300:
            seen, usual = (common.without_identity(r.body) for r in (reply, self.usual))
            assert (reply.status, seen) == (self.usual.status, usual), "the reply differs"
            assert content == self.after, "success left something else in the store"
        else:
            # With no memory for a request or for its reply, all that is left is to hang up.
            assert self.injector.has_fired() and not self.step.trains, "a failure without a cause"
            assert not reply or CLEAN_ERRORS.get(reply.json["code"]) == reply.status, reply.body
            assert content in (self.before, self.after), "a failure left part of its work"

    def check_blobs(self) -> None:
        """Blobs that could not be discarded are logged. A restart spares the wait for a retry."""
        data_dir, log = self.server.data_dir, self.server.log_path
        until(lambda: not common.orphan_blobs(data_dir) or "discard_failed" in log.read_text(), 20)
        if common.orphan_blobs(data_dir):
            self.restart()
        assert not common.orphan_blobs(data_dir), "a restart left orphan blobs"

    def trial(self) -> bool:
        """Caches hide operations, so the sweep is over only when a new server has none left."""
        was_fresh, self.is_fresh = self.is_fresh, False
        reply = self.act()
        self.server.get("/healthz")
        content = self.content()
        self.check(reply, content)
        self.check_blobs()
        self.restore(content)
        if not self.injector.has_fired():
            self.restart()
            common.check_integrity(self.server.data_dir)
        return self.injector.has_fired() or not was_fresh

    def close(self) -> None:
        self.server.stop()


def sweep(folder: Path, injector: Injector, step: Optional[Step]) -> int:
    """Goes on past a fault, with a new server, and gives how many there were."""
    faults = 0
    while True:
        subject: Repeating | Starting
        subject = Repeating(folder, injector, step) if step else Starting(folder, injector)
        complaints: list[Exception] = []
        try:
            while subject.trial():
                pass
        except (AssertionError, ValueError, *common.CUT) as complaint:
            complaints.append(complaint)
        try:
            subject.close()
        except AssertionError as complaint:
            complaints.append(complaint)
        if not complaints:
            return faults
        faults += 1
        log = (folder / "log").read_text()
        print("FAULT:", repr(complaints[-1])[:300], "\nThe last to fail:", last_failed_stack(log))
        print(
            *re.findall(r"^(?:    #\d|SUMMARY|.*runtime error).*", log, re.M), sep="\n", flush=True
        )
        if not injector.has_fired() or faults == MOST_FAULTS_OF_A_STEP:
            return faults


def injector_for(folder: Path, step: Optional[Step], arguments: argparse.Namespace) -> Injector:
    trains = bool(step and step.trains)
    is_sampled = not step or step.is_sampled
    dense = 2 if is_sampled and not arguments.every else EVERY_OCCURRENCE
    one_in = 1
    if arguments.small:
        dense, one_in = 1, 100 if is_sampled else 10
    # The methods share most of a job's path, and failing it under one of them is enough.
    plan = "train" if trains else step.name if step else "start"
    return Injector(folder / f"{plan}.plan", trains, dense, one_in)


def main() -> None:
    parser = common.parser_for("faults", __doc__)
    parser.add_argument("steps", nargs="*", help="the starts of their names; default: all")
    parser.add_argument("--every", action="store_true", help="every occurrence, in every step")
    arguments = parser.parse_args()
    steps: dict[str, Optional[Step]] = {"start": None, **{s.name: s for s in all_steps()}}
    faults = total = 0
    print(f"{'step':22}", *(f"{name:>8}" for name in ["stacks", *KINDS, "seconds"]))
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name in steps if name.startswith(tuple(arguments.steps or [""]))):
            started = time.monotonic()
            injector = injector_for(Path(folder), steps[name], arguments)
            faults += sweep(Path(folder), injector, steps[name])
            counts = [injector.plan.stack_count, *(injector.failed[kind] for kind in KINDS)]
            figures = (f"{number:8,.0f}" for number in [*counts, time.monotonic() - started])
            print(f"{name:22}", *figures, flush=True)
            total += sum(injector.failed.values())
    print(f"{total:,} operations were failed, and {faults} were handled badly.")
    sys.exit(faults > 0 or total == 0)


main()
