import datetime

import pytest
import schedule


def test_a_job_is_removed_straight_after_its_last_run():
    scheduler = schedule.Scheduler()
    runs = []
    job = scheduler.every().minute.times(3).do(runs.append, 1)
    left = []
    for _ in range(3):
        left.append(job.runs_left)
        scheduler.run_all()

    assert (left, len(runs), job.runs_left, scheduler.jobs) == ([3, 2, 1], 3, 0, [])


def test_a_job_without_a_limit_stays():
    scheduler = schedule.Scheduler()
    job = scheduler.every().minute.do(print)
    scheduler.run_all()

    assert job.runs_left is None and scheduler.jobs == [job]
    with pytest.raises(AttributeError):
        job.runs_left = 2


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", None])
def test_bad_counts_are_refused(count):
    with pytest.raises(schedule.ScheduleValueError):
        schedule.Scheduler().every().minute.times(count)


@pytest.mark.parametrize(("count", "minutes"), [(5, 30), (1, 600)])
def test_the_earlier_limit_ends_the_job(count, minutes):
    scheduler = schedule.Scheduler()
    scheduler.every().hour.times(count).until(datetime.timedelta(minutes=minutes)).do(print)
    scheduler.run_all()

    assert scheduler.jobs == []
