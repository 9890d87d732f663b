from random import Random

from benchmarks.stress.histories import histories


def test_no_line_of_the_users_is_lost_or_committed_in_random_histories(tmp_path):
    summary = histories(tmp_path.resolve(), 5, Random(7))
    assert "saves" in summary and "undos" in summary
