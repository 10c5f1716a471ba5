import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from distributed import LocalCluster

from gis_gradecross.batch import clusters, pool
from gis_gradecross.batch.cache import Task
from gis_gradecross.batch.workers import Workers
from gis_gradecross.core.errors import GradecrossError, GradecrossWarning, OutputError


def note_process(folder):
    (folder / "data").write_text("whole")
    return os.getpid()


def die_once(folder, marker):
    if not marker.exists():
        marker.touch()
        os._exit(1)


def die(folder):
    os._exit(1)


def freeze_once(folder, marker):
    if not marker.exists():
        marker.touch()
        psutil.Process().suspend()


def print_slowly(folder, seconds):
    os.write(1, b"noise")
    time.sleep(seconds)


def fail(folder, error):
    raise error


def run(tasks, **options):
    with Workers(**options) as workers:
        return workers.run(tasks, lambda done: None)


def test_a_small_job_starts_no_cluster(tmp_path):
    task = Task(tmp_path / "a", note_process, (), 0.1)
    assert (run([task], jobs=2), task.result()) == ({}, os.getpid())


def test_a_dead_worker_does_not_stop_the_rest(tmp_path):
    tasks = [Task(tmp_path / name, note_process, (), 10) for name in "abc"]
    tasks.append(Task(tmp_path / "d", die_once, (tmp_path / "died",), 20))
    environment = dict(os.environ)
    assert run(tasks, jobs=2) == {}
    assert all(task.is_done() for task in tasks)
    assert tasks[0].result() != os.getpid()
    assert dict(os.environ) == environment


def exit_elsewhere(pid):
    return pid if pid == os.getpid() else os._exit(1)


def test_a_call_is_begun_on_a_worker_and_else_made_here(tmp_path):
    with Workers(jobs=2) as workers:
        assert workers.begin(os.getpid)() == os.getpid()
        workers.run([Task(tmp_path / "a", note_process, (), 10)], lambda done: None)
        assert workers.begin(os.getpid)() != os.getpid()
        assert workers.begin(partial(exit_elsewhere, os.getpid()))() == os.getpid()


def test_calls_are_made_here_once_no_worker_can_be_started(tmp_path, monkeypatch):
    with Workers(jobs=2) as workers:
        workers.run([Task(tmp_path / "a", note_process, (), 10)], lambda done: None)
        monkeypatch.setattr(pool.local_worker, "__name__", "no_such_module")
        begun = [workers.begin(partial(exit_elsewhere, os.getpid())) for _ in range(6)]
        assert {result() for result in begun} == {workers.begin(os.getpid)()} == {os.getpid()}


def test_workers_that_were_started_ahead_do_the_work(tmp_path):
    before = psutil.Process().children()
    pool.start_ahead(2)
    ahead = {child.pid for child in psutil.Process().children(recursive=True)}
    task = Task(tmp_path / "a", note_process, (), 10)
    assert run([task], jobs=2) == {}
    assert psutil.Process().children() == before
    assert task.result() in ahead or os.name == "nt"  # There a launcher stands in between.


def test_work_that_kills_every_worker_is_named(tmp_path):
    tasks = [Task(tmp_path / "a", die, (), 10), Task(tmp_path / "b", note_process, (), 10)]
    assert run(tasks, jobs=2) == {tasks[0].entry: pool.KILLED_ALL}
    assert tasks[1].is_done()


@pytest.mark.skipif(os.name == "nt", reason="A process cannot suspend itself whole there")
def test_a_frozen_worker_is_replaced_but_a_slow_one_is_not(tmp_path, monkeypatch):
    frozen = Task(tmp_path / "a", freeze_once, (tmp_path / "froze",), 10)
    slow = Task(tmp_path / "b", print_slowly, (4,), 10)
    with Workers(2) as workers:
        workers.run([Task(tmp_path / name, note_process, (), 10) for name in "cd"], float)
        monkeypatch.setattr(pool, "SILENT_S", 3.0)
        assert workers.run([frozen, slow], float) == {}
    assert frozen.is_done()
    assert slow.is_done()


def test_a_script_needs_no_main_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import os, pathlib\n"
        "from gis_gradecross.batch.cache import Task\n"
        "from gis_gradecross.batch.workers import Workers\n"
        "with Workers(2) as workers:\n"
        "    print(workers.run([Task(pathlib.Path('a'), os.listdir, (), 60)], float))\n"
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("{}\n", "")


