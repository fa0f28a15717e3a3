import pytest

from pondpower.models.training import rehearsal


@pytest.fixture(scope="session", autouse=True)
def rehearsed_once():
    """Every fine-tuning simulates the same sixty plants, which takes as long as the training itself."""
    simulated, examples = {}, rehearsal._plant_examples

    def remembered(plant, model):
        if (key := (repr(plant), model.inputs, model.site is None)) not in simulated:
            simulated[key] = examples(plant, model)
        return simulated[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rehearsal, "_plant_examples", remembered)
        yield
