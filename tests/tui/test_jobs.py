"""Background jobs, as the user sees and stops them."""

from tests.scripted import call

WATCH = call("run_command", command="echo '[b]up'; touch up; sleep 60", background=True, timeout=0.01)


async def test_the_user_approves_lists_reads_and_stops_a_job(chat):
    async with chat([WATCH, "It runs.", WATCH, "Again."], size=(80, 30)) as user:
        await user.sends("Start the watcher")
        await user.answers("Run this in the background?", "a")
        await user.rests()
        await user.sees("1 job · ")
        (job,) = user.app.driver.chat.session.jobs.all
        await user.until(job.output.recent)

        await user.does("/jobs 1")
        await user.sees("Job 1: running")
        await user.sees("[b]up")
        await user.press("escape")
        await user.does("/jobs 9")
        await user.sees("No job 9. Running: 1.")
        await user.does("/jobs stop 1")
        await user.sees("Job 1: stopped before it finished.")
        await user.until(lambda: "1 job · " not in user.screen)

        await user.does("Once more")
        await user.does("/new")
        await user.sees("Stopped job 2")
        await user.until(lambda: "1 job · " not in user.screen)
