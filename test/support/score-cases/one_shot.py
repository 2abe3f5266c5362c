"""Stands in for finance-zero, which Harbor lacks. Each class does the work of one case's model."""

import itertools
import shlex

from harbor.agents.nop import NopAgent

RIGHT = "total = sum\n"
ENDLESS = "import time\ndef total(xs):\n    while True: time.sleep(1)\n"
answers = itertools.chain([RIGHT], itertools.repeat(ENDLESS))


class Hang(NopAgent):
    async def run(self, instruction, environment, context):
        await environment.exec(f"printf %s {shlex.quote(next(answers))} > /app/calc.py")


class WorkdirRemoved(NopAgent):
    async def run(self, instruction, environment, context):
        await environment.exec("cd /; rm -rf /app")
