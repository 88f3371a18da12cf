import jax
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces
from jaxenv.interop import from_navix
from tests.interop.foreign import assert_both_ends, play_beside
from tests.support import key

pytestmark = pytest.mark.slow

EMPTY = "Navix-Empty-5x5-v0"


@pytest.fixture
def navix():
    import navix

    return navix


def beside_navix(env, source, num_steps):
    def reset(key):
        timestep = source.reset(key)
        return timestep, timestep.observation

    def step(key, before, action):
        after = source.step(before, action)
        return after, after.observation, after.reward, after.is_termination(), after.t == source.max_steps

    return play_beside(env, reset, step, num_steps)


def test_episodes_are_navixs_with_its_own_chance(navix):
    id = "Navix-Dynamic-Obstacles-5x5-v0"
    env = jaxenv.make(f"navix:{id.lower()}", max_steps=6, observation_fn="symbolic_first_person")
    assert (env.action_space, env.max_episode_steps) == (spaces.Discrete(7), 6)
    source = navix.make(id, max_steps=6, observation_fn=navix.observations.symbolic_first_person)
    assert_both_ends(beside_navix(env, source, 48))


@pytest.mark.deep
@pytest.mark.parametrize(
    ("name", "observation"),
    [
        ("DoorKey-5x5", "symbolic"),
        ("DoorKey-5x5", "rgb_first_person"),
        ("FourRooms", "categorical"),
        ("GoToDoor-5x5", "symbolic"),
        ("KeyCorridorS3R1", "symbolic_first_person"),
        ("SimpleCrossingS9N1", "categorical_first_person"),
    ],
)
def test_episodes_of_the_other_tasks_are_navixs(navix, name, observation):
    observe = getattr(navix.observations, observation)
    source = navix.make(f"Navix-{name}-v0", max_steps=20, observation_fn=observe)
    beside_navix(from_navix(source), source, 60)


def test_it_does_not_reset_itself_and_its_picture_is_navixs(navix):
    source = navix.make(EMPTY, max_steps=1, observation_fn=navix.observations.rgb)
    env, turn = from_navix(source), 1

    @jax.jit
    def turn_twice():
        first, _ = env.reset(key())
        state, timestep = env.step(key(), env.step(key(), first, turn)[0], turn)
        theirs = source.replace(max_steps=9).step
        expected = theirs(theirs(source.reset(key()), turn), turn).observation
        return env.render(first), env.render(state), timestep, expected

    first, picture, timestep, expected = turn_twice()
    assert timestep.truncated
    assert picture.dtype == np.uint8
    assert (picture == expected).all()
    assert (picture != first).any()


def test_bad_input_is_named(navix):
    with pytest.raises(ValueError, match="with a longer max_steps="):
        from_navix(EMPTY, max_steps=20, max_episode_steps=21)
    with pytest.raises(ValueError, match="observation_fn must be a function or one of symbolic"):
        from_navix(EMPTY, observation_fn="pixels")
    with pytest.raises(TypeError, match="'max_step'"):
        from_navix(EMPTY, max_step=20)
    with pytest.raises(TypeError, match="needs an id"):
        from_navix(navix.make(EMPTY), max_steps=20)
