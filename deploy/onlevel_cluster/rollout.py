"""Moves a running cluster from one release to the next, without a pause.

A replaced service gets a second Serve application, which grows by one replica at a time while the
first shrinks. Serve's own rolling update would mix old and new replicas within a reply.
"""

import time
from contextlib import suppress

import ray
from ray import serve
from ray.exceptions import RayActorError

from onlevel.errors import FailedPrecondition, OnlevelError
from onlevel_cluster import control, controller, store
from onlevel_cluster.app import app_config
from onlevel_cluster.control import POLL_S, Report
from onlevel_cluster.profile import Service
from onlevel_cluster.release import Release
from onlevel_cluster.status import app_statuses, is_deployed


class Rollout:
    def __init__(self, old: Release, new: Release, report: Report) -> None:
        self._old, self._new, self._report = old, new, report
        self._replaced = new.replaces(old)
        statuses = app_statuses()
        self._old_counts = {each: statuses[old.apps[each]].count for each in self._replaced}
        self._targets = {
            each: min(max(count, new.profile.replicas[each].min), new.profile.replicas[each].max)
            for each, count in self._old_counts.items()
        }

    def check_room(self) -> None:
        """Raises unless one new replica of each replaced service fits beside one old one.

        This is for a cluster that cannot add nodes.
        """
        old, new = self._old.profile, self._new.profile
        for resource in ("GPU", "CPU"):
            free = ray.available_resources().get(resource, 0)
            for service, count in self._old_counts.items():
                free += max(count - 1, 0) * old.reserved(service)[resource]
                free -= new.reserved(service)[resource]
                if round(free, 4) < 0:
                    raise FailedPrecondition(
                        f"a new {service} replica beside the old needs {-free:g} more {resource}s "
                        "than this machine has; to make this change, stop and start"
                    )

    def run(self) -> None:
        """Until every new replica runs, a failure or an interruption restores the old release."""
        try:
            self._reload(self._new)
            self._grow()
        except BaseException:
            self._restore()
            raise
        store.save(store.CURRENT, self._new)
        control.remove(keep=self._new.apps.values())
        control.adopt(self._new)
        control.wait_until_settled(self._new, self._report)

    def _grow(self) -> None:
        for step in range(1, max(self._targets.values(), default=0) + 1):
            for service in self._replaced:
                # If only the last old replica's place is left, the rest start when it has gone.
                if step <= self._targets[service] and (self._make_room(service) or step == 1):
                    self._start(service, step)
            for service in reversed(self._replaced):
                self._shrink(service, self._targets[service] - step)

    def _start(self, service: Service, count: int) -> None:
        app = self._new.apps[service]
        controller.apply({app: app_config(service, self._new, count)})
        control.wait_for({app: range(count, count + 1)}, self._report, strict=True)
        self._report(f"{service}: {count} of {self._targets[service]} new replicas running")

    def _make_room(self, service: Service) -> bool:
        def fits() -> bool:
            # Ray's count of free resources lags a little behind its actors.
            time.sleep(POLL_S)
            free, needed = ray.available_resources(), self._new.profile.reserved(service)
            return all(round(free.get(name, 0) - amount, 4) >= 0 for name, amount in needed.items())

        for giver in self._replaced[self._replaced.index(service) :: -1]:
            while self._old_counts[giver] > 1 and not fits():
                self._shrink(giver, self._old_counts[giver] - 1)
        return fits()

    def _shrink(self, service: Service, count: int) -> None:
        """One old replica always stays, so that the old release can still serve."""
        app, count = self._old.apps[service], max(count, 1)
        if count < self._old_counts[service]:
            self._old_counts[service] = count
            controller.apply({app: app_config(service, self._old, count)})
            while (now := app_statuses().get(app)) and now.count > count:
                time.sleep(POLL_S)

    def _reload(self, release: Release) -> None:
        for app in release.apps.values():
            store.save(app, release)
        for service in self._new.reloads(self._old):
            # A replica that is still starting may have read the other release already.
            control.wait_for({release.apps[service]: range(1, 1000)}, self._report)
            answers = serve.get_app_handle(release.apps[service]).broadcast("reload")
            for failure in answers.results(return_exceptions=True):
                # A replica that has died will read the settings when it starts again.
                if failure and not isinstance(failure, RayActorError):
                    raise FailedPrecondition(f"the {service} can't take these settings: {failure}")

    def _restore(self) -> None:
        if not is_deployed(self._old):
            return
        self._report("Going back to the previous settings.")
        control.remove(keep=self._old.apps.values())
        control.adopt(self._old)
        with suppress(OnlevelError):
            self._reload(self._old)
