"""From the original's levels and the same actions, every observation, reward and flag is the original's."""

import functools
import itertools
import re

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.minigrid_env import MiniGridEnv
from numpy.testing import assert_array_equal

import jaxenv
from tests.envs.minigrid import players
from tests.envs.minigrid.original import IDS, episode, make_original, state_of
from tests.support import tiered

VIEWS = ["partial", "full_image"]
# One id of each task, and what its episodes must include besides a success and the time limit.
CORNERS = {
    "MiniGrid-Empty-Random-5x5-v0": ["forward wall", "forward goal wins"],
    "MiniGrid-FourRooms-v0": ["forward wall", "toggle goal"],
    "MiniGrid-DoorKey-6x6-v0": [
        "pickup key",
        "drop nothing with key",
        "drop wall with key",
        "toggle locked door",
        "toggle locked door with key",
        "forward locked door",
        "toggle open door with key",
        "forward open door with key",
    ],
    "MiniGrid-LavaGapS5-v0": ["forward lava ends", "pickup lava"],
    "MiniGrid-LavaCrossingS9N2-v0": ["forward lava ends"],
    "MiniGrid-Dynamic-Obstacles-Random-5x5-v0": ["forward ball ends", "forward wall ends"],
    "MiniGrid-DistShift2-v0": ["forward lava ends"],
    "MiniGrid-Unlock-v0": ["toggle locked door", "toggle locked door with key wins"],
    "MiniGrid-UnlockPickup-v0": ["pickup box with key", "toggle box with key", "pickup box wins"],
    "MiniGrid-KeyCorridorS3R3-v0": ["toggle closed door", "forward closed door", "pickup ball with key"],
    "MiniGrid-GoToDoor-6x6-v0": ["toggle closed door ends", "done closed door ends", "done closed door wins"],
    "MiniGrid-Fetch-6x6-N2-v0": ["pickup key ends", "pickup ball ends", "pickup key wins", "forward ball"],
    "MiniGrid-MemoryS7-v0": ["pickup key", "pickup ball", "forward nothing ends", "forward nothing wins"],
}
QUICK = ["MiniGrid-DoorKey-6x6-v0", "MiniGrid-Dynamic-Obstacles-Random-5x5-v0", "MiniGrid-Fetch-6x6-N2-v0"]


def actions_of(original, seed):
    rng = np.random.default_rng(seed)
    if seed == 0:
        return players.spinning(original)
    if seed % 4 == 0:
        return players.at_random(original, rng, 40)
    if seed % 4 == 1:
        return players.solving(original)
    if seed % 4 == 2:
        return itertools.chain(players.meddling(original, rng, 4), players.solving(original))
    # All but the solution's last action, so as to meddle beyond the doors.
    almost = (action for action in players.solving(original) if not would_win(original, action))
    return itertools.chain(almost, players.meddling(original, rng, 4))


def would_win(original, action):
    ahead = original.grid.get(*original.front_pos)
    is_prize = ahead is not None and ahead is getattr(original, "obj", None)
    return (
        action == players.DROP
        or (action == players.PICKUP and is_prize)
        or getattr(ahead, "type", "") == "goal"
    )


def ours_in_turn(env, starts, plans):
    """Our states and timesteps for all the plans' actions, one after another. -1 starts an episode."""

    def body(state, inputs):
        key, start, action = inputs
        state, timestep = env.step(key, state, action)
        fresh = type(state)(start, jnp.int32(0))
        state = jax.tree.map(functools.partial(jnp.where, action < 0), fresh, state)
        flags = timestep.reward, timestep.terminated, timestep.truncated
        return state, (state.inner, env.observe(state), *(jnp.where(action < 0, False, x) for x in flags))

    @jax.jit
    def run(starts, actions):
        first = jax.eval_shape(env.initial, jax.random.key(0))
        first = jax.tree.map(jnp.zeros_like, first)
        return jax.lax.scan(
            body, first, (jaxenv.random.split(jax.random.key(0), len(actions)), starts, actions)
        )[1]

    repeats = list(map(len, plans))
    starts = jax.tree.map(lambda *leaves: np.repeat(leaves, repeats, axis=0), *starts)
    return jax.device_get(run(starts, np.concatenate(plans, dtype=np.int32)))


def replayed_with_our_balls(original, seed, actions, things):
    """The original's episode when its tries are the cells that our balls went to.

    For a ball that stayed it tries every neighbour. So it refuses an illegal move, and makes a missed one.
    """

    def tries():
        for before, after in itertools.pairwise(things[:, 1:]):
            for old, new in zip(before, after, strict=True):
                around = itertools.cycle(itertools.product((-1, 0, 1), repeat=2))
                for dx, dy in itertools.islice(around, 101) if old == new else [(0, 0)]:
                    yield from (int(new >> 8 & 255) + dx, int(new >> 16) + dy)

    def scripted(low, high, script=tries()):  # noqa: B008
        number = next(script)
        assert low <= number < high
        return number

    original.reset(seed=seed)
    original._rand_int = scripted
    steps = episode(original, actions)
    del original._rand_int
    return steps


