"""Declared `info`, text and labels included, and static metadata."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces, wrappers
from jaxenv.envs import _BUILT_IN
from tests.support import Clock, assert_same, key, sharding_of

TITLES = ["", "Ünï", "日本語", "a\0b", "longest!!"]
TITLE, EVENT = spaces.Text(9), spaces.NamedDiscrete(["none", "tick", "end"])
PAGES = spaces.Sequence(spaces.Box(1, 4, (), np.int32), 4)


class BookState(NamedTuple):
    title: jax.Array
    page: jax.Array


class Book(jaxenv.Env):
    """Ends after 2 to 4 pages, by its title. It observes the numbers from which all its `info` follows."""

    observation_space = spaces.Box(0, 4, (2,), np.int32)
    action_space = spaces.NamedDiscrete(["skim", "read"])
    info_space = spaces.Dict(title=TITLE, event=EVENT, pages=PAGES, speed=spaces.Box(1, 2, ()))
    agent_names = ("reader",)

    def initial(self, key):
        return BookState(jaxenv.random.randint(key, (), 0, len(TITLES)), 0)

    def transition(self, key, state, action):
        state = state._replace(page=state.page + 1)
        ended = state.page >= 2 + state.title % 3
        return state, jaxenv.Outcome(0, ended, info={"event": jnp.where(ended, 2, 1), "speed": 1.5})

    def observe(self, state):
        return jnp.stack(state)

    def info(self, state):
        title = jax.tree.map(lambda leaf: leaf[state.title], TITLE.encode(TITLES))
        return {"title": title, "pages": PAGES.pad(np.int32([1, 2, 3, 4]), state.page)}


def assert_info_follows(env, info, numbers):
    decoded, (titles, pages) = env.decode_info(info), np.moveaxis(np.asarray(numbers), -1, 0)
    assert decoded["title"] == np.array(TITLES, object)[titles, ...].tolist()
    read = np.fromiter((list(range(1, page + 1)) for page in range(5)), object)
    assert decoded["pages"] == read[pages, ...].tolist()
    events = np.select([pages == 0, pages == 2 + titles % 3], ["none", "end"], "tick")
    assert decoded["event"] == events.tolist()
    assert decoded.keys() == info.keys()


def test_one_environment_reports_strings():
    env = Book()
    state, timestep = env.reset_to(key(), BookState(2, 0))
    assert env.decode_info(timestep.info) == {"title": "日本語", "event": "none", "pages": [], "speed": 0}
    timestep = env.step(key(), state, env.action_space.encode("read"))[1]
    assert env.decode_info(timestep.info) == {"title": "日本語", "event": "tick", "pages": [1], "speed": 1.5}


@pytest.mark.parametrize(("lanes", "devices"), [((2, 3), None), (8, 4)])
def test_each_lane_keeps_its_own_through_auto_reset_and_partial_reset(lanes, devices, tmp_path):
    env = jaxenv.make_vec(Book(), lanes, sharding=devices and sharding_of(devices))
    steps, state, last, _ = jaxenv.rollout(env, None, key(), 13)
    assert len(np.unique(steps.final_obs[..., 0])) == len(TITLES)
    assert_info_follows(env, steps.info, steps.final_obs)
    assert_same(env.decode_info(steps.info)["episode_length"], np.asarray(steps.final_obs[..., 1]))

    mask = np.arange(np.prod(lanes)).reshape(lanes) % 2 == 0
    timestep = jax.jit(env.reset_where)(key(1), state, mask)[1]
    decoded, (titles, pages) = env.decode_info(timestep.info), np.moveaxis(np.asarray(timestep.obs), -1, 0)
    assert decoded["title"] == np.array(TITLES, object)[titles].tolist()
    assert (titles == last.obs[..., 0])[~mask].all()
    assert (titles != last.obs[..., 0])[mask].any()
    assert (timestep.info["pages"].length == np.where(mask, 0, pages)).all()

    jaxenv.save(tmp_path / "steps.npz", steps)
    assert_same(jaxenv.load(tmp_path / "steps.npz").info, steps.info)


@pytest.mark.slow
def test_a_batch_with_declared_info_passes_check_env():
    env = jaxenv.make_vec(Book(), 3)
    assert env.info_space == Book.info_space.expand(3)
    jaxenv.check_env(env)


def with_info(**changes):
    class Faulty(Book):
        def info(self, state):
            info = super().info(state)
            info |= {name: change(info.get(name), state) for name, change in changes.items()}
            return {name: value for name, value in info.items() if value is not None}

    return Faulty()


OVERFLOWING = with_info(
    pages=lambda pages, state: pages._replace(length=jnp.where(state.page == 2, 7, pages.length))
)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (with_info(title=lambda *_: None), r"info\['title'\] is missing, though info_space has it"),
        (with_info(title=lambda *_: "Emma"), r"info\['title'\] must be an array, got 'Emma'. spaces.Text"),
        (
            with_info(title=lambda *_: spaces.Text(4).encode("")),
            r"\['title'\].bytes is uint8\[4\], not uint8\[9\]",
        ),
        (type("Miscounted", (Book,), {"action_names": ("a",)})(), "there are 1 action_names"),
        (type("Plain", (Book,), {"info_space": {"title": TITLE}})(), "info_space must be a spaces.Dict"),
    ],
)
def test_check_env_finds_faulty_declarations(env, message):
    with pytest.raises(AssertionError, match=message):
        jaxenv.check_env(env)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "message"),
    [
        (OVERFLOWING, r"info\['pages'\] has 7 elements, but max_length is 4 at step 2"),
        (
            with_info(pages=lambda pages, _: pages._replace(values=jnp.ones(4, jnp.int32))),
            r"info\['pages'\].values has padding that is not zeros at reset",
        ),
        (
            with_info(title=lambda *_: TITLE.pad(np.uint8([0xC3]))),
            r"info\['title'\] is outside Text\(9\) at reset",
        ),
    ],
)
def test_check_env_finds_faulty_values(env, message):
    with pytest.raises(AssertionError, match=message):
        jaxenv.check_env(env, num_steps=4)


def test_checked_makes_an_overflow_an_error():
    with pytest.raises(Exception, match=r"info\['pages'\] has 7 elements, but max_length is 4"):
        jaxenv.rollout(jaxenv.make_vec(wrappers.Checked(OVERFLOWING), 2), None, key(), 3)


def test_metadata_passes_through_wrappers_until_the_actions_change():
    facts = {"action_names": ("skim", "read"), "agent_names": ("reader",)}
    assert Book().metadata == wrappers.NormalizeReward(jaxenv.make_vec(Book(), 2)).metadata == facts
    swapped = wrappers.TransformAction(Book(), lambda action: 1 - action, spaces.Discrete(2))
    assert swapped.metadata == {"agent_names": ("reader",)}
    drawn = wrappers.DomainRandomization(jaxenv.make("CartPole-v1"), lambda key: {"gravity": 9.0})
    assert drawn.metadata["action_names"] == ("left", "right")
    assert Clock().metadata == {}


def test_built_in_environments_name_their_actions_and_frame_rate():
    assert jaxenv.make("FrozenLake-v1").metadata == {
        "render_fps": 4,
        "action_names": ("left", "down", "right", "up"),
    }
    assert jaxenv.make("MinAtar/Freeway-v1").metadata["action_names"] == ("nothing", "up", "down")
    for env in map(jaxenv.make, _BUILT_IN):
        assert "render_fps" in env.metadata
        if "action_names" in env.metadata:
            assert len(set(env.metadata["action_names"])) == env.action_space.n
