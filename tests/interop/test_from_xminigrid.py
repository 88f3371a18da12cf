import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import spaces, wrappers
from jaxenv.interop import from_xminigrid
from tests.interop.foreign import assert_both_ends, play_beside
from tests.support import key

pytestmark = pytest.mark.slow

XLAND = "XLand-MiniGrid-R1-9x9"
SMALL = {"height": 4, "width": 4, "max_steps": 8}  # two objects and the agent, on four cells


@pytest.fixture
def xminigrid():
    import xminigrid
    import xminigrid.wrappers

    return xminigrid


@pytest.fixture
def benchmark():
    """Rule set `n` pays for a key of colour `n + 1`, which a ball of that colour becomes when it is held."""
    from xminigrid.benchmarks import Benchmark
    from xminigrid.core.constants import Tiles

    colours = 1, 2, 3
    return Benchmark(
        goals=jnp.uint8([[1, Tiles.KEY, colour, 0, 0] for colour in colours]),
        rules=jnp.uint8([[[1, Tiles.BALL, colour, Tiles.KEY, colour, 0, 0], [0] * 7] for colour in colours]),
        init_tiles=jnp.uint8([[[Tiles.BALL, colour], [Tiles.STAR, 9]] for colour in colours]),
        num_rules=jnp.ones(3, int),
    )


def beside_xminigrid(env, source, params, num_steps):
    def reset(key):
        timestep = source.reset(params, key)
        return timestep, timestep.observation

    def step(key, before, action):
        after = source.step(params, before, action)
        at_limit = after.state.step_num == params.max_steps
        return after, after.observation, after.reward, after.discount == 0, at_limit

    return play_beside(env, reset, step, num_steps)


def colours_of_balls(grids):
    """For each grid, the colour of its one ball."""
    is_ball = grids[..., 0] == 3
    assert (is_ball.sum((-2, -1)) == 1).all()
    return (grids[..., 1] * is_ball).sum((-2, -1))


def grids_of(state):
    return jaxenv.innermost_state(state).fields["grid"]


def test_episodes_are_xlands_under_a_rule_set(xminigrid, benchmark):
    options = SMALL | {"ruleset": benchmark.get_ruleset(1)}
    env = jaxenv.make(f"xminigrid:{XLAND.lower()}", **options)
    assert env.observation_space == spaces.MultiDiscrete([13, 12], shape=(5, 5, 2), dtype=np.uint8)
    assert (env.action_space, env.max_episode_steps) == (spaces.Discrete(6), 8)
    assert_both_ends(beside_xminigrid(env, *xminigrid.make(XLAND, **options), 64))


@pytest.mark.deep
@pytest.mark.parametrize("name", ["BlockedUnlockPickUp", "DoorKey-5x5", "EmptyRandom-5x5", "MemoryS8"])
def test_episodes_of_the_other_tasks_are_xminigrids(xminigrid, name):
    source, params = xminigrid.make(f"MiniGrid-{name}", max_steps=20)
    source = xminigrid.wrappers.DirectionObservationWrapper(source)
    beside_xminigrid(from_xminigrid(source, params), source, params, 60)


def test_a_rule_set_is_traced(benchmark):
    env, traces = from_xminigrid(XLAND, **SMALL), []

    @jax.jit
    def first_grid(env):
        traces.append(env)
        return grids_of(env.reset(key())[0])

    as_numpy = jax.tree.map(np.int64, benchmark.get_ruleset(2))
    grids = [first_grid(env.with_params(ruleset=each)) for each in (benchmark.get_ruleset(0), as_numpy)]
    assert (colours_of_balls(np.stack(grids)).tolist(), len(traces)) == ([1, 3], 1)

    in_lanes = jax.vmap(lambda n: first_grid(env.with_params(ruleset=benchmark.get_ruleset(n))))
    assert colours_of_balls(jax.jit(in_lanes)(np.array([2, 0, 1]))).tolist() == [3, 1, 2]


def test_each_episode_may_draw_a_rule_set_of_another_size_than_the_default(benchmark):
    env = from_xminigrid(XLAND, **SMALL)
    env = wrappers.DomainRandomization(env, lambda key: {"ruleset": benchmark.sample_ruleset(key)})
    batch = jaxenv.make_vec(env, 8)
    steps = jax.device_get(jaxenv.rollout(batch, None, key(), 64).trajectory)
    colours, won = steps.info["drawn_params"]["ruleset"].goal[..., 2], steps.reward > 0
    assert set(colours[won]) == {1, 2, 3}
    assert len(set(colours[:, 0])) > 1
    is_ball = steps.final_obs[..., 0] == 3
    assert is_ball.any()
    assert (steps.final_obs[..., 1] == colours[..., None, None])[is_ball].all()
    jax.eval_shape(lambda: batch.reset_to(key(), jaxenv.innermost_state(batch.reset(key())[0])))