def test_a_failed_task_is_named_and_leaves_nothing(tmp_path):
    task = Task(tmp_path / "a", fail, (ValueError("odd"),), 0)
    assert "ValueError('odd')" in run([task])[task.entry]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_full_disk_stops_the_run(tmp_path, jobs):
    task = Task(tmp_path / "a", fail, (OSError(28, "No space left on device"),), 10)
    with pytest.raises(OutputError, match="No space"):
        run([task], jobs=jobs)


def test_an_incomplete_entry_is_not_reused(tmp_path):
    task = Task(tmp_path / "a", note_process, (), 0)
    task.run()
    (task.entry / "data").write_text("")
    assert not task.is_done()
    run([task])
    assert (task.entry / "data").read_text() == "whole"


def test_local_workers_that_never_start_leave_the_work_to_this_process(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import time; time.sleep(600)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(pool, "SILENT_S", 1.5)
    task, before = Task(tmp_path / "a", note_process, (), 60), psutil.Process().children()
    with pytest.warns(GradecrossWarning, match="goes on in one process"):
        assert run([task], jobs=2) == {}
    assert (task.result(), psutil.Process().children()) == (os.getpid(), before)


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr(clusters, "NO_WORKERS_S", 1.5)
    with LocalCluster(
        n_workers=0, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as made:
        yield made


def test_a_cluster_with_no_workers_is_given_up(tmp_path, cluster):
    task = Task(tmp_path / "a", note_process, (), 1)
    with (
        pytest.warns(match="no workers yet"),
        pytest.raises(GradecrossError, match="no worker for"),
    ):
        run([task], scheduler=cluster.scheduler_address)


@pytest.mark.parametrize(("ending", "message"), [("scale", "no worker for"), ("close", "stopped")])
def test_a_cluster_that_loses_its_last_worker_or_scheduler_is_given_up(
    tmp_path, cluster, ending, message
):
    cluster.scale(1)
    cluster.wait_for_workers(1)
    with Workers(scheduler=cluster.scheduler_address) as workers:
        assert workers.run([Task(tmp_path / "a", note_process, (), 1)], float) == {}
        getattr(cluster, ending)(0 if ending == "scale" else None)
        while cluster.scheduler.workers:
            time.sleep(0.05)
        with pytest.raises(GradecrossError, match=message):
            workers.run([Task(tmp_path / "b", note_process, (), 1)], float)


@pytest.mark.skipif(os.name == "nt", reason="Ctrl-C cannot be sent to one group there")
@pytest.mark.parametrize("is_kill", [False, True])
def test_ctrl_c_or_a_kill_while_workers_start_prints_nothing_and_leaves_none(tmp_path, is_kill):
    script = (
        "import os, pathlib, sys\n"
        "from gis_gradecross import cli\n"
        "from gis_gradecross.cli.app import app\n"
        "from gis_gradecross.batch.workers import Task, Workers\n"
        "@app.command()\n"
        "def work():\n"
        "    with Workers(2) as workers:\n"
        "        task = Task(pathlib.Path('a'), os.listdir, (), 60)\n"
        "        workers.run([task], lambda _: print(flush=True))\n"
        "cli.main()\n"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, "work"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        workers = psutil.Process(process.pid).children()
        process.kill() if is_kill else os.killpg(process.pid, signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", -9 if is_kill else 130)
    assert len(workers) == 2
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(workers, 20)[1])


def note_time(folder, seconds):
    time.sleep(seconds)
    return time.time()


def test_queued_work_gives_way_and_is_not_done_twice(tmp_path):
    def tasks(name, count):
        return [Task(tmp_path / f"{name}{n}", note_time, (0.1,), 10) for n in range(count)]

    later, urgent = tasks("later", 30), tasks("urgent", 2)
    with Workers(2) as workers:
        workers.run(tasks("first", 2), float)
        for task in later:
            workers.queue(task)
        while not later[0].is_done():
            time.sleep(0.01)
        first_at = later[0].result()
        workers.run(urgent, float)
        assert not later[-1].is_done()
        assert workers.run(later, float) == {}
    assert later[0].result() == first_at < urgent[-1].result() < later[-1].result()
