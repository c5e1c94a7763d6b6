"""Runs the acceptance accuracy script on both engines, and draws reliability.png here.

    python scripts/reliability.py ACCEPTANCE_FOLDER

TRACKER_MODELS says where the checkpoint is.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

sys.path.insert(0, sys.argv[1])

import accuracy

measure, measured = accuracy.measure, []
accuracy.measure = lambda answers: measured.append(answers) or measure(answers)

figure, panels = plt.subplots(1, 2, figsize=(8, 4), sharey=True, layout="constrained")
for engine, panel in zip(("neural", "builtin"), panels, strict=True):
    sys.argv[1:] = ["--serve", f"{sys.executable} -m tracker serve --engine {engine}"]
    accuracy.main()
    answers = measured[-1]  # its last measurement pools all conditions
    rated = [(truth, decision) for truth, decision in answers if decision["score"] is not None]
    claimed = np.array([decision["probability"] for _, decision in rated])
    right = np.array([decision["candidates"][0]["speaker"] == truth for truth, decision in rated])
    bins = [chosen for at in range(10) if (chosen := (claimed * 9.999).astype(int) == at).any()]
    shares = [chosen.mean() for chosen in bins]
    middles = [claimed[chosen].mean() for chosen in bins]
    panel.bar(middles, shares, 0.04, color="0.85", label="share of clips")
    panel.plot([0, 1], [0, 1], ":", color="0.4", label="perfect")
    panel.plot(middles, [right[chosen].mean() for chosen in bins], "o-", label="measured")
    panel.set(title=f"{engine} ({len(rated):,} clips)", xlabel="probability given")
panels[0].set_ylabel("share in which the first candidate was right")
panels[0].legend(loc="upper left")
figure.savefig("reliability.png", dpi=100)
