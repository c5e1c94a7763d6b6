"""The long versions of two tests.

    python scripts/stress.py kills     200 times, kills a server that is enrolling
    python scripts/stress.py soak      10 minutes of churning, slow and broken clients

TRACKER_MODELS says where the checkpoint is.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from stress import SOAK_OPTIONS, Clients, kill_while_enrolling

from tracker.audio import scene
from tracker.bench.harness import serving

if sys.argv[1:] == ["kills"]:
    with tempfile.TemporaryDirectory() as data:
        enrolled, mid_write = kill_while_enrolling(Path(data), 200)
    print(f"{enrolled} acknowledged and none lost; {mid_write} kills came during a write")
elif sys.argv[1:] == ["soak"]:
    with serving("--engine", "neural", *SOAK_OPTIONS) as server:
        for name, clip in scene.enrolments().items():
            server.enroll(name, clip)
        clients, readings = Clients(server), []
        for minute in range(2, 11, 2):
            readings.append(reading := clients.churn(120))
            report = "minute {}: {} visits, {:.0f} MiB, {} threads, {} descriptors"
            print(report.format(minute, *reading), flush=True)
    pairs = zip(readings[1][1:], readings[-1][1:], strict=True)
    sys.exit(any(last > 1.1 * early + 2 for early, last in pairs))
else:
    sys.exit(__doc__)
