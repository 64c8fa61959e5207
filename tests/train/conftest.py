import pytest


@pytest.fixture(autouse=True)
def few_made_up_machines(monkeypatch):
    """Making them is most of a training's time, and the shipped first stage has heard thousands."""
    monkeypatch.setattr("hi_train.health.classifier._MACHINES_AN_EPOCH", 16)
