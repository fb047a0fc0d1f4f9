"""No two runs work in one folder, and no work is lost."""

import shutil
from pathlib import Path

import pytest

from ops.agent.runner.launch.presets import PRESETS, Job, Program
from ops.client.failure import Failure
from tests.ops.agent.runner.probe import alive, assign, git, reach, states


def test_tasks_run_at_once_in_their_own_worktrees_up_to_the_limit(crew, runners, probe, repository):
    runner = runners(crew.bot, "--worktrees", "--jobs", "2", probe.program, folder=repository, env={"PROBE": "stay"})
    tasks = [assign(crew) for _ in range(3)]
    running = [probe.launch(1), probe.launch(2)]
    assert all(map(alive, running))
    assert {git(launch["cwd"], "branch", "--show-current") for launch in running} == {f"crewlog/{t}" for t in tasks[:2]}
    assert (states(crew), git(repository, "status", "--porcelain")) == (["running", "running", "pending"], "")

    crew.mia.wake_stop(wake=running[0]["env"]["CREWLOG_WAKE"])
    assert probe.launch(3)["cwd"] == f"{repository}.worktrees/{tasks[2]}"
    runner.process.terminate()
    assert (runner.exits(), len(crew.events("wake.leased"))) == (0, 3)


def test_the_next_wake_finds_the_work_of_the_last(crew, runners, probe, repository):
    runners(crew.bot, "--worktrees", "--", probe.program, folder=repository)
    task = assign(crew)
    tree = Path(probe.launch()["cwd"])
    git(tree, "commit", "--allow-empty", "-m", "Half done")
    (tree / "draft").write_text("unsaved")

    crew.mia.comment_create(task=task, text="@bot more")
    reach(crew, "done", "done")
    assert (probe.launch(2)["cwd"], (tree / "draft").read_text()) == (str(tree), "unsaved")

    shutil.rmtree(tree)
    crew.mia.comment_create(task=task, text="@bot more")
    assert git(probe.launch(3)["cwd"], "log", "-1", "--format=%s") == "Half done"


def test_a_folder_in_the_way_fails_the_run_and_is_left_alone(crew, runners, probe, repository):
    runner = runners(crew.bot, "--worktrees", "--", probe.program, folder=repository)
    mine = Path(f"{repository}.worktrees/WEB-1/mine")
    mine.mkdir(parents=True)
    assign(crew)
    reach(crew, "failed")
    assert (mine.exists(), probe.launches, "could not start: git worktree said" in runner.said) == (True, [], True)


def test_two_runners_in_one_folder_take_turns(crew, runners, probe, repository):
    runners(crew.bot, "--", probe.program, folder=repository, env={"PROBE": "stay"})
    assign(crew)
    first = probe.launch()
    assign(crew)
    runners(crew.bot, "--", probe.program, folder=repository).says("waiting for another run to leave")
    assert len(probe.launches) == 1

    crew.mia.wake_stop(wake=first["env"]["CREWLOG_WAKE"])
    reach(crew, "stopped", "done")


def test_codex_may_commit_in_a_worktree_but_not_change_the_repositorys_hooks(repository, tmp_path):
    git(repository, "worktree", "add", "../tree")
    words = PRESETS["codex"].build(Job("", tmp_path / "prompt.txt", tmp_path / "tree", "", edits=True), []).words
    writable = {str(Path(word).relative_to(repository)) for word in words if word.startswith(str(repository))}
    assert writable == {".git/worktrees/tree", ".git/objects", ".git/refs", ".git/logs"}


def test_codex_is_never_given_all_of_git_and_so_needs_worktrees_in_a_repository(repository, tmp_path, probe):
    words = PRESETS["codex"].build(Job("", tmp_path / "prompt.txt", repository, "", edits=True), []).words
    assert "--add-dir" not in words

    codex = Program(PRESETS["codex"]._replace(names=(probe.program,)), [], [])
    git(repository, "worktree", "add", "../tree")
    for folder in (None, tmp_path / "tree", probe.folder):
        codex.check("", folder)
    with pytest.raises(Failure) as refused:
        codex.check("", repository)
    assert refused.value.body["next"] == "Add --worktrees."
