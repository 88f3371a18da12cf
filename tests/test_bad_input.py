"""Each mistake raises at once, and its message names the cause."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxenv
from jaxenv import make, make_vec
from jaxenv._util._messages import with_article
from jaxenv.wrappers import AgainstOpponent, AutoReset, Batch, EpisodeStats, TimeLimit
from tests.support import Clock, key


class Corridor(Clock):
    doors: int = 3
    width = 2

    action_space = property(lambda self: jaxenv.spaces.Discrete(self.doors))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: make("CartPol-v1"), ValueError, "unknown environment id 'CartPol-v1'.*'CartPole-v1'"),
        (lambda: make("CartPole-v9"), ValueError, "Did you mean 'CartPole-v1'"),
        (lambda: make(""), ValueError, "unknown environment id ''"),
        (lambda: make(None), TypeError, "an id is a string"),
        (lambda: make("CartPole-v1", gravty=1), TypeError, "no parameter 'gravty'. Did you mean 'gravity'"),
        (lambda: make_vec("CartPole-v1", 2).with_params(mass=1), TypeError, "no parameter 'mass'.*masscart"),
        (lambda: make("CartPole-v1", masscart=-1), ValueError, "masscart must be above 0, got -1"),
        (lambda: make("CartPole-v1").with_params(tau=0), ValueError, "tau must be above 0"),
        (lambda: make("CartPole-v1", gravity=np.nan), ValueError, "gravity must be a finite number"),
        (lambda: make("CartPole-v1", gravity=1e50), ValueError, "gravity must be a finite number"),
        (lambda: make("CartPole-v1", gravity="9.8"), TypeError, "gravity must be a number"),
        (lambda: make("CartPole-v1", gravity=[1, 2]), ValueError, "gravity must be a single value.*vmap"),
        (lambda: make("CartPole-v1", kinematics_integrator="rk4"), ValueError, "one of 'euler'"),
        (lambda: make("MountainCar-v0", min_position=1), ValueError, "min_position .* must not exceed"),
        (lambda: make("FrozenLake-v1", is_slippery="no"), TypeError, "is_slippery must be True or False"),
        (lambda: make("FrozenLake-v1", success_rate=1.5), ValueError, "success_rate must be at most 1"),
        (lambda: make("FrozenLake-v1", desc=["SF", "HFG"]), ValueError, "ragged: row 2 has 3 cells"),
        (lambda: jax.jit(lambda on: make("FrozenLake-v1", is_slippery=on))(True), TypeError, "is static"),
        (lambda: make("CartPole-v1", max_episode_steps=0), ValueError, "max_episode_steps.*at least 1"),
        (lambda: make("CartPole-v1", max_episode_steps=2.5), TypeError, "max_episode_steps must be an int"),
        (lambda: make_vec("CartPole-v1", 0), ValueError, "num_envs must be at least 1"),
        (lambda: make_vec("CartPole-v1", (2, 0)), ValueError, "num_envs must be at least 1"),
        (lambda: make_vec("CartPole-v1", 4.0), TypeError, "num_envs must be an int"),
        (lambda: make_vec("CartPole-v1", True), TypeError, "num_envs must be an int"),
        (lambda: make_vec("CartPole-v1", (2**16, 2**16)), ValueError, "number of lanes .* at most"),
        (lambda: make_vec(4, "CartPole-v1"), TypeError, r"make_vec\(id_or_env, num_envs\) takes"),
        (lambda: TimeLimit(make_vec("CartPole-v1", 2), 5), TypeError, "around Batch. Wrap in this order"),
        (lambda: EpisodeStats(AutoReset(make("CartPole-v1"))), TypeError, "around AutoReset. Wrap in this"),
        (lambda: AutoReset(Batch(make("CartPole-v1"), 2)), TypeError, "around Batch. Wrap in this order"),
        (lambda: make_vec(make_vec("CartPole-v1", 2), 2), TypeError, "around Batch. Wrap in this order"),
        (lambda: Batch(make_vec("CartPole-v1", 2), 2), TypeError, "a batch already"),
        (lambda: TimeLimit("CartPole-v1", 5), TypeError, "TimeLimit takes an environment"),
        (lambda: make("CartPole-v1", num_envs=4), TypeError, r"call jaxenv.make_vec\(id, num_envs\)"),
        (lambda: make(Clock), TypeError, r"the class Clock. Write Clock\(\)"),
        (lambda: make_vec(Clock, 4), TypeError, r"the class Clock. Write Clock\(\)"),
        (lambda: jaxenv.check_env(Clock), TypeError, r"the class Clock. Write Clock\(\)"),
        (lambda: Corridor(width=3), TypeError, "Corridor.width needs a type annotation.*width: int"),
        (lambda: make_vec(Corridor(), 2, width=3), TypeError, "Corridor.width needs a type annotation"),
        (lambda: Corridor(action_space=3), TypeError, "'action_space'. (?!Corridor)"),
        (lambda: make("CartPole-v1", render_mode="human"), TypeError, r"env.render\(state\) always gives"),
        (lambda: make("CartPole-v1", render_fps=3), TypeError, "'render_fps'. Its parameters"),
        (lambda: jax.jit(lambda env: env.action_space.n)(Corridor()), TypeError, "tracing.*jaxenv.static"),
        (lambda: jaxenv.View("v", abs, (2,)), TypeError, "from jaxenv.spaces, got a tuple$"),
        (lambda: jaxenv.rollout(Clock(), None, key(), 1, keep=["states"]), ValueError, "keep_states=True"),
    ],
)
def test_construction(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.fixture(scope="module", params=[(), (4,)], ids=["single", "batch"])
def started(request):
    env = make_vec("CartPole-v1", request.param) if request.param else make("CartPole-v1")
    return env, *jax.jit(env.reset)(key())


@pytest.mark.parametrize("transform", [lambda call: call, jax.jit], ids=["eager", "jit"])
def test_a_wrong_action(started, transform):
    env, state, _ = started
    step = transform(env.step)
    for shape in [(*env.batch_shape, 1), (3,)]:
        with pytest.raises(ValueError, match=r"action must have shape .* got shape"):
            step(key(), state, jnp.zeros(shape, jnp.int32))
    with pytest.raises(TypeError, match="action must be of an integer dtype"):
        step(key(), state, jnp.zeros(env.batch_shape))
    with pytest.raises(TypeError, match="action must be an array"):
        step(key(), state, None)


@pytest.mark.parametrize(
    ("wrong", "error", "message"),
    [
        (lambda: 42, TypeError, r"got the int 42.*jax.random.key\(42\)"),
        (lambda: jnp.int32(42), TypeError, r"takes a key from jax.random.key\(seed\)"),
        (lambda: None, TypeError, "takes a key"),
        (lambda: jax.random.split(key(), 4), ValueError, r"one key, got a batch of keys of shape \(4,\)"),
        (lambda: jax.random.split(jax.random.PRNGKey(0), 4), ValueError, "batch of keys"),
    ],
)
def test_a_wrong_key(started, wrong, error, message):
    env, state, timestep = started
    for call in (
        env.reset,
        env.action_space.sample,
        lambda key: env.step(key, state, env.action_space.zeros()),
        lambda key: env.reset_where(key, state, timestep.done),
        lambda key: env.reset_to(key, jaxenv.innermost_state(state)),
        lambda key: jaxenv.rollout(env, None, key, 5),
        lambda key: jaxenv.evaluate(env.unwrapped, None, key, 5),
    ):
        with pytest.raises(error, match=message):
            call(wrong())


def test_swapped_arguments(started):
    env, state, timestep = started
    action = env.action_space.zeros()
    for call in (
        lambda: env.step(state, key(), action),
        lambda: env.step(state, action, key()),
        lambda: env.step(key(), action, state),
        lambda: env.step(key(), timestep, action),
        lambda: env.step(key(), timestep.obs, action),
        lambda: env.step(key(), (state, timestep), action),
        lambda: env.reset_where(key(), timestep.done, state),
    ):
        with pytest.raises((TypeError, ValueError), match=r"\(key, state, \w+\) takes .*order"):
            call()
    with pytest.raises(TypeError, match=r"rollout\(env, policy, key, num_steps\) takes a callable"):
        jaxenv.rollout(env, key(), None, 5)
    with pytest.raises(TypeError, match=r"rollout\(env, policy, key, num_steps\) takes a key"):
        jaxenv.rollout(env, None, 5, key())


def test_swapped_arguments_without_any_wrapper():
    env = make("CartPole-v1").unwrapped
    with pytest.raises(TypeError, match=r"step\(key, state, action\)"):
        env.step(key(), jnp.int32(1), env.reset(key())[0])


def test_a_state_from_elsewhere(started):
    env, state, _ = started
    with pytest.raises((TypeError, ValueError), match="takes the state that this"):
        env.step(key(), make_vec("CartPole-v1", 3).reset(key())[0], env.action_space.zeros())
    with pytest.raises(TypeError, match="innermost_state"):
        env.reset_to(key(), state)
    with pytest.raises(ValueError, match=r"state.x must have shape"):
        env.reset_to(key(), jaxenv.innermost_state(state)._replace(x=jnp.zeros(3)))


@pytest.mark.parametrize("policy", [lambda obs: 0, jax.jit(lambda obs: 0)], ids=["plain", "jitted"])
def test_a_policy_without_a_key_is_told_the_signature(policy):
    for call in (jaxenv.rollout, jaxenv.evaluate):
        with pytest.raises(TypeError, match=r"signature policy\(key, obs\)"):
            call(Clock(), policy, key(), 1)
    with pytest.raises(TypeError, match=r"signature policy\(key, obs, carry\)"):
        jaxenv.rollout(Clock(), policy, key(), 1, carry=0)
    with pytest.raises(TypeError, match=r"opponent's policy .* policy\(key, obs\)"):
        jax.eval_shape(AgainstOpponent(make("TicTacToe-v0"), policy).reset, key())


def test_a_policys_own_type_error_is_left_as_it_is():
    with pytest.raises(TypeError, match=r"^object of type 'int' has no len"):
        jaxenv.rollout(Clock(), lambda key, obs: len(1), key(), 1)


@pytest.mark.parametrize(
    "words", ["an EpisodeStatsState", "an int", "an Outcome", "an MLP", "a uint8", "a OneOf", "a State"]
)
def test_a_type_gets_the_article_that_is_spoken(words):
    assert with_article(words.split()[1]) == words


def test_a_result_beyond_memory_is_refused_with_its_size():
    # Two observations of 16 bytes, four 4-byte fields, two flags and the fault: 51 bytes a step.
    with pytest.raises(MemoryError, match=r"1,048,576 steps .* needs 51.0 TiB.*keep="):
        jaxenv.rollout(make_vec("CartPole-v1", 2**20), None, key(), 2**20)
