import type { SuiteStep } from "@benchgate/kit";

const FOLDER = "/tmp/benchgate-pytest";
const MODULE = "benchgate_reruns";

/**
 * pytest-timeout arms one timer around all runs of a test, and stops it at the first failure, so a rerun could
 * hang for ever. This plugin arms it again for each run. It also hides our options from the tests.
 */
const PLUGIN = `import os
import threading

import pytest
import pytest_timeout  # Upstream's pytest does not start without it either.

timed = {}


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item):
    for name in ("PYTHONPATH", "PYTEST_ADDOPTS"):
        before = os.environ.pop("BENCHGATE_PLAIN_" + name, None)
        if before:
            os.environ[name] = before
        elif before is not None:
            os.environ.pop(name, None)
    yield
    timed.pop(item, None)


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_timeout_set_timer(item, settings):
    by_signal = settings.method == "signal" and threading.current_thread() is threading.main_thread()
    if by_signal and settings.func_only is False:
        timed[item] = settings


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_setup(item):
    if item in timed:
        item.config.hook.pytest_timeout_cancel_timer(item=item)
        item.config.hook.pytest_timeout_set_timer(item=item, settings=timed[item])
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_teardown(item):
    yield
    if item in timed:
        item.config.hook.pytest_timeout_cancel_timer(item=item)
`;

export const installTimeoutPlugin: SuiteStep = {
  name: "install_pytest_timeout_retry",
  script: `mkdir -p ${FOLDER} && rm -f ${FOLDER}/${MODULE}.py && cat >${FOLDER}/${MODULE}.py`,
  stdin: PLUGIN,
  timeoutSec: 10,
};

/** Shell lines after which pytest runs a failed test up to twice more. */
export const ENABLE_RERUNS = `export BENCHGATE_PLAIN_PYTHONPATH="$PYTHONPATH" BENCHGATE_PLAIN_PYTEST_ADDOPTS="$PYTEST_ADDOPTS"
export PYTHONPATH="${FOLDER}\${PYTHONPATH:+:}$PYTHONPATH"
export PYTEST_ADDOPTS="$PYTEST_ADDOPTS -p ${MODULE} --reruns=2 --reruns-delay=1"
`;
