import pytest
import torch
from training_toys import toy

from pseudot.training import replay

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize(
    ("name", "frozen"), [("pseudo-t+", 2), ("pseudo-t", 0), ("jocor", 0), ("rmic", 0), ("ce", 5)]
)
def test_graphs_train_the_same_network_as_eager_steps(name, frozen, monkeypatch, full_precision):
    problem = toy(45)
    options = {"device": torch.device("cuda:0"), "frozen": frozen}
    graphed = problem.fit(name, **options)
    monkeypatch.setattr(replay, "_MOST_PIXELS", 0)
    eager = problem.fit(name, **options)
    for key in ("loss", "disparity"):
        ours, theirs = ([epoch.get(key, 0) for epoch in fitted.history] for fitted in (graphed, eager))
        assert ours == pytest.approx(theirs, rel=0.02)
    torch.testing.assert_close(graphed.network.state_dict(), eager.network.state_dict(), atol=5e-3, rtol=1e-2)
