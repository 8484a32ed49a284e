"""Whole commands in processes of their own: killed, or side by side."""

import subprocess
import sys
import time

import numpy as np
import pytest
from drawn_sets import TRAIN, TRAIN_ARGUMENTS, write_set

import pseudot
from pseudot.run_files import CHECKPOINT, read_record


@pytest.fixture
def table(tmp_path):
    write_set(tmp_path)
    return tmp_path / "train.csv"


def test_a_killed_run_resumes_to_the_model_of_an_unbroken_one(table, tmp_path):
    run = tmp_path / "killed"
    command = ["-m", "pseudot", "train", table, "--out", run, "--epochs", "40", *TRAIN_ARGUMENTS]
    with subprocess.Popen([sys.executable, *command]) as process:
        while process.poll() is None and not (run / CHECKPOINT).exists():
            time.sleep(0.01)
        process.kill()
    assert not read_record(run)["finished"]
    with pytest.raises(pseudot.PseudotError, match="--resume"):
        pseudot.load(run)
    pseudot.train(table, out=run, epochs=40, resume=True, **TRAIN)
    unbroken = pseudot.train(table, out=tmp_path / "unbroken", epochs=40, **TRAIN).path
    assert {path.name for path in run.iterdir()} == {path.name for path in unbroken.iterdir()}
    for name in ("model.safetensors", "issues.csv"):
        assert (run / name).read_bytes() == (unbroken / name).read_bytes()


def test_two_processes_under_torchrun_write_one_run_like_that_of_one(table, tmp_path):
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    torchrun += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [
        "-m",
        "pseudot",
        "train",
        table,
        "--out",
        tmp_path / "two",
        "--epochs",
        "10",
        "--device",
        "cpu",
    ]
    done = subprocess.run(
        [sys.executable, *torchrun, *command, *TRAIN_ARGUMENTS], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Next, open") == 1
    one = pseudot.train(table, out=tmp_path / "one", epochs=10, device="cpu", **TRAIN)
    # torchrun sets another number of threads, which changes the rounding.
    scores = [read_record(run)["audit"]["held_out"][0]["corrected"] for run in (one.path, tmp_path / "two")]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)
    predictions = [pseudot.load(run).predict(tmp_path / "train") for run in (one.path, tmp_path / "two")]
    assert np.mean(predictions[0]["predicted"] == predictions[1]["predicted"]) > 0.9
