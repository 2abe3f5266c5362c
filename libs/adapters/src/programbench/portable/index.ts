import { BLOBS_PY } from "./blobs.js";
import { CONTAINER_PY } from "./container.js";
import { ROWS_PY } from "./rows.js";
import { SCORE_PY } from "./score.js";

const HEADER = `"""Scores a ProgramBench submission in one container. test.sh starts it, with the instance on its input."""

import ctypes
import fcntl
import hashlib
import json
import os
import pwd
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import namedtuple
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree
`;

/** One file, since each further one is written 201 times. It needs Python 3.8 and no package. */
const SCORER = Buffer.from([HEADER, ROWS_PY, BLOBS_PY, CONTAINER_PY, SCORE_PY].join("\n"));

interface PortableInstance {
  instance_id: string;
  eval_clean_hashes: readonly string[];
  hf_repo: string;
  hf_revision: string;
}

/** What scores a task under a harness that runs `tests/test.sh`. */
export function portableFiles(instance: PortableInstance): Record<string, string | Uint8Array> {
  const script = `#!/bin/bash
# Scores /workspace by ProgramBench's rules, in the container where the agent worked.
here=$(cd "$(dirname "$0")" && pwd)
if [[ $here != /tests && $here != /verifier ]]; then
  echo "This script empties /tmp and rewrites /workspace, so it runs only as /tests/test.sh in the task's container." >&2
  exit 2
fi

mkdir -p /logs/verifier
python3 -ISu "$here/score.py" <<'INSTANCE' && exit
${JSON.stringify(instance, null, 2)}
INSTANCE
# The submission runs as root, so a reward that is there now may be its own.
rm -rf /logs/verifier/reward.txt /logs/verifier/reward.json
exit 1
`;
  return { "tests/test.sh": script, "tests/score.py": SCORER };
}
