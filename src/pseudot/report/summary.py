"""An audit in plain sentences, for the terminal and the report's first screen."""

from pseudot.errors import listing
from pseudot.labels import MISSING
from pseudot.report.wording import counted, percent, roughly, span
from pseudot.results import Audit
from pseudot.scores.overview import commonest_confusions, mean_held_out, overall_noise, total_tally
from pseudot.scores.sheet import SCORE_NAMES


def summary_lines(audit: Audit) -> list[str]:
    """How noisy the labels are, the commonest confusions, the held-out scores, and what was not judged."""
    lines = noise_lines(audit)
    if confusions := confusion_lines(audit):
        lines += ["Commonest confusions:", *(f"  {line}" for line in confusions)]
    return lines + held_out_lines(audit) + caveat_lines(audit)


def noise_lines(audit: Audit) -> list[str]:
    rate, judged = overall_noise(audit)
    total = total_tally(audit)
    if rate is None:
        lines = [
            "The images carry no signal for these labels that can be told from chance, so no noise rate or T "
            "is given and nothing is flagged. This does not mean that the labels are right: a small set with "
            "many wrong labels looks the same."
        ]
    else:
        which = "majority labels" if len(audit.labels.readers) > 1 else "labels"
        if not all(task.has_signal for task in audit.tasks):
            which = f"judged {which}"
        lines = [
            f"Between {percent(rate.low)} and {percent(rate.high)} of {judged:,} {which} are wrong: "
            f"about {roughly(rate.low * judged):,} to {roughly(rate.high * judged):,}.",
            f"Flagged for review: {total.likely_wrong:,} likely wrong and {total.doubtful:,} doubtful.",
        ]
    if total.reviewed:
        lines.append(f"Already reviewed: {counted(total.reviewed, 'label')}, {total.corrected:,} corrected.")
    return lines


def confusion_lines(audit: Audit, most: int = 3) -> list[str]:
    classes, findings = audit.labels.classes, audit.labels.findings
    lines = []
    for found in commonest_confusions(audit, most):
        size = f"{percent(found.share)} of the time (about {counted(roughly(found.labels), 'label')})"
        if not findings:
            lines.append(f"“{classes[found.true]}” is labelled “{classes[found.given]}” {size}.")
        elif found.true:
            lines.append(f"Where “{findings[found.task]}” is present, it is missed {size}.")
        else:
            lines.append(f"Where “{findings[found.task]}” is absent, it is labelled present {size}.")
    return lines


def held_out_lines(audit: Audit) -> list[str]:
    mean = ", mean over findings" if audit.labels.findings else ""
    return [
        f"{SCORE_NAMES[score.name]} of the audit's probe on held-out images{mean}: "
        f"{percent(score.against_given)} against the noisy labels, an estimated "
        f"{percent(score.corrected.value)} ({span(score.corrected)}) against the true classes."
        for score in mean_held_out(audit)
    ]


def caveat_lines(audit: Audit) -> list[str]:
    """What the figures leave out."""
    labels, lines = audit.labels, []
    if labels.findings:
        tasks = dict(zip(labels.findings, audit.tasks, strict=True))
        small = [name for name, task in tasks.items() if task.too_small]
        silent = [name for name, task in tasks.items() if not task.has_signal and name not in small]
        if silent and any(task.has_signal for task in audit.tasks):
            lines.append(f"Not judged, as the images show no signal for them: {listing(silent, 20)}.")
    else:
        small = [labels.classes[index] for index in audit.tasks[0].too_small]
    if weak := [index for index, task in enumerate(audit.tasks) if task.weak_signal]:
        which = listing((labels.findings[index] for index in weak), 20) if labels.findings else "these labels"
        lines.append(
            f"The images predict {which} too weakly to tell heavy noise from a hard task, so T, p_wrong and "
            "the corrected scores are guesses. Reviewing a hundred labels settles which it is."
        )
    if small:
        lines.append(f"Too few labels or too little signal to judge, so kept: {listing(small, 20)}.")
    if unlabelled := int((labels.best == MISSING).all(axis=1).sum()):
        lines.append(f"No label: {counted(unlabelled, 'image')}. See issues.csv for suggestions.")
    return lines
