"""Taking a fine-tuned network's opinion of the labels, as far as it can be trusted.

The network tells better than the probe which labels are the odder ones. But it has been trained on them, and
has learned some of the mistakes, so it would find too few. How many there are remains the probe's verdict.
"""

from dataclasses import replace

import numpy as np

from pseudot.labels import MISSING, Evidence
from pseudot.noise.alternatives import Alternatives
from pseudot.results import TaskAudit


def reordered(held_out: TaskAudit, sharper: TaskAudit, evidence: Evidence) -> TaskAudit:
    """The values of `p_wrong` and each class's number of flags of `held_out`, in the order of `sharper`."""
    given = evidence.given
    settled = (evidence.reviewed != MISSING) | np.isin(given, held_out.too_small)
    rows = np.flatnonzero(np.isfinite(held_out.p_wrong) & ~settled)
    rows = rows[np.lexsort((-held_out.p_wrong[rows], -sharper.p_wrong[rows]))]
    p_wrong = held_out.p_wrong.copy()
    p_wrong[rows] = np.sort(p_wrong[rows])[::-1]

    flagged, likely_wrong = held_out.flagged.copy(), held_out.likely_wrong.copy()
    for label in np.unique(given[rows]):
        members = rows[given[rows] == label]
        for marks in (flagged, likely_wrong):
            marks[members] = np.arange(len(members)) < marks[members].sum()
    likely_wrong[rows] &= p_wrong[rows] > 0.5

    alternatives = Alternatives((sharper.posterior + 1e-9 * held_out.posterior).T, evidence)
    posterior, suggested = held_out.posterior.copy(), held_out.suggested.copy()
    posterior[rows] = alternatives.posterior(p_wrong)[rows]
    suggested[rows] = alternatives.suggested(flagged, posterior)[rows]
    return replace(
        held_out,
        posterior=posterior,
        p_wrong=p_wrong,
        flagged=flagged,
        likely_wrong=likely_wrong,
        suggested=suggested,
    )
