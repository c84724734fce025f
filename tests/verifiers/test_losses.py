"""Which tests of the old code a run of the new code has lost."""

import pytest

from tests.runs import run_of
from verifiers.candidate import NewName
from verifiers.errors import Unavailable
from verifiers.report import Diagnostic
from verifiers.testing.losses import Baseline, is_known_to_pass
from verifiers.toolchains import base


def missed(before, after, allows_new_failures=False, may_drop=False, renames=(), **facts):
    baseline = Baseline(run_of(before), allows_new_failures, lambda file: may_drop)
    return " ".join(sorted(baseline.missed_by(run_of(after, **facts), renames)))


CASES = {
    "all still pass": ("+t::a", "+t::a", ""),
    "it fails": ("+t::a", "-t::a", "t::a"),
    "it is skipped": ("+t::a", "st::a", "t::a"),
    "it is gone": ("+t::a +t::b", "+t::b", "t::a"),
    "it never ran, for no cause": ("+t::a +t::b", "?t::a +t::b", "t::a"),
    "a failure kept it from running": ("+t::a +t::b", "-t::a ?t::b", "t::a"),
    "one that was only listed is gone": ("?t::a +t::b", "+t::b", "t::a"),
    "one that was only listed has a new id": ("?t::a[1]", "?t::a[2]", ""),
    "it failed before": ("-t::a", "-t::a", ""),
    "its file failed before": ("-t", "-t::a", ""),
    "it was skipped, and fails": ("st::a", "-t::a", "t::a"),
    "a new one fails": ("+t::a", "+t::a -t::b", "t::b"),
    "it passes under a new id": ("+t::a[1]", "+t::a[2]", ""),
    "one new id stands for one old": ("+t::a[1] +t::a[2]", "+t::a[3]", "t::a[2]"),
    "an old id stands for no other": ("+t::a[1] +t::a[2]", "+t::a[2]", "t::a[1]"),
    "another function stands for none": ("+t::a[1]", "+t::b[1]", "t::a[1]"),
    "it still fails under a new id": ("-t::a[1]", "-t::a[2]", ""),
    "one old failure excuses one new": ("-t::a[1]", "-t::a[2] -t::a[3]", "t::a[3]"),
    "a failure that is still there excuses none": ("-t::a[1]", "-t::a[1] -t::a[2]", "t::a[2]"),
}


@pytest.mark.parametrize(("before", "after", "lost"), CASES.values(), ids=CASES)
def test_what_counts_as_lost(before, after, lost):
    assert missed(before, after) == lost


@pytest.mark.parametrize(("after", "lost"), [("+t::b", ""), ("+t::c", "t::a"), ("-t::b", "t::a t::b")])
def test_a_renamed_test_must_pass_under_its_new_name(after, lost):
    assert missed("+t::a", after, renames=[NewName("a", "b")]) == lost


@pytest.mark.parametrize(("after", "lost"), [("+t::b", ""), ("-t::a +t::b", "t::a"), ("-t", "t t::a t::b")])
def test_a_test_that_may_be_dropped_may_not_fail(after, lost):
    assert missed("+t::a +t::b", after, may_drop=True) == lost


@pytest.mark.parametrize(
    ("after", "lost"), [("+t::a -t::b", ""), ("+t::a -u", ""), ("-t::a", "t::a"), ("-t", "t t::a")]
)
def test_where_new_tests_may_fail_old_ones_may_not(after, lost):
    assert missed("+t::a", after, allows_new_failures=True) == lost


def test_a_run_that_was_stopped_for_its_memory_loses_the_tests_that_had_no_turn():
    assert missed("+t::a +t::b", "-t::a ?t::b", excess="the memory_limit") == "t::a t::b"


def test_old_code_that_was_stopped_is_no_standard():
    stopped = base.TestRun(failures={base.WHOLE_RUN: Diagnostic("too much")}, excess="the memory_limit of 1 MB")
    with pytest.raises(Unavailable, match="raise memory_limit"):
        Baseline(stopped, False, lambda file: False)


@pytest.mark.parametrize(("remembered", "is_known"), [(["t::a[0]", "t::a[1]"], True), (["t::a[0]", "t::b"], False)])
def test_an_earlier_command_vouches_for_a_test_only_if_all_of_its_function_passed(remembered, is_known):
    assert is_known_to_pass("t::a[0]", remembered, run_of("-t::a[0] +t::a[1]")) is is_known