def compare(env, original, count):
    """Asserts that `count` episodes agree, and returns what happened in them."""
    missions, like = env.unwrapped.missions, jax.eval_shape(env.unwrapped.initial, jax.random.key(0))
    starts, plans, episodes, has_balls = [], [], [], hasattr(original, "n_obstacles")
    for seed in range(count):
        original.reset(seed=seed)
        starts.append(state_of(original, missions, like))
        if has_balls:  # then the original plays after us, so the actions are chosen blindly
            plans.append([-1, *itertools.islice(actions_of(original, seed), original.max_steps)])
        else:
            episodes.append(episode(original, actions_of(original, seed)))
            plans.append([step.action for step in episodes[-1]])
    states, *ours = ours_in_turn(env, starts, plans)
    firsts = np.cumsum([0, *map(len, plans)])
    if has_balls:
        things = np.split(states.things, firsts[1:-1])
        episodes = [replayed_with_our_balls(original, n, plans[n][1:], things[n]) for n in range(count)]
    rows = np.concatenate(
        [first + np.arange(len(steps)) for first, steps in zip(firsts, episodes, strict=False)]
    )
    obs, reward, terminated, truncated = jax.tree.map(lambda leaf: leaf[rows], ours)
    steps = [step for steps in episodes for step in steps]

    assert_array_equal(obs["partial"]["image"], [step.obs["image"] for step in steps], strict=True)
    assert_array_equal(obs["partial"]["direction"], [step.obs["direction"] for step in steps])
    texts = [bytes(text[:length]).decode() for text, length in zip(*obs["partial"]["mission"], strict=True)]
    assert texts == [step.obs["mission"] for step in steps]
    assert_array_equal(obs["full_image"], [step.full_image for step in steps], strict=True)
    assert_array_equal(reward, np.float32([step.reward for step in steps]), strict=True)
    assert_array_equal(terminated, [step.terminated for step in steps])
    assert_array_equal(truncated, [step.truncated for step in steps])
    events = {step.event + (" wins" if step.reward > 0 else " ends" * step.terminated) for step in steps}
    assert any(event.endswith("wins") for event in events)
    assert episodes[0][-1].truncated
    return events


@pytest.mark.parametrize("id", tiered(IDS, QUICK, slow=CORNERS))
def test_episodes_equal_the_originals(id):
    env, original = jaxenv.make(id, view=VIEWS), make_original(id)
    assert (env.max_episode_steps, env.action_space.n) == (original.max_steps, original.action_space.n)
    events = compare(env, original, 48 if id in CORNERS else 16)
    assert set(CORNERS.get(id, ())) <= events


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "params"),
    [
        ("MiniGrid-KeyCorridorS4R3-v0", {"agent_view_size": 5, "obj_type": "box", "max_steps": 177}),
        ("MiniGrid-LavaCrossingS9N3-v0", {"agent_view_size": 3, "max_steps": 33}),
        ("MiniGrid-DoorKey-8x8-v0", {"size": 32, "see_through_walls": True, "max_steps": 200}),
    ],
)
def test_parameters_mean_what_the_originals_do(id, params):
    compare(jaxenv.make(id, view=VIEWS, **params), make_original(id, **params), 12)


@pytest.mark.slow
def test_a_cluttered_text_map_plays_as_the_original_does():
    desc = """
        #  #  #  #  #  #  #  #  #  #
        #  Xr .  Oe .  #  .  Dg .  #
        #  .  #  .  Kg Lg .  #  Be #
        #  Dp .  >  .  #  .  .  ~  #
        #  .  Kr .  Bb .  .  Gp .  #
        #  #  #  #  #  #  #  #  #  #
    """
    env = jaxenv.make("MiniGrid-TextMap-v0", desc=desc, view=VIEWS)
    drawn = np.array(jax.jit(env.reset)(jax.random.key(0))[1].obs["full_image"])

    class Cluttered(MiniGridEnv):
        def _gen_grid(self, width, height):
            self.grid, self.agent_pos, self.agent_dir = Grid.decode(drawn)[0], (3, 3), 0

    original = Cluttered(
        MissionSpace(lambda: "get to the green goal square"), width=10, height=6, max_steps=240
    )
    corners = {"toggle box", "pickup box", "drop nothing with ball", "toggle locked door with ball"}
    assert corners <= compare(env, original, 80)


def test_the_ids_are_all_that_the_original_has_for_these_tasks():
    tasks = "Empty|Four|DoorKey|LavaGap|.*Crossing|Dynamic|DistShift|Unlock|KeyCorridor|GoToDoor|Fetch|Memory"
    assert sorted(IDS) == sorted(id for id in gymnasium.registry if re.match(f"MiniGrid-({tasks})", id))
