"""Every method on a toy: run by torchrun, and by the test that compares it with one process."""

import json
import sys
from pathlib import Path
from unittest import mock

from training_toys import CPU, awkward_toy

from pseudot.methods.registry import METHODS
from pseudot.training import distributed, loop


def outcome(name, **options):
    problem = awkward_toy()
    fitted = problem.fit(name, epochs=2, batch_size=12, **options)
    return {
        "predictions": problem.predict(fitted.network).tolist(),
        "history": [{**record, "seconds": 0} for record in fitted.history],
        "probabilities": None if fitted.probabilities is None else fitted.probabilities.tolist(),
    }


def every_method():
    # This backbone has no BatchNorm, whose statistics would depend on how a batch is shared out.
    # In bfloat16, rounding would depend on that too.
    with mock.patch("pseudot.model.devices.has_bf16", return_value=False):
        return {name: outcome(name, backbone="test_convnext") for name in METHODS}


def main(folder):
    with distributed.process_group(CPU):
        rank = distributed.rank()
        results = every_method()
        loop._WORK_PER_SAVE = 1e9  # Keeps the checkpoint of the first epoch.
        checkpoint = folder / f"checkpoint {rank}"
        results["whole"] = outcome("rmic", checkpoint=checkpoint)
        distributed.barrier()
        results["resumed"] = outcome("rmic", checkpoint=checkpoint, resume=True)
        results["told"] = distributed.broadcast(f"from {rank} of {distributed.world_size()}")
        (folder / f"{rank}.json").write_text(json.dumps(results), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
