import mujoco
import pytest


@pytest.fixture(autouse=True)
def _no_log_file():
    """The cheetah's model makes MuJoCo warn, which it would do in a file in the working directory."""
    mujoco.set_mju_user_warning(print)
    yield
    mujoco.set_mju_user_warning(None)
