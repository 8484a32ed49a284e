import pytest
from made_up_audits import made_up

from pseudot.report.summary import summary_lines
from pseudot.report.wording import percent


def summary(case):
    return "\n".join(summary_lines(case.audit))


def test_the_summary_gives_range_confusions_and_both_held_out_scores():
    text = summary(made_up(n=300))
    assert "Between 17% and 26% of 300 labels are wrong: about 51 to 78." in text
    assert "“a” is labelled “b” 20% of the time (about 20 labels)." in text
    assert "77% against the noisy labels, an estimated 95% (90% to 98%) against the true classes" in text


def test_without_signal_there_is_no_figure():
    text = summary(made_up().without_signal())
    assert "no signal" in text
    assert "%" not in text


def test_what_was_not_judged_is_named():
    text = summary(made_up(unlabelled=4).change_task(too_small=(2,)))
    assert "to judge, so kept: c." in text
    assert "“c”" not in text
    assert "No label: 4 images" in text


def test_findings_are_missed_or_falsely_reported():
    text = summary(made_up(findings=("Mass", "Hernia")).without_signal(1))
    assert "Where “Mass” is present, it is missed 20% of the time" in text
    assert "Where “Mass” is absent, it is labelled present 20% of the time" in text
    assert "no signal for them: Hernia." in text
    assert " judged labels are wrong" in text


@pytest.mark.parametrize(("share", "text"), [(0, "0%"), (0.004, "0.4%"), (0.204, "20%"), (0.997, "99.7%")])
def test_rounding_hides_neither_a_small_share_nor_a_small_rest(share, text):
    assert percent(share) == text