def test_each_lane_plays_trials_of_its_own_rule_set_until_it_is_given_another(benchmark):
    def rulesets(*numbers):
        return {"ruleset": jax.vmap(benchmark.get_ruleset)(np.array(numbers))}

    env = wrappers.Trials(from_xminigrid(XLAND, **SMALL), 2, flatten=False)
    batch = jaxenv.make_vec(env, 3, per_lane=rulesets(2, 0, 1))

    def step(state, key):
        state, timestep = batch.step(key, state, batch.action_space.sample(key))
        return state, (grids_of(state), timestep)

    play = jax.jit(lambda state: jax.lax.scan(step, state, jax.random.split(key(), 128)))
    given = jaxenv.Task(params=rulesets(1, 2, 2))
    for start, colours in (batch.reset, [3, 1, 2]), (lambda key: batch.reset_to(key, given), [2, 3, 3]):
        grids, steps = jax.device_get(play(jax.jit(start)(key())[0])[1])
        assert (colours_of_balls(grids) == colours).all()
        assert (steps.reward > 0).any(0).all()
        assert (steps.done.sum(0) >= 8).all()
        assert (steps.info["trial_episodes"][steps.done] == 2).all()


def test_a_users_wrapper_may_choose_the_rule_set_itself(xminigrid, benchmark):
    class Chooses(xminigrid.wrappers.Wrapper):
        def reset(self, params, key):
            return self._env.reset(params.replace(ruleset=benchmark.get_ruleset(2)), key)

    source, params = xminigrid.make(XLAND, **SMALL)
    env = from_xminigrid(xminigrid.wrappers.RulesAndGoalsObservationWrapper(Chooses(source)), params)
    obs = jax.jit(lambda: env.step(key(), env.reset(key())[0], 1)[1].obs)()
    assert obs["goal_encoding"].tolist() == benchmark.goals[2].tolist()
    assert env.observation_space.contains(obs)


def test_a_longer_limit_needs_max_steps():
    env = jaxenv.make("xminigrid:MiniGrid-Empty-5x5")
    assert (env.max_episode_steps, env.with_params(max_steps=300).max_episode_steps) == (100, 300)
    with pytest.raises(ValueError, match="with a longer max_steps="):
        env.with_params(max_episode_steps=101)


def test_bad_input_is_named(xminigrid, benchmark):
    source, params = xminigrid.make(XLAND)
    one, many = benchmark.get_ruleset(0), jax.vmap(benchmark.get_ruleset)(np.arange(2))
    for error, words, options in [
        (TypeError, "must be an xminigrid.types.RuleSet", {"ruleset": benchmark}),
        (ValueError, r"goal must have shape \(5,\), got \(2, 5\).*per_lane", {"ruleset": many}),
        (ValueError, r"rules must have shape \(n, 7\)", {"ruleset": one.replace(rules=one.rules[:, :3])}),
        (TypeError, "goal must be ints", {"ruleset": one.replace(goal=np.zeros(5))}),
        (TypeError, "Did you mean 'view_size'", {"viewsize": 3}),
        (ValueError, "max_steps must be an int", {"max_steps": None}),
    ]:
        with pytest.raises(error, match=words):
            from_xminigrid(XLAND, **options)
    with pytest.raises(TypeError, match="view_size is static"):
        jax.eval_shape(lambda size: from_xminigrid(XLAND, view_size=size), 3)
    with pytest.raises(TypeError, match="view_size, which is static"):
        jaxenv.make_vec(from_xminigrid(XLAND), 2, per_lane={"view_size": [3, 5]})
    with pytest.raises(TypeError, match="params must be the EnvParams"):
        from_xminigrid(source)
    for wrapper in xminigrid.wrappers.GymAutoResetWrapper, xminigrid.wrappers.DmEnvAutoResetWrapper:
        with pytest.raises(TypeError, match=f"leave out {wrapper.__name__}"):
            from_xminigrid(xminigrid.wrappers.DirectionObservationWrapper(wrapper(source)), params)
